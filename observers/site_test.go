package observers_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/observers"
	"example.com/percolator/observers/fingerprint"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
)

// proxied returns a site that answers for every plain http host, and an index that uses it as its proxy.
func proxied(t *testing.T, otherHosts ...string) (*testsite.Site, *Rig) {
	site := testsite.New(t)
	for name, value := range map[string]string{"HTTP_PROXY": site.URL, "http_proxy": site.URL, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(name, value)
	}
	options := fetch.Options{Politeness: fetch.Politeness{Rate: 1000}}
	for _, host := range otherHosts {
		options.Hosts = append(options.Hosts, fetch.HostOptions{Host: host, AllowPrivate: true}) // so that it is not looked up
	}
	return site, (&Rig{Options: observers.Options{Fetch: options}}).Begin(t)
}

func TestDocumentedFingerprint(t *testing.T) {
	site, r := proxied(t)
	site.Link("/", "/a")
	site.Set("/a", testsite.Page{Raw: `<a href="/b">b</a><a href="/c#x">c</a>`})
	r.Ingest("http://site.test/")
	got, err := fingerprint.Of(r.Ctx, r.Index, "http://site.test/a")
	r.Must(err)
	Equal(t, "fingerprint", got.Fingerprint, "1dab0f1bd11939d86a6f200970f6df264c6ab5a884659ff499e66ebca0d75c16")
}

func TestSiteFollowsItsSeedsRedirect(t *testing.T) {
	site, r := proxied(t, "www.site.test", "docs.site.test")
	bareRedirectsTo := func(target string) {
		site.Set("/", testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
			if r.Host == "site.test" {
				http.Redirect(w, r, target, http.StatusMovedPermanently)
			} else {
				fmt.Fprint(w, "<html><a href=/a></a><a href=//docs.site.test/a>")
			}
		}})
	}
	site.Link("/a")
	bareRedirectsTo("http://www.site.test/")
	Equal(t, "failed seeds", r.Ingest("http://site.test/").Failed, 0)
	want := []string{"http://site.test/ redirect", "http://www.site.test/ ok", "http://www.site.test/a ok", "http://docs.site.test/a external"}
	r.WantPages(site, want...)
	WantLines(t, site, r.Pages("http://www.site.test/a"), StateLine, want...)

	bareRedirectsTo("http://login.test/")
	Equal(t, "failed seeds", r.Refresh().Failed, 1)
	r.WantState("http://site.test/", page.Redirect, "http://login.test/")
	r.WantPages(site, want...)

	bareRedirectsTo("http://docs.site.test/")
	r.Refresh()
	r.WantPages(site, "http://site.test/ redirect", "http://docs.site.test/ ok", "http://docs.site.test/a ok")

	bareRedirectsTo("http://www.site.test/")
	r.IngestWith(observers.Settings{Scope: new(observers.ScopeDomain)}, "http://site.test/")
	r.WantPages(site, append(want[:3], "http://docs.site.test/a ok")...)
}

func TestSeedsThatFail(t *testing.T) {
	site, r := Start(t)
	site.Link("/good")
	site.Set("/away", testsite.Page{Redirect: "http://login.test/"})
	site.Set("/to-nothing", testsite.Page{Redirect: "/404"})
	outcome := r.Ingest(site.URL+"/good", site.URL+"/away", site.URL+"/to-nothing", site.URL+"/404")
	WantLines(t, site, outcome.Failures, func(f observers.Failure) string { return f.URL + ": " + f.Reason },
		"/away: the seed redirects to http://login.test/, outside its domain",
		"/to-nothing: it redirects to /404: HTTP 404 Not Found",
		"/404: HTTP 404 Not Found")
	r.WantPages(site, "/good ok", "/away unverified", "/to-nothing redirect", "/404 broken")
}

func TestIngestReplacesOnlyTheGivenFlags(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/d/", "/out")
	site.Link("/d/", "/d/a", "/d/x", "/out")
	site.Link("/d/a", "/d/b")
	site.Link("/*")
	seed := site.URL + "/d/"
	r.IngestWith(observers.Settings{Scope: new(observers.ScopeDir), Exclude: &[]string{"x$"}, MaxDepth: new(1)}, seed)
	r.WantPages(site, "/d/ ok", "/d/a ok", "/d/b skipped", "/d/x skipped", "/out external")
	r.IngestWith(observers.Settings{MaxDepth: new(-1)}, seed)
	r.WantPages(site, "/d/ ok", "/d/a ok", "/d/b ok", "/d/x skipped", "/out external")
	r.IngestWith(observers.Settings{Scope: new(observers.ScopeHost)}, seed)
	r.WantPages(site, "/d/ ok", "/d/a ok", "/d/b ok", "/d/x skipped", "/out ok")
	r.IngestWith(observers.Settings{Exclude: &[]string{""}, Include: &[]string{"/d/[bx]"}}, seed)
	r.WantPages(site, "/d/ ok", "/d/a skipped", "/d/x ok", "/out skipped")
	Equal(t, "sites", len(r.Status().Sites), 1)
}

