package observers

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
)

func diamond(t *testing.T) (*testsite.Site, *rig) {
	site, r := start(t)
	site.Set("/", page{Raw: `<title>Home</title><a href=/a rel=Next>first</a> <a href=/b>second</a> <a href=/a>again</a>`})
	site.Link("/a", "/c")
	site.Link("/b", "/c", "/")
	site.Link("/c", "http://outside.test/")
	r.ingest(site.URL + "/")
	return site, r
}

func linkLine(l Link) string { return l.From + " " + l.To }

func reachedLine(r Reached) string { return fmt.Sprint(r.URL, " ", r.Distance, " ", r.FirstHop) }

func TestLinkQueries(t *testing.T) {
	site, r := diamond(t)
	root := site.URL + "/"
	equal(t, "outlinks", list(r, r.Outlinks, root), []Link{{root, root + "a", "first", "next"}, {root, root + "b", "second", ""}})
	wantLines(t, site, list(r, r.Inlinks, root+"c"), linkLine, "/a /c", "/b /c")
	wantLines(t, site, list(r, r.ExportLinks, ""), linkLine, "/ /a", "/ /b", "/a /c", "/b /c", "/b /", "/c http://outside.test/")
	wantLines(t, site, list(r, r.Secondary, root), reachedLine, "/c 2 /a", "http://outside.test/ 3 /a")
	wantLines(t, site, list(r, r.Secondary, root+"b"), reachedLine, "/a 2 /", "http://outside.test/ 2 /c")

	path, err := r.Path(r.ctx, "", root+"b")
	r.must(err)
	equal(t, "path", path, []string{root, root + "b"})
	path, err = r.Path(r.ctx, root+"b", root+"a")
	r.must(err)
	equal(t, "path", path, []string{root + "b", root, root + "a"})
	if _, err := r.Path(r.ctx, root+"a", root); !errors.Is(err, ErrNotFound) {
		t.Fatal(err)
	}
}

func TestMapAndTreeFingerprint(t *testing.T) {
	site, r := diamond(t)
	mapped := func(secondary bool) []MapEntry {
		return gather(r, func(emit func(MapEntry) error) error { return r.Map(r.ctx, site.URL+"/a", secondary, emit) })
	}
	line := func(e MapEntry) string {
		equal(t, "fingerprint", e.Fingerprint, r.page(e.URL).Fingerprint)
		return fmt.Sprint(e.URL, " ", e.Distance, len(e.Outgoing), len(e.Incoming), len(e.Secondary), e.Secondary != nil)
	}
	wantLines(t, site, mapped(false), line, "/a 0 1 1 1 true", "/c 1 1 2 0 false", "http://outside.test/ 2 0 1 0 false")
	wantLines(t, site, mapped(true), line, "/a 0 1 1 1 true", "/c 1 1 2 0 true", "http://outside.test/ 2 0 1 0 true")

	tree, err := r.TreeFingerprint(r.ctx, site.URL+"/c")
	r.must(err)
	equal(t, "tree", tree[:], digestOf([]string{site.URL + "/c\n" + *r.page(site.URL + "/c").Content, "http://outside.test/\n"}))
}

func TestPageQueries(t *testing.T) {
	site, r := diamond(t)
	p := r.page(site.URL + "/")
	equal(t, "record", fmt.Sprintf("%s %d %d %d %d %d", p.Title, *p.Status, *p.Depth, p.Inlinks, p.Outlinks, len(*p.Simhash)), "Home 200 0 1 2 16")
	equal(t, "exported", list(r, r.ExportPages, "")[0], p)
	r.refresh()
	if after := r.page(p.URL); !after.FetchedAt.After(*p.FetchedAt) || !after.ChangedAt.Equal(*p.ChangedAt) {
		t.Fatalf("before %s, after %s", asJSON(p), asJSON(after))
	}
	for text, want := range map[bool]string{false: site.Page("/").Raw, true: "Home first second again"} {
		body, err := r.Body(r.ctx, p.URL, text)
		r.must(err)
		equal(t, "body", string(body), want)
	}
	search := func(q Search, want ...string) {
		t.Helper()
		wantLines(t, site, gather(r, func(emit func(Page) error) error { return r.Search(r.ctx, q, emit) }), stateLine, want...)
	}
	search(Search{Text: "/b"}, "/b ok")
	search(Search{State: External}, "http://outside.test/ external")
	search(Search{Text: site.URL, After: p.URL, Limit: 2}, "/a ok", "/b ok")
	counts, err := r.Progress(r.ctx)
	r.must(err)
	equal(t, "progress", []int{counts[OK], counts[External], counts[Pending]}, []int{4, 1, 0})
}

