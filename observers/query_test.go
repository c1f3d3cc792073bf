package observers_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/fingerprint"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/links"
	"example.com/percolator/observers/page"
)

func diamond(t *testing.T) (*testsite.Site, *Rig) {
	site, r := Start(t)
	site.Set("/", testsite.Page{Raw: `<title>Home</title><a href=/a rel=Next>first</a> <a href=/b>second</a> <a href=/a>again</a>`})
	site.Link("/a", "/c")
	site.Link("/b", "/c", "/")
	site.Link("/c", "http://outside.test/")
	r.Ingest(site.URL + "/")
	return site, r
}

func linkLine(l links.Link) string { return l.From + " " + l.To }

func reachedLine(r links.Reached) string { return fmt.Sprint(r.URL, " ", r.Distance, " ", r.FirstHop) }

func TestLinkQueries(t *testing.T) {
	site, r := diamond(t)
	root := site.URL + "/"
	Equal(t, "outlinks", OfPage(r, links.Out, root), []links.Link{{From: root, To: root + "a", Text: "first", Rel: "next"}, {From: root, To: root + "b", Text: "second"}})
	WantLines(t, site, OfPage(r, links.In, root+"c"), linkLine, "/a /c", "/b /c")
	WantLines(t, site, OfSite(r, links.Export, ""), linkLine, "/ /a", "/ /b", "/a /c", "/b /c", "/b /", "/c http://outside.test/")
	WantLines(t, site, OfPage(r, links.Secondary, root), reachedLine, "/c 2 /a", "http://outside.test/ 3 /a")
	WantLines(t, site, OfPage(r, links.Secondary, root+"b"), reachedLine, "/a 2 /", "http://outside.test/ 2 /c")

	stepLine := func(s links.Step) string { return fmt.Sprint(s.Distance, " ", s.URL) }
	between := func(from, to string) links.PathRequest {
		return links.PathRequest{From: api.URL(from), To: api.URL(to)}
	}
	WantLines(t, site, List(r, links.Path, between("", root+"b")), stepLine, "0 /", "1 /b")
	WantLines(t, site, List(r, links.Path, between(root+"b", root+"a")), stepLine, "0 /b", "1 /", "2 /a")
	if err := links.Path(r.Ctx, r.Index, between(root+"a", root), nil); !errors.Is(err, page.ErrNotFound) {
		t.Fatal(err)
	}
}

func TestMapAndTreeFingerprint(t *testing.T) {
	site, r := diamond(t)
	mapped := func(secondary bool) []links.MapEntry {
		return List(r, links.Map, links.MapRequest{PageRequest: api.PageRequest{URL: api.URL(site.URL + "/a")}, Secondary: secondary})
	}
	line := func(e links.MapEntry) string {
		Equal(t, "fingerprint", e.Fingerprint, r.Page(e.URL).Fingerprint)
		return fmt.Sprint(e.URL, " ", e.Distance, len(e.Outgoing), len(e.Incoming), len(e.Secondary), e.Secondary != nil)
	}
	WantLines(t, site, mapped(false), line, "/a 0 1 1 1 true", "/c 1 1 2 0 false", "http://outside.test/ 2 0 1 0 false")
	WantLines(t, site, mapped(true), line, "/a 0 1 1 1 true", "/c 1 1 2 0 true", "http://outside.test/ 2 0 1 0 true")

	tree, err := fingerprint.OfTree(r.Ctx, r.Index, api.PageRequest{URL: api.URL(site.URL + "/c")})
	r.Must(err)
	Equal(t, "tree", tree.Fingerprint, hex.EncodeToString(digestOf([]string{site.URL + "/c\n" + *r.Page(site.URL + "/c").Content, "http://outside.test/\n"})))
}

func TestPageQueries(t *testing.T) {
	site, r := diamond(t)
	p := r.Page(site.URL + "/")
	Equal(t, "record", fmt.Sprintf("%s %d %d %d %d %d", p.Title, *p.Status, *p.Depth, p.Inlinks, p.Outlinks, len(*p.Simhash)), "Home 200 0 1 2 16")
	Equal(t, "exported", r.Pages("")[0], p)
	r.Refresh()
	if after := r.Page(p.URL); !after.FetchedAt.After(*p.FetchedAt) || !after.ChangedAt.Equal(*p.ChangedAt) {
		t.Fatalf("before %s, after %s", AsJSON(p), AsJSON(after))
	}
	for text, want := range map[bool]string{false: site.Page("/").Raw, true: "Home first second again"} {
		body, err := r.Index.Body(r.Ctx, p.URL, text)
		r.Must(err)
		Equal(t, "body", string(body), want)
	}
	search := func(q observers.Search, want ...string) {
		t.Helper()
		WantLines(t, site, Gather(r, func(emit func(page.Record) error) error { return r.Index.Search(r.Ctx, q, emit) }), StateLine, want...)
	}
	search(observers.Search{Text: "/b"}, "/b ok")
	search(observers.Search{State: page.External}, "http://outside.test/ external")
	search(observers.Search{Text: site.URL, After: p.URL, Limit: 2}, "/a ok", "/b ok")
	counts, err := r.Index.Progress(r.Ctx)
	r.Must(err)
	Equal(t, "progress", []int{counts[page.OK], counts[page.External], counts[page.Pending]}, []int{4, 1, 0})
}

func errorOf[T any](_ T, err error) error { return err }

func failWith[T any](err error) func(T) error { return func(T) error { return err } }

