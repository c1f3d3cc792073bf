package observers

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/internal/web/fetch"
)

// proxied returns a site that answers for every plain http host, and an index that uses it as its proxy.
func proxied(t *testing.T, otherHosts ...string) (*testsite.Site, *rig) {
	site := testsite.New(t)
	for name, value := range map[string]string{"HTTP_PROXY": site.URL, "http_proxy": site.URL, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(name, value)
	}
	options := fetch.Options{Politeness: fetch.Politeness{Rate: 1000}}
	for _, host := range otherHosts {
		options.Hosts = append(options.Hosts, fetch.HostOptions{Host: host, AllowPrivate: true}) // so that it is not looked up
	}
	return site, (&rig{options: Options{Fetch: options}}).begin(t)
}

func TestDocumentedFingerprint(t *testing.T) {
	site, r := proxied(t)
	site.Link("/", "/a")
	site.Set("/a", page{Raw: `<a href="/b">b</a><a href="/c#x">c</a>`})
	r.ingest("http://site.test/")
	got, err := r.Fingerprint(r.ctx, "http://site.test/a")
	r.must(err)
	equal(t, "fingerprint", got.String(), "1dab0f1bd11939d86a6f200970f6df264c6ab5a884659ff499e66ebca0d75c16")
}

func TestSiteFollowsItsSeedsRedirect(t *testing.T) {
	site, r := proxied(t, "www.site.test", "docs.site.test")
	bareRedirectsTo := func(target string) {
		site.Set("/", page{Handler: func(w http.ResponseWriter, r *http.Request) {
			if r.Host == "site.test" {
				http.Redirect(w, r, target, http.StatusMovedPermanently)
			} else {
				fmt.Fprint(w, "<html><a href=/a></a><a href=//docs.site.test/a>")
			}
		}})
	}
	site.Link("/a")
	bareRedirectsTo("http://www.site.test/")
	equal(t, "failed seeds", r.ingest("http://site.test/").Failed, 0)
	want := []string{"http://site.test/ redirect", "http://www.site.test/ ok", "http://www.site.test/a ok", "http://docs.site.test/a external"}
	r.wantPages(site, want...)
	wantLines(t, site, list(r, r.ExportPages, "http://www.site.test/a"), stateLine, want...)

	bareRedirectsTo("http://login.test/")
	equal(t, "failed seeds", r.refresh().Failed, 1)
	r.wantState("http://site.test/", Redirect, "http://login.test/")
	r.wantPages(site, want...)

	bareRedirectsTo("http://docs.site.test/")
	r.refresh()
	r.wantPages(site, "http://site.test/ redirect", "http://docs.site.test/ ok", "http://docs.site.test/a ok")

	bareRedirectsTo("http://www.site.test/")
	r.ingestWith(Settings{Scope: new(ScopeDomain)}, "http://site.test/")
	r.wantPages(site, append(want[:3], "http://docs.site.test/a ok")...)
}

func TestSeedsThatFail(t *testing.T) {
	site, r := start(t)
	site.Link("/good")
	site.Set("/away", page{Redirect: "http://login.test/"})
	site.Set("/to-nothing", page{Redirect: "/404"})
	outcome := r.ingest(site.URL+"/good", site.URL+"/away", site.URL+"/to-nothing", site.URL+"/404")
	wantLines(t, site, outcome.Failures, func(f SeedFailure) string { return f.URL + ": " + f.Reason },
		"/away: the seed redirects to http://login.test/, outside its domain",
		"/to-nothing: it redirects to /404: HTTP 404 Not Found",
		"/404: HTTP 404 Not Found")
	r.wantPages(site, "/good ok", "/away unverified", "/to-nothing redirect", "/404 broken")
}