func TestRootDirectoryDoesNotNarrowOtherSeeds(t *testing.T) {
	site, r := Start(t)
	site.Link("/*")
	r.Ingest(site.URL + "/d/early")
	r.IngestWith(observers.Settings{Scope: new(observers.ScopeDir)}, site.URL+"/")
	r.Ingest(site.URL+"/d/early", site.URL+"/d/late")
	seeds := Gather(r, func(emit func(observers.Seed) error) error { return r.Index.Seeds(r.Ctx, emit) })
	WantLines(t, site, seeds, func(s observers.Seed) string { return s.URL + " in " + s.Site }, "/ in /", "/d/early in /", "/d/late in /")
}

func TestMaxDepthFollowsTheShortestPath(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/1")
	for i := 1; i < 5; i++ {
		site.Link(fmt.Sprint("/", i), fmt.Sprint("/", i+1))
	}
	r.IngestWith(observers.Settings{MaxDepth: new(2)}, site.URL+"/")
	r.WantPages(site, "/ ok", "/1 ok", "/2 ok", "/3 skipped")
	site.Link("/", "/1", "/2")
	r.Refresh(site.URL + "/")
	r.WantPages(site, "/ ok", "/1 ok", "/2 ok", "/3 ok", "/4 skipped")
	site.Link("/", "/1")
	r.Refresh(site.URL + "/")
	r.WantPages(site, "/ ok", "/1 ok", "/2 ok", "/3 skipped")
	Equal(t, "depths", r.Status().Depths, []int{1, 1, 1, 1})
}

func TestMaxPagesIsABudget(t *testing.T) {
	site, r := Start(t)
	testsite.Generate(site, 5, 60, 3)
	for _, budget := range []int{10, 30, 5, 1, 61, 20, 0} {
		want, spent := budget, true
		if budget == 0 || budget > 60 {
			want, spent = 60, false
		}
		Equal(t, "pages", r.IngestWith(observers.Settings{MaxPages: &budget}, site.URL+"/").Pages[page.OK], want)
		Equal(t, "the budget is spent", r.Status().Sites[0].BudgetSpent, spent)
		if requested := len(site.TakeTraffic().Requests) - 1; budget == 10 && requested != 10 {
			t.Fatalf("%d pages were requested", requested)
		}
		r.Verify()
	}
}

func TestSitemapEntriesHaveNoDepth(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: fetch.Options{Tries: 1}})
	site.Set(testsite.RobotsPath, testsite.Page{Raw: "Sitemap: " + site.URL + "/index.xml\nSitemap: " + site.URL + "/lost.xml"})
	site.Set("/index.xml", testsite.Page{Raw: "<sitemapindex><sitemap><loc>" + site.URL + "/old.xml</loc></sitemap></sitemapindex>"})
	site.Set("/old.xml", testsite.Page{Redirect: "/map.xml"})
	site.Set("/map.xml", testsite.Sitemap(site.URL+"/", site.URL+"/listed"))
	site.Link("/")
	site.Link("/listed", "/1", "/")
	site.Link("/1", "/2")
	wantDepths := func(want ...string) {
		t.Helper()
		WantLines(t, site, r.Pages(""), func(p page.Record) string { return fmt.Sprint(StateLine(p), " ", AsJSON(p.Depth), " ", p.Inlinks) }, want...)
	}
	r.IngestWith(observers.Settings{Sitemaps: new(true), MaxDepth: new(1)}, site.URL+"/")
	want := []string{"/ ok 0 1", "/listed ok null 0", "/1 ok null 1", "/2 skipped null 1"}
	wantDepths(want...)
	Equal(t, "pages with no depth", r.Status().NoDepth, 3)
	wantBroken(r, site, "sitemap /lost.xml from /robots.txt")

	whole := site.Page("/map.xml")
	for _, outage := range []testsite.Page{{Status: 500}, {Raw: whole.Raw[:len(whole.Raw)/2]}} {
		site.Set("/map.xml", outage)
		r.Ingest(site.URL + "/")
		wantDepths(want...)
	}
	site.Set("/map.xml", testsite.Sitemap(site.URL+"/1"))
	r.Ingest(site.URL + "/")
	wantDepths("/ ok 0 0", "/1 ok null 0", "/2 broken null 1")
	r.IngestWith(observers.Settings{Sitemaps: new(false)}, site.URL+"/")
	wantDepths("/ ok 0 0")
	wantBroken(r, site)
}

