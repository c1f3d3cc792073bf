package observers_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/links"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

var oneTry = observers.FetchOptions{Tries: 1}

// fill puts pages with text of their own below a directory, and returns their paths.
func fill(site *testsite.Site, dir string, pages int, edition uint64) (paths []string) {
	for n := range pages {
		paths = append(paths, fmt.Sprint(dir, n))
		site.Set(paths[n], testsite.Page{Text: testsite.Prose(uint64(n), 20) + fmt.Sprint("edition ", edition)})
	}
	return paths
}

func TestFailingSectionStarvesNoOther(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		failing int
		fault   http.HandlerFunc
	}{
		"500":       {300, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }},
		"time-outs": {30, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		"Retry-After": {1, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusServiceUnavailable)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := StartWith(t, observers.Options{Fetch: observers.FetchOptions{Tries: 1, Timeout: 2 * time.Second}})
			failing := fill(site, "/api/", c.failing, 0)
			site.Link("/", slices.Concat(failing, fill(site, "/docs/", 320, 0))...)
			r.Ingest(site.URL + "/")
			r.News()
			for _, path := range failing {
				site.Set(path, testsite.Page{Handler: c.fault})
			}
			fill(site, "/docs/", 320, 1)
			outcome := r.Refresh()
			Equal(t, "changed", len(r.News()), 320)
			Equal(t, "stale", []int{outcome.Stale, outcome.Sites[0].Stale, r.Status().Stale}, slices.Repeat([]int{c.failing}, 3))
			Equal(t, "mostly stale", outcome.Sites[0].MostlyStale, false)
			for _, p := range r.Pages("") {
				if p.State != page.OK || p.Stale != strings.Contains(p.URL, "/api/") || p.Stale == (p.Reason == "") {
					t.Fatal(AsJSON(p))
				}
			}
		})
	}
}

func TestHalfAnswersAreTemporaryFailures(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: oneTry})
	site.Link("/", "/a")
	site.Link("/a")
	r.Ingest(site.URL + "/")
	r.News()
	for _, status := range []int{http.StatusAccepted, http.StatusPartialContent} {
		site.Set("/a", testsite.Page{Handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amzn-Waf-Action", "challenge")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "<p>Checking your browser")
		}})
		Equal(t, "stale", r.Refresh().Stale, 1)
		r.WantNews(site)
	}
}

func TestBrokenPageStaysBrokenThroughAnOutage(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: oneTry})
	site.Link("/", "/a", "/404")
	site.Link("/a")
	r.Ingest(site.URL + "/")
	r.News()
	before := r.Contents()
	site.Override(answerAll(testsite.Page{Status: 500}))
	Equal(t, "mostly stale", r.Refresh().Sites[0].MostlyStale, true)
	r.WantState(site.URL+"/404", page.Broken, "404")
	site.Override(nil)
	r.Refresh()
	r.WantNews(site)
	SameLines(t, "the index before", r.Contents(), before)
}

// answerAll overrides every path but that of robots.txt.
func answerAll(p testsite.Page) func(string) (testsite.Page, bool) {
	return func(path string) (testsite.Page, bool) { return p, path != testsite.RobotsPath }
}

func TestPageThatWasNotAskedNeverBreaks(t *testing.T) {
	site, r := StartWith(t, observers.Options{BrokenAfter: time.Nanosecond})
	site.Set(testsite.RobotsPath, testsite.Page{Raw: "User-agent: *\nCrawl-delay: 3600"})
	site.Link("/", "/a")
	site.Link("/a")
	r.Ingest(site.URL + "/")
	r.Refresh()
	r.WantState(site.URL+"/a", page.Unverified, "not asked")
	r.WantState(site.URL+"/", page.OK, "not asked")
	Equal(t, "status", r.Page(site.URL+"/a").Status, nil)
	WantRequests(t, site, "/")
	// The daemon comes back in time for the host's next turn, and then waits for it.
	if due := time.Until(r.Visit(site.URL + "/a").Due); due < 55*time.Minute || due > time.Hour {
		t.Fatal("due in", due)
	}
}

