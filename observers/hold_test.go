package observers_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/internal/crawl"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

func only(path string, p testsite.Page) func(string) (testsite.Page, bool) {
	return func(asked string) (testsite.Page, bool) { return p, asked == path }
}

func loginWall(spared string) func(string) (testsite.Page, bool) {
	return func(path string) (testsite.Page, bool) {
		if strings.HasPrefix(path, "/login") {
			return testsite.Page{Text: "Log in to see " + path}, true
		}
		return testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/login?next="+path, http.StatusFound)
		}}, path != testsite.RobotsPath && path != spared
	}
}

var outages = map[string]func(path string) (testsite.Page, bool){
	"the home page is a 404":       only("/", testsite.Page{Status: 404}),
	"the home page is Maintenance": only("/", testsite.Page{Text: "Maintenance"}),
	"every page is Maintenance":    answerAll(testsite.Page{Text: "Maintenance"}),
	"every page is a 404":          answerAll(testsite.Page{Status: 404}),
	"login wall":                   loginWall(""),
	"login wall behind home":       loginWall("/"),
	"Disallow":                     only(testsite.RobotsPath, testsite.Page{Raw: "User-agent: *\nDisallow: /"}),
}

// tree is a home page, three sections and fifteen leaves that link nowhere.
func tree(site *testsite.Site, dir string) {
	var sections []string
	for n := range 3 {
		sections = append(sections, fmt.Sprint(dir, n, "/"))
		site.Link(sections[n], fill(site, sections[n], 5, uint64(n))...)
	}
	site.Set("/", testsite.Page{Text: "Home", Links: sections})
}

func isHeld(r *Rig) bool { return r.Status().Sites[0].Health == observers.Held }

func TestOutageHoldsTheSite(t *testing.T) {
	t.Parallel()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			site, r := Start(t)
			tree(site, "/")
			r.Ingest(site.URL + "/")
			r.News()
			before := r.Pages("")
			contents := func(pages []page.Record) (lines []string) {
				for _, p := range pages {
					lines = append(lines, modelLine(p))
				}
				return lines
			}

			site.Override(outage)
			for range 2 {
				hold := r.Refresh().Sites[0].Hold
				if hold == nil || !strings.Contains(hold.Reason, "of its 19 pages") {
					t.Fatal(AsJSON(hold))
				}
				r.WantNews(site)
				SameLines(t, "the index before", contents(r.Pages("")), contents(before))
				r.Verify()
				r.Restart()
			}

			site.Override(nil)
			site.Link("/0/0")
			Equal(t, "troubled sites", len(r.Refresh().Sites), 0)
			r.WantNews(site, "changed /0/0")
		})
	}
}

func TestHeldAnswerEndsAFailure(t *testing.T) {
	site, r := Start(t)
	tree(site, "/")
	r.Ingest(site.URL + "/")
	site.Override(answerAll(testsite.Page{Status: 500}))
	r.Refresh()
	Equal(t, "stale after a 500", r.Page(site.URL+"/").Stale, true)
	site.Override(outages["every page is a 404"])
	r.Refresh()
	Equal(t, "held", isHeld(r), true)
	Equal(t, "reason", r.Page(site.URL+"/").Reason, "")
	r.Verify()
}

func TestRefreshThatEndsAHoldRetiresWhatWaited(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: oneTry})
	tree(site, "/")
	r.Ingest(site.URL + "/")
	site.Link("/0/", "1", "2", "3", "4")
	site.Override(only("/1/", testsite.Page{Status: 500}))
	r.Refresh()
	r.WantState(site.URL+"/0/0", page.OK, "")

	site.Override(outages["the home page is Maintenance"])
	r.Refresh()
	Equal(t, "held", isHeld(r), true)
	site.Override(nil)
	r.Refresh()
	r.WantState(site.URL+"/0/0", page.Orphan, "no seed")
}

func TestHeldSiteStillObeysRobots(t *testing.T) {
	site, r := Start(t)
	tree(site, "/")
	r.Ingest(site.URL + "/")
	site.Override(outages["Disallow"])
	site.TakeTraffic()
	r.Refresh()
	r.Refresh()
	WantRequests(t, site)
}

func TestHoldEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*Rig){
		"when accepted": func(r *Rig) { r.RefreshWith(observers.Refresh{Accept: true}) },
		"in time": func(r *Rig) {
			r.Options.Hold = time.Nanosecond
			r.Restart()
			r.Refresh()
		},
		"in time, under the schedule": func(r *Rig) {
			r.Options = quickSchedule
			r.Options.Hold = time.Nanosecond
			r.Restart()
			r.Work(r.Index.Serve)
			r.Eventually("the loss takes effect", func() bool { return r.Status().Pages[page.Orphan] == 18 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := Start(t)
			tree(site, "/")
			r.Ingest(site.URL + "/")
			site.Set("/", testsite.Page{Text: "We have closed"})
			r.Refresh(site.URL + "/")
			Equal(t, "held", isHeld(r), true)
			end(r)
			r.WantPages(site, "/ ok")
			Equal(t, "held", isHeld(r), false)
		})
	}
}

