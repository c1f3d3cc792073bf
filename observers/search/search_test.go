package search_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/documents"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
	"example.com/percolator/observers/search"
	"example.com/percolator/percolator"
)

// crawl indexes pages by path, which an otherwise empty home page links to.
func crawl(site *testsite.Site, r *Rig, pages map[string]string) {
	home := "<nav>"
	for path, html := range pages {
		site.Set(path, testsite.Page{Raw: html})
		home += "<a href=" + path + "></a>"
	}
	site.Set("/", testsite.Page{Raw: home})
	r.Ingest(site.URL)
}

// wantFound takes the paths of the matches, best first.
func wantFound(r *Rig, query, want string) {
	r.T.Helper()
	var paths []string
	for _, m := range List(r, search.Search, search.Request{Text: query}) {
		paths = append(paths, m.URL[strings.LastIndexByte(m.URL, '/'):])
	}
	if got := strings.Join(paths, " "); got != want {
		r.T.Errorf("%s found %q, want %q", query, got, want)
	}
}

func TestQueries(t *testing.T) {
	site, r := Start(t)
	crawl(site, r, map[string]string{
		"/en":    "<p>She was running past the write-ahead log in C++.",
		"/de":    "<html lang=de-AT><p>Die Häuser am Café",
		"/ja":    "<html lang=ja><p>東京都に住むＧｏプログラマー",
		"/zh":    "<html lang=zh><p>京都的数据库系统",
		"/name":  "<p>Set <code>max_wal_size</code> with os.path.join",
		"/words": "<p>The max wal size: log ahead, and write C.",
		"/menu":  "<nav>running</nav><p>nothing",
		"/no":    "<meta name=robots content=noindex><p>running",
	})
	for query, want := range map[string]string{
		"RUNS": "/en", "haus": "/de", "cafe": "/de", "c++": "/en",
		`"write ahead log"`: "/en", `“ahead write”`: "", `"log ahead" unknown`: "/words", `running "`: "/en",
		"東京": "/ja", "数据库": "/zh", "东": "", "go": "/ja", "ﾌﾟﾛｸﾞﾗﾏｰ": "/ja", "東京都": "/ja",
		"max_wal_size": "/name", `"set max_wal_size with"`: "/name", "wal set": "/name", "path.join()": "/name", "path.unknown": "",
		"log running": "/en", "running unknown": "/en", `title: (running* OR -/[`: "/en",
	} {
		wantFound(r, query, want)
	}
	for _, q := range []search.Request{{Text: `"" *`}, {Text: strings.Repeat("a ", 65)}, {Text: strings.Repeat("a", 1001)}, {Text: "a", Limit: -1}} {
		if err := search.Search(r.Ctx, r.Index, q, nil); !errors.Is(err, page.ErrInvalid) {
			t.Errorf("%+v gave %v", q, err)
		}
	}
}

func TestRanking(t *testing.T) {
	site, r := Start(t)
	const filler = " some other words"
	crawl(site, r, map[string]string{
		"/body": "<p>walrus" + filler, "/heading": "<h2>walrus care</h2>" + filler, "/title": "<title>walrus care</title>" + filler,
		"/linked": "<p>narwhal" + filler, "/a": "<p>narwhal" + filler, "/links": "<nav><a href=/linked>narwhal</a></nav>",
		"/apart": "<p>sea big lion", "/together": "<p>big sea lion",
	})
	wantFound(r, "walrus", "/title /heading /body")
	wantFound(r, "narwhal", "/linked /a")
	wantFound(r, "sea lion", "/together /apart")

	site.Set("/links", testsite.Page{Raw: "<nav><a href=/linked>beluga</a></nav>"})
	r.Refresh()
	wantFound(r, "narwhal", "/a /linked")
	wantFound(r, "beluga", "/linked")
}

func TestSiteLimitAndSnippet(t *testing.T) {
	site, r := Start(t)
	other, filler := testsite.New(t), strings.Repeat("filler ", 100)
	crawl(site, r, map[string]string{"/long": "<p>otter " + filler + "an otter swims &lt;b&gt; " + filler})
	crawl(other, r, map[string]string{"/a": "otter swims", "/b": "otter swims"})
	Equal(t, "matches", len(List(r, search.Search, search.Request{Text: "otter", Limit: 2})), 2)
	found := List(r, search.Search, search.Request{Text: "otters swim", Limit: 1, SiteRequest: api.SiteRequest{Site: api.URL(site.URL)}})
	if s := found[0].Snippet; !strings.Contains(s, "an otter swims <b>") || !strings.HasPrefix(s, "…filler") || !strings.HasSuffix(s, "filler…") || len(s) > 250 {
		t.Errorf("got the snippet %q", s)
	}
}

func segmentsOf(r *Rig) []string {
	paths, err := filepath.Glob(filepath.Join(r.Options.CacheDir, "search", "*.zap"))
	r.Must(err)
	return paths
}