func TestQueriesReportErrors(t *testing.T) {
	site, r := diamond(t)
	ctx, ix := r.Ctx, r.Index
	streams := func(key string, err error) []error {
		ofPage, ofSite := api.PageRequest{URL: api.URL(key)}, api.SiteRequest{Site: api.URL(key)}
		return []error{
			links.Out(ctx, ix, ofPage, failWith[links.Link](err)), links.In(ctx, ix, ofPage, failWith[links.Link](err)),
			links.Secondary(ctx, ix, ofPage, failWith[links.Reached](err)), links.Map(ctx, ix, links.MapRequest{PageRequest: ofPage}, failWith[links.MapEntry](err)),
			ix.ExportPages(ctx, key, failWith[page.Record](err)), links.Export(ctx, ix, ofSite, failWith[links.Link](err)),
			changes.List(ctx, ix, changes.Request{SiteRequest: ofSite}, failWith[changes.Change](err)),
		}
	}
	const unknown = "http://unknown.test/"
	full := errors.New("the output is full")
	for want, errs := range map[error][]error{
		full: streams(site.URL+"/", full),
		page.ErrNotFound: append(streams(unknown, nil),
			errorOf(ix.Page(ctx, unknown)), errorOf(fingerprint.Of(ctx, ix, unknown)), errorOf(fingerprint.OfTree(ctx, ix, api.PageRequest{URL: unknown})),
			links.Path(ctx, ix, links.PathRequest{To: unknown}, nil), errorOf(ix.Body(ctx, "http://outside.test/", false)),
			broken.List(ctx, ix, broken.Request{SiteRequest: api.SiteRequest{Site: unknown}}, nil), ix.Orphans(ctx, unknown, nil)),
	} {
		for i, err := range errs {
			if !errors.Is(err, want) {
				t.Errorf("query %d: got %v, want %v", i, err, want)
			}
		}
	}
}

func TestQueriesKeepToASite(t *testing.T) {
	site, r := Start(t)
	for _, dir := range []string{"/x/", "/y/"} {
		site.Link(dir, "copy1", "copy2", "404", "old", "/y/shared")
		site.Link(dir + "old")
		site.Set(dir+"copy*", testsite.Page{Text: "the same"})
	}
	r.IngestWith(observers.Settings{Scope: new(observers.ScopeDir)}, site.URL+"/x/", site.URL+"/y/")
	r.News()
	for _, dir := range []string{"/x/", "/y/"} {
		site.Link(dir, "copy1", "copy2", "404", "/y/shared")
	}
	site.TakeTraffic()
	x := site.URL + "/x/copy1"
	r.Wait(r.Index.Refresh(r.Ctx, observers.Refresh{Site: x}))
	for path := range site.TakeTraffic().Requests {
		if strings.HasPrefix(path, "/y/") {
			t.Errorf("%s was requested", path)
		}
	}
	r.Refresh()

	WantLines(t, site, r.Pages(x), StateLine, "/x/ ok", "/x/copy1 ok", "/x/copy2 ok", "/x/404 broken", "/y/shared broken")
	WantLines(t, site, OfSite(r, links.Export, x), linkLine, "/x/ /x/copy1", "/x/ /x/copy2", "/x/ /x/404", "/x/ /y/shared")
	WantLines(t, site, List(r, broken.List, broken.Request{SiteRequest: api.SiteRequest{Site: api.URL(x)}}), brokenLine, "page /x/404 from /x/", "page /y/shared from /x/")
	WantLines(t, site, r.Orphans(x), StateLine, "/x/old orphan")
	news := List(r, changes.List, changes.Request{Since: &r.Cursor, SiteRequest: api.SiteRequest{Site: api.URL(x)}})
	WantLines(t, site, news, func(c changes.Change) string { return string(c.Kind) + " " + c.URL }, "changed /x/", "removed /x/old")
	WantLines(t, site, r.Status().Sites, func(s observers.SiteStatus) string {
		return fmt.Sprint(s.Name, " ", s.Pages[page.OK], s.Pages[page.Broken])
	}, "/x/ 3 1", "/y/ 3 2")
}

func TestFollowingTheFeed(t *testing.T) {
	site, r := diamond(t)
	ctx, cancel := context.WithCancel(r.Ctx)
	defer cancel()
	since, news := r.Status().Cursor, make(chan changes.Change, 10)
	go func() {
		defer close(news)
		_ = changes.List(ctx, r.Index, changes.Request{Since: &since, Follow: true}, func(c changes.Change) error {
			news <- c
			return nil
		})
	}()
	site.Link("/a")
	r.Refresh()
	c := <-news
	Equal(t, "change", fmt.Sprint(c.Cursor, c.URL, c.Kind), fmt.Sprint(since+1, site.URL+"/a", changes.Changed))
	cancel()
	for c := range news {
		t.Errorf("also %+v", c)
	}
}

func TestURLsAsPeopleTypeThem(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/caf%C3%A9")
	site.Link("/caf%C3%A9")
	typed := strings.TrimPrefix(site.URL, "http://")
	r.Ingest(" " + typed)
	r.Refresh(typed + "/café#menu")
	Equal(t, "key", r.Page(typed+"/x/../café").URL, site.URL+"/caf%C3%A9")
	Equal(t, "inlinks", len(OfPage(r, links.In, typed+"/café")), 1)
	Equal(t, "pages", len(r.Pages(typed)), 2)
	if _, err := r.Index.Page(r.Ctx, "ftp://x"); !errors.Is(err, page.ErrInvalid) {
		t.Fatal(err)
	}
	r.Forget(typed)
	Equal(t, "orphans", len(r.Orphans(typed)), 2)
}