func TestIngestReplacesOnlyTheGivenFlags(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/d/", "/out")
	site.Link("/d/", "/d/a", "/d/x", "/out")
	site.Link("/d/a", "/d/b")
	site.Link("/*")
	seed := site.URL + "/d/"
	r.ingestWith(Settings{Scope: new(ScopeDir), Exclude: &[]string{"x$"}, MaxDepth: new(1)}, seed)
	r.wantPages(site, "/d/ ok", "/d/a ok", "/d/b skipped", "/d/x skipped", "/out external")
	r.ingestWith(Settings{MaxDepth: new(-1)}, seed)
	r.wantPages(site, "/d/ ok", "/d/a ok", "/d/b ok", "/d/x skipped", "/out external")
	r.ingestWith(Settings{Scope: new(ScopeHost)}, seed)
	r.wantPages(site, "/d/ ok", "/d/a ok", "/d/b ok", "/d/x skipped", "/out ok")
	r.ingestWith(Settings{Exclude: &[]string{""}, Include: &[]string{"/d/[bx]"}}, seed)
	r.wantPages(site, "/d/ ok", "/d/a skipped", "/d/x ok", "/out skipped")
	equal(t, "sites", len(r.status().Sites), 1)
}

func TestRootDirectoryDoesNotNarrowOtherSeeds(t *testing.T) {
	site, r := start(t)
	site.Link("/*")
	r.ingest(site.URL + "/d/early")
	r.ingestWith(Settings{Scope: new(ScopeDir)}, site.URL+"/")
	r.ingest(site.URL+"/d/early", site.URL+"/d/late")
	seeds := gather(r, func(emit func(Seed) error) error { return r.Seeds(r.ctx, emit) })
	wantLines(t, site, seeds, func(s Seed) string { return s.URL + " in " + s.Site }, "/ in /", "/d/early in /", "/d/late in /")
}

func TestMaxDepthFollowsTheShortestPath(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/1")
	for i := 1; i < 5; i++ {
		site.Link(fmt.Sprint("/", i), fmt.Sprint("/", i+1))
	}
	r.ingestWith(Settings{MaxDepth: new(2)}, site.URL+"/")
	r.wantPages(site, "/ ok", "/1 ok", "/2 ok", "/3 skipped")
	site.Link("/", "/1", "/2")
	r.refresh(site.URL + "/")
	r.wantPages(site, "/ ok", "/1 ok", "/2 ok", "/3 ok", "/4 skipped")
	site.Link("/", "/1")
	r.refresh(site.URL + "/")
	r.wantPages(site, "/ ok", "/1 ok", "/2 ok", "/3 skipped")
	equal(t, "depths", r.status().Depths, []int{1, 1, 1, 1})
}

func TestMaxPagesIsABudget(t *testing.T) {
	site, r := start(t)
	testsite.Generate(site, 5, 60, 3)
	for _, budget := range []int{10, 30, 5, 1, 61, 20, 0} {
		want, spent := budget, true
		if budget == 0 || budget > 60 {
			want, spent = 60, false
		}
		equal(t, "pages", r.ingestWith(Settings{MaxPages: &budget}, site.URL+"/").Pages[OK], want)
		equal(t, "the budget is spent", r.status().Sites[0].BudgetSpent, spent)
		if requested := len(site.TakeTraffic().Requests) - 1; budget == 10 && requested != 10 {
			t.Fatalf("%d pages were requested", requested)
		}
		r.verify()
	}
}

func TestSitemapEntriesHaveNoDepth(t *testing.T) {
	site, r := startWith(t, Options{Fetch: fetch.Options{Tries: 1}})
	site.Set(robotsPath, page{Raw: "Sitemap: " + site.URL + "/index.xml\nSitemap: " + site.URL + "/lost.xml"})
	site.Set("/index.xml", page{Raw: "<sitemapindex><sitemap><loc>" + site.URL + "/old.xml</loc></sitemap></sitemapindex>"})
	site.Set("/old.xml", page{Redirect: "/map.xml"})
	site.Set("/map.xml", testsite.Sitemap(site.URL+"/", site.URL+"/listed"))
	site.Link("/")
	site.Link("/listed", "/1", "/")
	site.Link("/1", "/2")
	wantDepths := func(want ...string) {
		t.Helper()
		wantLines(t, site, list(r, r.ExportPages, ""), func(p Page) string { return fmt.Sprint(stateLine(p), " ", asJSON(p.Depth), " ", p.Inlinks) }, want...)
	}
	r.ingestWith(Settings{Sitemaps: new(true), MaxDepth: new(1)}, site.URL+"/")
	want := []string{"/ ok 0 1", "/listed ok null 0", "/1 ok null 1", "/2 skipped null 1"}
	wantDepths(want...)
	equal(t, "pages with no depth", r.status().NoDepth, 3)
	r.wantBroken(site, "sitemap /lost.xml from /robots.txt")

	whole := site.Page("/map.xml")
	for _, outage := range []page{{Status: 500}, {Raw: whole.Raw[:len(whole.Raw)/2]}} {
		site.Set("/map.xml", outage)
		r.ingest(site.URL + "/")
		wantDepths(want...)
	}
	site.Set("/map.xml", testsite.Sitemap(site.URL+"/1"))
	r.ingest(site.URL + "/")
	wantDepths("/ ok 0 0", "/1 ok null 0", "/2 broken null 1")
	r.ingestWith(Settings{Sitemaps: new(false)}, site.URL+"/")
	wantDepths("/ ok 0 0")
	r.wantBroken(site)
}