func TestTheIndexIsBuiltAgain(t *testing.T) {
	site, r := Start(t)
	crawl(site, r, map[string]string{"/a": "walrus"})
	dir := filepath.Join(r.Options.CacheDir, "search")
	for name, damage := range map[string]func() error{
		"missing":         func() error { return os.RemoveAll(r.Options.CacheDir) },
		"a lost segment":  func() error { return os.Remove(segmentsOf(r)[0]) },
		"a short segment": func() error { return os.Truncate(segmentsOf(r)[0], 10) },
		"a bad manifest":  func() error { return os.WriteFile(filepath.Join(dir, "manifest"), []byte("not a manifest"), 0o600) },
		"a segment that looks untouched": func() error {
			path := segmentsOf(r)[0]
			info, err := os.Stat(path)
			r.Must(err)
			r.Must(os.WriteFile(path, bytes.Repeat([]byte{0xFF}, int(info.Size())), 0o600))
			return os.Chtimes(path, info.ModTime(), info.ModTime())
		},
		"another store's": func() error {
			other := (&Rig{Options: observers.Options{Settings: r.Options.Settings}}).Begin(t)
			crawl(testsite.New(t), other, map[string]string{"/other": "walrus"})
			wantFound(other, "walrus", "/other")
			return nil
		},
	} {
		wantFound(r, "walrus", "/a")
		t.Log(name)
		r.Must(damage())
		wantFound(r, "walrus", "/a")
	}
}

func TestVerifyChecksTheFiles(t *testing.T) {
	site, r := Start(t)
	wantDifferences := func(want ...string) {
		t.Helper()
		WantLines(t, site, r.Differences(), func(d page.Difference) string { return filepath.Base(d.URL) + ": " + d.Field }, want...)
	}
	crawl(site, r, map[string]string{"/edited": "walrus", "/gone": "seal", "/same": "otter"})
	wantFound(r, "walrus", "/edited")
	crawl(site, r, map[string]string{"/edited": "narwhal", "/new": "beluga", "/same": "otter"})
	r.Must(documents.CatchUp(r.Ctx, r.Index))
	r.Verify() // being behind is no difference

	// With their records gone from the log, the index takes itself for current.
	r.Update(func(tx *percolator.Tx) {
		for _, table := range []string{"documents log", "search relinked"} {
			for cell := range tx.Scan(percolator.Table(table)) {
				if strings.HasSuffix(cell.Column, "/same") {
					continue // it keeps the index's cursor known
				}
				tx.Delete(cell)
			}
		}
	})
	wantDifferences("edited: search entry", "new: search entry", "gone: search entry")

	path := segmentsOf(r)[0]
	info, err := os.Stat(path)
	r.Must(err)
	content, err := os.ReadFile(path)
	r.Must(err)
	content[0] ^= 1
	r.Must(os.WriteFile(path, content, 0o600))
	r.Must(os.Chtimes(path, info.ModTime(), info.ModTime()))
	wantDifferences("search: search index")

	r.Must(os.RemoveAll(filepath.Dir(path)))
	wantFound(r, "narwhal", "/edited")
}

func TestSearchesRunBesideEditsAndMerges(t *testing.T) {
	site, r := Start(t)
	const edits = 20
	pages := map[string]string{"/still": "walrus"}
	for i := range edits {
		pages[fmt.Sprint("/", i)] = "old"
	}
	crawl(site, r, pages)
	var searches sync.WaitGroup
	for i := range edits {
		path, word := fmt.Sprint("/", i), fmt.Sprint("new", i)
		site.Set(path, testsite.Page{Raw: word})
		searches.Go(func() { wantFound(r, "walrus", "/still") })
		r.Refresh(site.URL + path)
		wantFound(r, word, path)
	}
	searches.Wait()
	wantFound(r, "old", "")
	wantFound(r, "new3", "/3")
	if n := len(segmentsOf(r)); n >= edits {
		t.Errorf("there are %d segments", n)
	}
}

func TestForgettingLeavesNoText(t *testing.T) {
	site, r := Start(t)
	// The dictionary of a segment is compressed, but keys are stored as they are.
	const secret = "qwzxsecret"
	crawl(site, r, map[string]string{"/a": "walrus", "/b": "seal", "/" + secret: secret})
	traces := func() (found []string) {
		r.Must(filepath.WalkDir(r.Options.CacheDir, func(path string, _ fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(secret)) {
				found = append(found, "a file")
			}
			return err
		}))
		r.Update(func(tx *percolator.Tx) {
			for _, value := range tx.Scan(percolator.Table(documents.Stored.Table)) {
				if bytes.Contains(value, []byte(secret)) {
					found = append(found, "a cell")
				}
			}
		})
		return found
	}
	wantFound(r, secret, "/"+secret)
	crawl(site, r, map[string]string{"/a": "walrus", "/b": "seal"})
	Equal(t, "traces", traces(), []string{"a file", "a cell"})
	r.Wait(r.Index.ForgetOrphans(r.Ctx, ""))
	Equal(t, "traces", traces(), nil)
	wantFound(r, secret, "")
	wantFound(r, "walrus", "/a")
}