func TestWhatIsNoOutageIsNotHeld(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*testsite.Site, *Rig)
		ok     int
	}{
		"every page moves": {func(site *testsite.Site, _ *Rig) {
			for _, path := range site.Paths()[1:] {
				site.Set("/new"+path, site.Page(path))
				site.Set(path, testsite.Page{Redirect: "/new" + path})
			}
		}, 19},
		"a redesign": {func(site *testsite.Site, _ *Rig) { tree(site, "/v2/") }, 19},
		"two sections go": {func(site *testsite.Site, _ *Rig) {
			site.Delete("/0/")
			site.Delete("/1/")
		}, 7},
		"a flag": {func(site *testsite.Site, r *Rig) { r.IngestWith(observers.Settings{MaxDepth: new(0)}, site.URL+"/") }, 1},
		"robots.txt is obeyed from now on": {func(site *testsite.Site, r *Rig) {
			site.Override(outages["Disallow"])
			r.IngestWith(observers.Settings{IgnoreRobots: new(true)}, site.URL+"/")
			r.IngestWith(observers.Settings{IgnoreRobots: new(false)}, site.URL+"/")
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := Start(t)
			tree(site, "/")
			r.Ingest(site.URL + "/")
			c.change(site, r)
			Equal(t, "pages", r.Refresh().Pages[page.OK], c.ok)
			Equal(t, "held", isHeld(r), false)
		})
	}
}

func TestForgettingAHeldSiteEndsItsHold(t *testing.T) {
	site, r := Start(t)
	tree(site, "/")
	r.Ingest(site.URL + "/")
	site.Override(outages["login wall"])
	r.Refresh()
	r.Forget(site.URL + "/")
	status := r.Status()
	Equal(t, "orphans and holds", []int{status.Pages[page.Orphan], len(status.Held)}, []int{19, 0})
}

var quickSchedule = observers.Options{RecrawlMin: 50 * time.Millisecond, RecrawlMax: 400 * time.Millisecond, Fetch: oneTry}

func TestDaemonHoldsAndComesBack(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"every page is Maintenance", "login wall behind home"} {
		t.Run(name, func(t *testing.T) {
			site, r := StartWith(t, quickSchedule)
			tree(site, "/")
			r.Ingest(site.URL + "/")
			r.News()
			site.Override(outages[name])
			r.Work(r.Index.Serve)
			r.Eventually("the site is held", func() bool { return isHeld(r) })
			site.Override(nil)
			r.Eventually("the site is back", func() bool { return !isHeld(r) })
			r.Work(r.Index.Run)
			r.Settle()
			r.WantNews(site)
		})
	}
}

func TestPostThatMovesToPageTwoIsNotRemoved(t *testing.T) {
	site, r := StartWith(t, observers.Options{RecrawlMin: 50 * time.Millisecond, RecrawlMax: time.Hour})
	posts := fill(site, "/post/", 8, 0)
	publish := func(posts []string) {
		site.Link("/", append(slices.Clone(posts[:3]), "/page/2")...)
		site.Link("/page/2", posts[3:]...)
	}
	publish(posts[1:])
	r.Ingest(site.URL + "/")
	r.News()

	// Only the home page falls due.
	publish(posts[:7])
	r.Update(func(tx *percolator.Tx) { crawl.Reschedule(tx, site.URL+"/", time.Now()) })
	r.Work(r.Index.Serve)
	r.Eventually("the post that is gone is removed", func() bool { return r.Page(site.URL+"/post/7").State == page.Orphan })
	r.Settle()
	removed := slices.DeleteFunc(r.News(), func(c changes.Change) bool { return c.Kind != changes.Removed })
	WantLines(t, site, removed, func(c changes.Change) string { return c.URL }, "/post/7")
}

func TestLinkThatMovesToAFailingPageKeepsItsTarget(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: oneTry})
	tree(site, "/")
	r.Ingest(site.URL + "/")
	r.News()
	site.Link("/0/", "/0/2", "/0/3", "/0/4")
	site.Link("/1/", append(site.Page("/1/").Links, "/0/0")...)
	site.Override(only("/1/", testsite.Page{Status: 500}))
	Equal(t, "stale", r.Refresh().Stale, 1)
	r.WantNews(site, "changed /0/")
	r.Verify()
	site.Override(nil)
	r.Refresh()
	r.WantNews(site, "changed /1/", "removed /0/1")
}