func TestCheckExternal(t *testing.T) {
	site, r := startWith(t, Options{Fetch: fetch.Options{Tries: 1}})
	other := testsite.New(t)
	other.Link("/good", "/never")
	other.Set("/moved", page{Redirect: "/good"})
	other.Set("/down", page{Status: 500})
	site.Link("/", other.URL+"/good", other.URL+"/moved", other.URL+"/down", other.URL+"/404")
	r.ingest(site.URL + "/")
	wantRequests(t, other)
	before := r.page(other.URL + "/good")

	r.ingestWith(Settings{CheckExternal: new(true)}, site.URL+"/")
	r.wantBroken(site, "page "+other.URL+"/404 from /")
	r.wantState(other.URL+"/moved", External, "checked: ok")
	r.wantState(other.URL+"/down", External, "500")
	equal(t, "fingerprint", r.page(other.URL+"/good").Fingerprint, before.Fingerprint)
	equal(t, "requests beyond", other.TakeTraffic().Requests["/never"], 0)

	other.Delete("/good")
	other.Link("/404")
	r.wait(r.RefreshSite(r.ctx, site.URL+"/"))
	r.wantBroken(site, "page "+other.URL+"/good from /", "page "+other.URL+"/moved from /")

	r.ingestWith(Settings{CheckExternal: new(false)}, site.URL+"/")
	r.wantBroken(site)
	other.TakeTraffic()
	r.refresh()
	wantRequests(t, other)
}

func TestManySeeds(t *testing.T) {
	site, r := start(t)
	site.Set("/*", page{Status: 204})
	var keys []string
	for i := range 2*ingestSeeds + 10 {
		keys = append(keys, fmt.Sprint(site.URL, "/", i))
	}
	equal(t, "pages", r.ingest(append(keys, keys[0])...).Pages[OK], len(keys))
	r.verify()
	r.forget(keys...)
	equal(t, "orphans", r.wait(r.ForgetOrphans(r.ctx)).Job.Targets, len(keys))
	equal(t, "sites", len(r.status().Sites), 0)
}

func TestRequestsThatMakeNoSense(t *testing.T) {
	site, r := start(t)
	site.Link("/", "http://outside.test/")
	r.ingest(site.URL + "/")
	unknown := []string{site.URL + "/unknown"}
	for i, c := range []struct{ got, want error }{
		{errorOf(r.Ingest(r.ctx, slices.Values(unknown[:0]), Settings{})), ErrInvalid},
		{errorOf(r.Ingest(r.ctx, slices.Values(unknown), Settings{Exclude: &[]string{"*.pdf"}})), ErrInvalid},
		{errorOf(r.Ingest(r.ctx, slices.Values(unknown), Settings{Scope: new(Scope("all"))})), ErrInvalid},
		{errorOf(r.Ingest(r.ctx, slices.Values(unknown), Settings{MaxPages: new(-1)})), ErrInvalid},
		{errorOf(r.Refresh(r.ctx, []string{"http://outside.test/"})), ErrInvalid},
		{errorOf(r.Refresh(r.ctx, unknown)), ErrNotFound},
		{errorOf(r.RefreshSite(r.ctx, "http://outside.test/")), ErrNotFound},
		{errorOf(r.Forget(r.ctx, append(unknown, site.URL+"/"))), ErrNotFound},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("request %d: got %v, want %v", i, c.got, c.want)
		}
	}
	r.wantPages(site, "/ ok", "http://outside.test/ external")
}
