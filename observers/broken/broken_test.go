package broken_test

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/broken"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/percolator"
)

func start(t *testing.T) (*testsite.Site, *Rig) {
	return StartWith(t, observers.Options{Fetch: observers.FetchOptions{Tries: 1}})
}

func line(b broken.Target) string {
	line := fmt.Sprint(b.Kind, " ", b.URL)
	if b.Lasting {
		line += " lasting"
	}
	if b.Since == nil {
		line += " undated"
	}
	for _, r := range b.Referrers {
		line += fmt.Sprintf(" from %s %q", r.From, r.Text)
		if r.Via != "" {
			line += " via " + r.Via
		}
	}
	return line
}

func want(r *Rig, site *testsite.Site, lines ...string) {
	r.T.Helper()
	WantLines(r.T, site, List(r, broken.List, broken.Request{}), line, lines...)
}

func coverage(r *Rig) broken.Coverage {
	c, err := broken.CoverageOf(r.Ctx, r.Index, api.SiteRequest{})
	r.Must(err)
	return c
}

func TestWhatAVisitorFindsDeadIsListedAndWallsAreCounted(t *testing.T) {
	site, r := start(t)
	outside, closed := testsite.New(t), httptest.NewServer(nil)
	closed.Close()
	outside.Set("/403", testsite.Page{Status: 403})
	outside.Set("/999", testsite.Page{Status: 999})
	site.Set("/500", testsite.Page{Status: 500})
	site.Set("/i.png", testsite.Page{Status: 403})
	site.Set("/", testsite.Page{Raw: fmt.Sprintf(`<a href=/500>a</a><a href=/404>b</a><img src=/i.png><a href=%s/>c</a><a href=%s/403>d</a><a href=%[2]s/999>e</a>
		<a href="http://[">f</a><a href=#own>g</a>`, closed.URL, outside.URL)})
	r.IngestWith(observers.Settings{CheckExternal: new(true), CheckAssets: new(true)}, site.URL+"/")
	lasting := []string{`page /404 lasting from / "b"`, `malformed http://[ lasting from / "f"`, `anchor /#own lasting from / "g"`}
	want(r, site, append(lasting, `page /500 from / "a"`, `asset /i.png from / ""`, "page "+closed.URL+`/ from / "c"`)...)
	WantLines(t, site, List(r, broken.List, broken.Request{Lasting: true}), line, lasting...)
	Equal(t, "closing line", coverage(r).Unchecked(), " Not checked: 2 URLs behind a wall against robots.")
	r.WantDamageFound([]string{"broken", "unchecked"}, func(percolator.Cell, Damage) bool { return false })
}

func TestTheReferrerHoldsTheLinkAndGivesItsOwnText(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/blog/")
	site.Set("/blog/", testsite.Page{Raw: `<a href=/moved>old post</a> <a href=/b>Menu</a> <a href=/b#gone>see timeouts</a> <a href=/b#lost>see tries</a>`})
	site.Set("/moved", testsite.Page{Redirect: "/again"})
	site.Set("/again", testsite.Page{Redirect: "/404"})
	site.Link("/b")
	r.Ingest(site.URL + "/")
	want(r, site, `page /404 lasting from /blog/ "old post" via /moved`,
		`anchor /b#gone lasting from /blog/ "see timeouts"`, `anchor /b#lost lasting from /blog/ "see tries"`)
	Equal(t, "closing line", coverage(r).Unchecked(),
		" Not checked: links to other sites (ingest --check-external); images, scripts and style sheets (ingest --check-assets).")
}

func TestASiteThatIsDownOrHeldIsOneRow(t *testing.T) {
	site, r := start(t)
	paths := []string{"/a", "/b", "/c", "/d", "/e", "/f", "/g"}
	fill := func(p testsite.Page) {
		for _, path := range paths {
			site.Set(path, p)
		}
	}
	home := func() { site.Link("/", append(paths, "/404")...) }
	home()
	fill(testsite.Page{Text: "fine"})
	r.Ingest(site.URL + "/")
	const known = `page /404 lasting from / "to /404"`

	fill(testsite.Page{Status: 500})
	site.Set("/", testsite.Page{Status: 500})
	site.Set("/404", testsite.Page{Status: 500})
	r.Refresh()
	want(r, site, "site /", known)

	fill(testsite.Page{Text: "fine"})
	site.Delete("/404")
	site.Delete("/")
	r.Refresh()
	want(r, site, "site /", known)
	Equal(t, "outages", len(coverage(r).Outages), 1)

	home()
	r.Refresh()
	want(r, site, known)
}

func TestAPageThatWasNotAskedIsNotListed(t *testing.T) {
	site, r := start(t)
	other := testsite.New(t)
	other.Set(testsite.RobotsPath, testsite.Page{Status: 500})
	site.Link("/", other.URL+"/a")
	r.IngestWith(observers.Settings{CheckExternal: new(true)}, site.URL+"/")
	want(r, site)
	Equal(t, "unasked", coverage(r).Unasked, 1)
}