func TestRollbackIsSeen(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	r, url := new(Rig).Begin(t), server.URL+"/a.txt"
	deploy := func(text string, year int) {
		date, file := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), filepath.Join(dir, "a.txt")
		r.Must(errors.Join(os.WriteFile(file, []byte(text), 0o600), os.Chtimes(file, date, date)))
	}
	want := func(text string) {
		t.Helper()
		body, err := r.Index.Body(r.Ctx, url, false)
		r.Must(err)
		Equal(t, "body", string(body), text)
	}
	deploy("new", 2020)
	r.Ingest(url)
	deploy("old", 2019)
	r.Refresh()
	want("old")
	deploy("longer", 2019)
	r.Refresh()
	want("longer")
	deploy("hidden", 2019)
	r.Refresh()
	want("longer")
	r.RefreshWith(observers.Refresh{Force: true})
	want("hidden")
}

func TestNotModifiedUpdatesTheHeader(t *testing.T) {
	site, r := Start(t)
	answer := func(contentType, robots string) {
		site.Set("/", testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack() // Go's server would drop a 304's Content-Type
			defer conn.Close()
			status, body := "200 OK", "<a href=/a>a</a>"
			if r.Header.Get("If-None-Match") != "" {
				status, body = "304 Not Modified", ""
			}
			fmt.Fprintf(conn, "HTTP/1.0 %s\r\nETag: \"1\"\r\nContent-Type: %s\r\nX-Robots-Tag: %s\r\n\r\n%s", status, contentType, robots, body)
		}})
	}
	answer("text/plain", "all")
	r.Ingest(site.URL + "/")
	answer("text/html", "noindex")
	r.Refresh()
	Equal(t, "links", len(OfPage(r, links.Out, site.URL+"/")), 1)
	Equal(t, "indexable", r.Page(site.URL+"/").Indexable, false)
}

func TestCookiesReachNoOtherPage(t *testing.T) {
	site, r := Start(t)
	paths := fill(site, "/", 60, 0)
	site.Link("/", paths...)
	site.Override(func(path string) (testsite.Page, bool) {
		return testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Cookie") != "" {
				t.Errorf("%s got a cookie", path)
			}
			http.SetCookie(w, &http.Cookie{Name: "nonce" + strings.Trim(path, "/"), Value: strings.Repeat("x", 200), Path: "/"})
			_, _ = io.WriteString(w, site.Page(path).Body())
		}}, true
	})
	r.Ingest(site.URL + "/")
	Equal(t, "pages", r.Refresh().Pages[page.OK], 61)
}

func TestPagesBehindACookieGateAreOK(t *testing.T) {
	site, r := Start(t)
	var paths []string
	for n := range 20 {
		paths = append(paths, fmt.Sprint("/p", n))
	}
	site.Link("/", paths...)
	site.Set("/p*", testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("lang"); err != nil {
			http.Redirect(w, r, "/choose?back="+r.URL.Path, http.StatusFound)
		}
	}})
	site.Set("/choose*", testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/de?"+r.URL.RawQuery, http.StatusFound)
	}})
	site.Set("/de*", testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "lang", Value: "de"})
		http.Redirect(w, r, r.URL.Query().Get("back"), http.StatusFound)
	}})
	r.Ingest(site.URL + "/")
	Equal(t, "pages", []int{len(r.Pages("")), r.Refresh().Pages[page.OK]}, []int{21, 21})
}

func TestParametersAreDropped(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a?utm_source=x&sort=up", "/b")
	site.Link("/a*")
	site.Set("/b", testsite.Page{Redirect: "/b?PHPSESSID=0123456789abcdef"})
	site.Link("/b?*")
	r.Ingest(site.URL + "/")
	r.WantPages(site, "/ ok", "/a?sort=up ok", "/b ok")
	r.IngestWith(observers.Settings{DropParam: &[]string{"sort"}}, site.URL+"/")
	r.WantPages(site, "/ ok", "/a ok", "/b ok")
	r.IngestWith(observers.Settings{KeepParams: new(true), DropParam: &[]string{""}}, site.URL+"/")
	r.WantPages(site, "/ ok", "/a?utm_source=x&sort=up ok", "/b redirect", "/b?PHPSESSID=0123456789abcdef ok")
}