func errorOf[T any](_ T, err error) error { return err }

func failWith[T any](err error) func(T) error { return func(T) error { return err } }

func TestQueriesReportErrors(t *testing.T) {
	site, r := diamond(t)
	streams := func(key string, err error) []error {
		return []error{
			r.Outlinks(r.ctx, key, failWith[Link](err)), r.Inlinks(r.ctx, key, failWith[Link](err)),
			r.Secondary(r.ctx, key, failWith[Reached](err)), r.Map(r.ctx, key, false, failWith[MapEntry](err)),
			r.ExportPages(r.ctx, key, failWith[Page](err)), r.ExportLinks(r.ctx, key, failWith[Link](err)),
			r.Changes(r.ctx, ChangesQuery{Site: key}, failWith[Change](err)),
		}
	}
	const unknown = "http://unknown.test/"
	full := errors.New("the output is full")
	for want, errs := range map[error][]error{
		full: streams(site.URL+"/", full),
		ErrNotFound: append(streams(unknown, nil),
			errorOf(r.Page(r.ctx, unknown)), errorOf(r.Fingerprint(r.ctx, unknown)), errorOf(r.TreeFingerprint(r.ctx, unknown)),
			errorOf(r.Path(r.ctx, "", unknown)), errorOf(r.Body(r.ctx, "http://outside.test/", false)),
			r.Broken(r.ctx, unknown, nil), r.Orphans(r.ctx, unknown, nil), r.Duplicates(r.ctx, unknown, nil)),
	} {
		for i, err := range errs {
			if !errors.Is(err, want) {
				t.Errorf("query %d: got %v, want %v", i, err, want)
			}
		}
	}
}

func TestQueriesKeepToASite(t *testing.T) {
	site, r := start(t)
	for _, dir := range []string{"/x/", "/y/"} {
		site.Link(dir, "copy1", "copy2", "404", "old", "/y/shared")
		site.Link(dir + "old")
		site.Set(dir+"copy*", page{Text: "the same"})
	}
	r.ingestWith(Settings{Scope: new(ScopeDir)}, site.URL+"/x/", site.URL+"/y/")
	r.news()
	for _, dir := range []string{"/x/", "/y/"} {
		site.Link(dir, "copy1", "copy2", "404", "/y/shared")
	}
	site.TakeTraffic()
	x := site.URL + "/x/copy1"
	r.wait(r.RefreshSite(r.ctx, x))
	for path := range site.TakeTraffic().Requests {
		if strings.HasPrefix(path, "/y/") {
			t.Errorf("%s was requested", path)
		}
	}
	r.refresh()

	wantLines(t, site, list(r, r.ExportPages, x), stateLine, "/x/ ok", "/x/copy1 ok", "/x/copy2 ok", "/x/404 broken", "/y/shared broken")
	wantLines(t, site, list(r, r.ExportLinks, x), linkLine, "/x/ /x/copy1", "/x/ /x/copy2", "/x/ /x/404", "/x/ /y/shared")
	wantLines(t, site, list(r, r.Broken, x), brokenLine, "page /x/404 from /x/", "page /y/shared from /x/")
	wantLines(t, site, list(r, r.Orphans, x), stateLine, "/x/old orphan")
	wantLines(t, site, list(r, r.Duplicates, x), clusterLine, "exact /x/copy1 /x/copy2")
	changes := gather(r, func(emit func(Change) error) error {
		return r.Changes(r.ctx, ChangesQuery{Since: r.cursor, Site: x}, emit)
	})
	wantLines(t, site, changes, func(c Change) string { return string(c.Kind) + " " + c.URL }, "changed /x/", "removed /x/old")
	wantLines(t, site, r.status().Sites, func(s SiteStatus) string { return fmt.Sprint(s.Name, " ", s.Pages[OK], s.Pages[Broken]) }, "/x/ 3 1", "/y/ 3 2")
}

func TestFollowingTheFeed(t *testing.T) {
	site, r := diamond(t)
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	since, changes := r.status().Cursor, make(chan Change, 10)
	go func() {
		defer close(changes)
		_ = r.Changes(ctx, ChangesQuery{Since: since, Follow: true}, func(c Change) error { return send(ctx, changes, c) })
	}()
	site.Link("/a")
	r.refresh()
	c := <-changes
	equal(t, "change", c, Change{Cursor: since + 1, Time: c.Time, URL: site.URL + "/a", Kind: Changed})
	cancel()
	for c := range changes {
		t.Errorf("also %+v", c)
	}
}
