package duplicates_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/duplicates"
	. "example.com/percolator/observers/internal/indextest"
)

func clusterLine(c duplicates.Cluster) string {
	if c.Canonical != c.Pages[0] {
		return "the canonical page is not first"
	}
	return string(c.Kind) + " " + strings.Join(c.Pages, " ")
}

func prose(seed uint64, n int) string {
	random := rand.New(rand.NewPCG(seed, 2))
	var b strings.Builder
	for range n {
		fmt.Fprintf(&b, "w%d ", random.IntN(10_000))
	}
	return b.String()
}

func TestDuplicatesComeAndGo(t *testing.T) {
	site, r := Start(t)
	article := prose(1, 400)
	site.Link("/", "/original", "/other", "/hub", "/restyled", "/empty1", "/empty2", "/1.png", "/2.png")
	site.Link("/hub", "/a", "/edited")
	site.Set("/original", testsite.Page{Text: article})
	site.Set("/a", testsite.Page{Text: article})
	site.Set("/edited", testsite.Page{Text: article + "with a short afterword"})
	site.Set("/other", testsite.Page{Text: prose(2, 400)})
	site.Set("/restyled", testsite.Page{Raw: "<div><b>" + prose(2, 400)})
	site.Set("/empty1", testsite.Page{Raw: "<script>one()</script>"})
	site.Set("/empty2", testsite.Page{Raw: "<script>two()</script>"})
	site.Set("/1.png", testsite.Page{Raw: "picture", Type: "image/png"})
	site.Set("/2.png", testsite.Page{Raw: "picture", Type: "image/png"})
	r.Ingest(site.URL + "/")
	WantLines(t, site, OfSite(r, duplicates.List, ""), clusterLine,
		"exact /original /a", "exact /1.png /2.png", "near /original /a /edited", "near /other /restyled")

	site.Link("/", "/a", "/original", "/other", "/restyled", "/1.png", "/2.png")
	site.Set("/restyled", testsite.Page{Text: prose(3, 400)})
	site.Delete("/2.png")
	r.Refresh()
	WantLines(t, site, OfSite(r, duplicates.List, ""), clusterLine, "exact /a /original")
}

func TestTemplateJoinsNoPages(t *testing.T) {
	t.Parallel()
	for name, lengths := range map[string]struct{ short, long int }{"short pages": {40, 0}, "few pages": {4, 0}, "mostly long pages": {12, 150}} {
		t.Run(name, func(t *testing.T) {
			site, r := Start(t)
			var paths []string
			add := func(path, text string) {
				site.Set(path, testsite.Page{Raw: "<div>" + prose(0, 400) + "</div><p>" + text + "</p><div>" + prose(1, 200) + "</div>"})
				paths = append(paths, path)
			}
			for i := range lengths.short {
				add(fmt.Sprint("/short", i), prose(uint64(100+i), 2+i%5*10))
			}
			for i := range lengths.long {
				add(fmt.Sprint("/long", i), prose(uint64(1000+i), 1500))
			}
			add("/article", prose(2, 300))
			add("/article-again", prose(2, 300)+"with an afterword")
			site.Link("/", paths...)
			r.Ingest(site.URL + "/")
			WantLines(t, site, OfSite(r, duplicates.List, ""), clusterLine, "near /article /article-again")
		})
	}
}

func TestManyNearCopiesAreOneCluster(t *testing.T) {
	site, r := Start(t)
	var paths []string
	for i := range 100 {
		text := prose(uint64(i), 300)
		if i < 40 {
			text = prose(0, 300) + fmt.Sprint("copy ", i)
		}
		paths = append(paths, fmt.Sprint("/", i))
		site.Set(paths[i], testsite.Page{Text: text})
	}
	site.Link("/", paths...)
	r.Ingest(site.URL + "/")
	WantLines(t, site, OfSite(r, duplicates.List, ""), clusterLine, "near "+strings.Join(paths[:40], " "))
}

func TestDuplicatesKeepToASite(t *testing.T) {
	site, r := Start(t)
	for _, dir := range []string{"/x/", "/y/"} {
		site.Link(dir, "copy1", "copy2")
		site.Set(dir+"copy*", testsite.Page{Text: "the same"})
	}
	r.IngestWith(observers.Settings{Scope: new(observers.ScopeDir)}, site.URL+"/x/", site.URL+"/y/")
	WantLines(t, site, OfSite(r, duplicates.List, site.URL+"/x/"), clusterLine, "exact /x/copy1 /x/copy2")
	r.WantDamageFound(duplicates.Feature.Tables, nil)
}