func TestObeyNofollow(t *testing.T) {
	site, r := Start(t)
	const home = `<a rel=nofollow href=/only>1</a> <a rel=nofollow href=/both>2</a> <a href=/a>3</a>`
	site.Set("/", testsite.Page{Raw: home + `<a href=/cycle>4</a>`})
	site.Link("/a", "/both")
	site.Link("/both")
	site.Link("/only", "/cycle")
	site.Link("/cycle", "/only")
	r.IngestWith(observers.Settings{ObeyNofollow: new(true)}, site.URL+"/")
	r.WantPages(site, "/ ok", "/a ok", "/both ok", "/cycle ok", "/only ok")
	WantLines(t, site, OfPage(r, links.In, site.URL+"/both"), linkLine, "/ /both", "/a /both")

	site.Set("/", testsite.Page{Raw: home})
	r.Refresh()
	r.WantPages(site, "/ ok", "/a ok", "/both ok", "/only skipped")
	r.WantState(site.URL+"/only", page.Skipped, "nofollow")
	Equal(t, "inlinks", r.Page(site.URL+"/only").Inlinks, 1)
	r.Verify()
	r.IngestWith(observers.Settings{ObeyNofollow: new(false)}, site.URL+"/")
	r.WantPages(site, "/ ok", "/a ok", "/both ok", "/cycle ok", "/only ok")
}

func TestForgettingStopsRequests(t *testing.T) {
	t.Parallel()
	for name, narrow := range map[string]func(r *Rig, seed string) (observers.Job, error){
		"forget": func(r *Rig, seed string) (observers.Job, error) { return r.Index.Forget(r.Ctx, []string{seed}) },
		"exclude": func(r *Rig, seed string) (observers.Job, error) {
			return r.Index.Ingest(r.Ctx, one(seed), observers.Settings{Exclude: &[]string{"/docs/"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := Start(t)
			site.Link("/", fill(site, "/docs/", 500, 0)...)
			const before, connections = 50, 8
			var requests atomic.Int64
			released := make(chan struct{})
			release := sync.OnceFunc(func() { close(released) })
			defer release()
			site.Before(func(r *http.Request) {
				if strings.HasPrefix(r.URL.Path, "/docs/") && requests.Add(1) > before {
					<-released
				}
			})
			r.Started(r.Index.Ingest(r.Ctx, one(site.URL+"/"), observers.Settings{}))
			r.Eventually("every connection waits", func() bool { return requests.Load() == before+connections && r.Status().Pages[page.OK] == before+1 })
			j := r.Started(narrow(r, site.URL+"/"))
			release()
			outcome := r.Wait(j, nil)
			Equal(t, "requests", requests.Load(), before+connections)
			Equal(t, "pending", outcome.Pages[page.Pending], 0)
			if deleted := r.Wait(r.Index.ForgetOrphans(r.Ctx, site.URL)).Job.Targets; deleted < before {
				t.Fatalf("only %d pages were kept", deleted)
			}
		})
	}
}

func TestForgottenPagesLeaveNoTrace(t *testing.T) {
	site, r := Start(t)
	other := testsite.New(t)
	for _, s := range []*testsite.Site{site, other} {
		s.Link("/", "/secret")
		s.Set("/secret", testsite.Page{Text: "classified", Links: []string{"/behind"}})
		s.Link("/behind")
	}
	r.Ingest(site.URL+"/", other.URL+"/")
	r.IngestWith(observers.Settings{Exclude: &[]string{"secret"}}, site.URL+"/", other.URL+"/")
	Equal(t, "erased", r.Wait(r.Index.ForgetOrphans(r.Ctx, site.URL)).Job.Targets, 2)
	r.WantState(site.URL+"/secret", page.Skipped, "excluded")
	r.Update(func(tx *percolator.Tx) {
		var stored []string
		for cell := range tx.Scan(percolator.Table(page.Bodies.Table)) {
			stored = append(stored, strings.Replace(cell.Row, other.URL, "other", 1))
		}
		WantLines(t, site, stored, strings.Clone, "/", "other/", "other/secret", "other/behind")
	})
}

func TestOnlyOrphansAreCountedAndDeleted(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/secret")
	site.Link("/secret", "/behind")
	site.Link("/behind")
	r.Ingest(site.URL + "/")
	r.IngestWith(observers.Settings{Exclude: &[]string{"secret"}}, site.URL+"/")
	n, err := r.Index.CountOrphans(r.Ctx, site.URL)
	r.Must(err)
	Equal(t, "counted", n, 1)
	Equal(t, "deleted", r.Wait(r.Index.ForgetOnlyOrphans(r.Ctx, site.URL)).Job.Targets, 1)
	Equal(t, "excluded pages left", r.Wait(r.Index.ForgetOrphans(r.Ctx, site.URL)).Job.Targets, 1)
}

func TestFailedSeedIsAskedWhenAddedAgain(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: oneTry})
	site.Link("/")
	for _, forgotten := range []bool{false, true} {
		site.Set(testsite.RobotsPath, testsite.Page{Status: 503})
		Equal(t, "failed", r.Ingest(site.URL+"/").Failed, 1)
		if forgotten {
			r.Forget(site.URL + "/")
		}
		site.Delete(testsite.RobotsPath)
		Equal(t, "failed", r.Ingest(site.URL+"/").Failed, 0)
	}
}