func TestCheckExternal(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: fetch.Options{Tries: 1}})
	other := testsite.New(t)
	other.Link("/good", "/never")
	other.Set("/moved", testsite.Page{Redirect: "/good"})
	other.Set("/down", testsite.Page{Status: 500})
	site.Link("/", other.URL+"/good", other.URL+"/moved", other.URL+"/down", other.URL+"/404")
	r.Ingest(site.URL + "/")
	WantRequests(t, other)
	before := r.Page(other.URL + "/good")

	r.IngestWith(observers.Settings{CheckExternal: new(true)}, site.URL+"/")
	wantBroken(r, site, "page "+other.URL+"/404 from /", "page "+other.URL+"/down from /")
	r.WantState(other.URL+"/moved", page.External, "checked: ok")
	r.WantState(other.URL+"/down", page.External, "500")
	Equal(t, "fingerprint", r.Page(other.URL+"/good").Fingerprint, before.Fingerprint)
	Equal(t, "requests beyond", other.TakeTraffic().Requests["/never"], 0)

	other.Delete("/good")
	other.Link("/404")
	r.Wait(r.Index.Refresh(r.Ctx, observers.Refresh{Site: site.URL + "/"}))
	wantBroken(r, site, "page "+other.URL+"/good from /", "page "+other.URL+"/moved from /", "page "+other.URL+"/down from /")

	r.IngestWith(observers.Settings{CheckExternal: new(false)}, site.URL+"/")
	wantBroken(r, site)
	other.TakeTraffic()
	r.Refresh()
	WantRequests(t, other)
}

func TestManySeeds(t *testing.T) {
	site, r := Start(t)
	site.Set("/*", testsite.Page{Status: 204})
	var keys []string
	for i := range 1040 {
		keys = append(keys, fmt.Sprint(site.URL, "/", i))
	}
	Equal(t, "pages", r.Ingest(append(keys, keys[0])...).Pages[page.OK], len(keys))
	r.Verify()
	r.Forget(keys...)
	Equal(t, "orphans", r.Wait(r.Index.ForgetOrphans(r.Ctx, "")).Job.Targets, len(keys))
	Equal(t, "sites", len(r.Status().Sites), 0)
}

func TestRequestsThatMakeNoSense(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "http://outside.test/")
	r.Ingest(site.URL + "/")
	unknown := []string{site.URL + "/unknown"}
	for i, c := range []struct{ got, want error }{
		{errorOf(r.Index.Ingest(r.Ctx, slices.Values(unknown[:0]), observers.Settings{})), page.ErrInvalid},
		{errorOf(r.Index.Ingest(r.Ctx, slices.Values(unknown), observers.Settings{Exclude: &[]string{"*.pdf"}})), page.ErrInvalid},
		{errorOf(r.Index.Ingest(r.Ctx, slices.Values(unknown), observers.Settings{Scope: new(observers.Scope("all"))})), page.ErrInvalid},
		{errorOf(r.Index.Ingest(r.Ctx, slices.Values(unknown), observers.Settings{MaxPages: new(-1)})), page.ErrInvalid},
		{errorOf(r.Index.Refresh(r.Ctx, observers.Refresh{URLs: []string{"http://outside.test/"}})), page.ErrInvalid},
		{errorOf(r.Index.Refresh(r.Ctx, observers.Refresh{URLs: unknown})), page.ErrNotFound},
		{errorOf(r.Index.Refresh(r.Ctx, observers.Refresh{Site: "http://outside.test/"})), page.ErrNotFound},
		{errorOf(r.Index.Forget(r.Ctx, append(unknown, site.URL+"/"))), page.ErrNotFound},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("request %d: got %v, want %v", i, c.got, c.want)
		}
	}
	r.WantPages(site, "/ ok", "http://outside.test/ external")
}