func TestScheduledWorkHoldsUpNoOtherSite(t *testing.T) {
	slow, r := StartWith(t, observers.Options{RecrawlMin: 20 * time.Millisecond, RecrawlMax: 50 * time.Millisecond, Fetch: observers.FetchOptions{Timeout: time.Hour}})
	other := testsite.New(t)
	slow.Link("/")
	other.Link("/", "/a")
	other.Link("/a")
	r.Ingest(slow.URL+"/", other.URL+"/")
	asked, release := slow.Stall("/new")
	defer release()
	slow.Link("/", "/new")
	r.Work(r.Index.Serve)
	<-asked
	other.Link("/", "/b")
	r.Refresh(other.URL + "/")
	r.RefreshWith(observers.Refresh{Site: other.URL})
	r.WantState(other.URL+"/a", page.Orphan, "no seed")
}

func TestWhatGivesNothingIsNamed(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/huge")
	site.Set("/huge", testsite.Page{Raw: "<base href=/" + strings.Repeat("d", 4000) + "/>" + manyLinks(20_000)})
	site.Set(testsite.RobotsPath, testsite.Page{Redirect: "/robots-live.txt"})
	site.Set("/robots-live.txt", testsite.Page{Raw: "Sitemap: /empty.xml\nSitemap: /page.xml\nSitemap: /good.xml", Type: "text/plain"})
	site.Set("/empty.xml", testsite.Sitemap())
	site.Link("/page.xml")
	site.Set("/good.xml", testsite.Sitemap(site.URL+"/listed"))
	site.Link("/listed")
	outcome := r.IngestWith(observers.Settings{Sitemaps: new(true)}, site.URL+"/")
	WantLines(t, site, outcome.Problems, func(f observers.Failure) string { return f.URL + " " + f.Reason[:10] },
		"/huge not parsed", "/empty.xml the sitema", "/page.xml it is no s")
	Equal(t, "in the sitemap", r.Page(site.URL+"/listed").InSitemap, true)
}

func manyLinks(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "<a href=%d></a>", i)
	}
	return b.String()
}

func TestSitemapMayBeLargerThanAPage(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: observers.FetchOptions{MaxBody: 1000}})
	sitemap := testsite.Sitemap(site.URL + "/listed")
	sitemap.Raw += strings.Repeat(" ", 2000)
	site.Set("/map.xml", sitemap)
	site.Link("/listed")
	for range 2 {
		r.Ingest(site.URL + "/map.xml")
		r.WantPages(site, "/map.xml ok", "/listed ok")
	}
}

func TestLongLinkIsLeftOut(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/"+strings.Repeat("漢", 3700), "/a")
	site.Link("/a")
	r.Ingest(site.URL + "/")
	r.WantPages(site, "/ ok", "/a ok")
}
