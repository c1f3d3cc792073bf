package duplicates_test

import (
	"fmt"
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

func TestDuplicatesComeAndGo(t *testing.T) {
	site, r := Start(t)
	article := testsite.Prose(1, 400)
	site.Link("/", "/original", "/other", "/hub", "/restyled", "/empty1", "/empty2", "/1.png", "/2.png")
	site.Link("/hub", "/a", "/edited")
	site.Set("/original", testsite.Page{Text: article})
	site.Set("/a", testsite.Page{Text: article})
	site.Set("/edited", testsite.Page{Text: article + "with a short afterword"})
	site.Set("/other", testsite.Page{Text: testsite.Prose(2, 400)})
	site.Set("/restyled", testsite.Page{Raw: "<div><b>" + testsite.Prose(2, 400)})
	site.Set("/empty1", testsite.Page{Raw: "<script>one()</script>"})
	site.Set("/empty2", testsite.Page{Raw: "<script>two()</script>"})
	site.Set("/1.png", testsite.Page{Raw: "picture", Type: "image/png"})
	site.Set("/2.png", testsite.Page{Raw: "picture", Type: "image/png"})
	r.Ingest(site.URL + "/")
	WantLines(t, site, OfSite(r, duplicates.List, ""), clusterLine,
		"exact /original /a", "exact /1.png /2.png", "near /original /a /edited", "near /other /restyled")

	site.Link("/", "/a", "/original", "/other", "/restyled", "/1.png", "/2.png")
	site.Set("/restyled", testsite.Page{Text: testsite.Prose(3, 400)})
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
				site.Set(path, testsite.Page{Raw: "<div>" + testsite.Prose(0, 400) + "</div><p>" + text + "</p><div>" + testsite.Prose(1, 200) + "</div>"})
				paths = append(paths, path)
			}
			for i := range lengths.short {
				add(fmt.Sprint("/short", i), testsite.Prose(uint64(100+i), 2+i%5*10))
			}
			for i := range lengths.long {
				add(fmt.Sprint("/long", i), testsite.Prose(uint64(1000+i), 1500))
			}
			add("/article", testsite.Prose(2, 300))
			add("/article-again", testsite.Prose(2, 300)+"with an afterword")
			site.Link("/", paths...)
			r.Ingest(site.URL + "/")
			WantLines(t, site, OfSite(r, duplicates.List, ""), clusterLine, "near /article /article-again")
		})
	}
}

func TestNearCopiesAreOneClusterWhateverTheirShare(t *testing.T) {
	t.Parallel()
	for _, pages := range []struct{ copies, others int }{{40, 60}, {250, 50}, {20, 0}} {
		t.Run(fmt.Sprint(pages), func(t *testing.T) {
			site, r := Start(t)
			var paths []string
			for i := range pages.copies + pages.others {
				text := testsite.Prose(uint64(i), 100+i%7*100)
				if i < pages.copies {
					text = testsite.Prose(0, 300) + fmt.Sprint("copy ", i)
				}
				paths = append(paths, fmt.Sprint("/", i))
				site.Set(paths[i], testsite.Page{Raw: "<div>" + testsite.Prose(9999, 40) + "</div>" + text})
			}
			site.Link("/", paths...)
			r.Ingest(site.URL + "/")
			WantLines(t, site, OfSite(r, duplicates.List, ""), clusterLine, "near "+strings.Join(paths[:pages.copies], " "))
		})
	}
}

func TestDeclaredCanonicalHeadsItsCluster(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a", "/b", "/the/original")
	site.Set("/*", testsite.Page{Raw: `<link rel=canonical href=/the/original><p>the same`})
	r.Ingest(site.URL + "/")
	WantLines(t, site, OfSite(r, duplicates.List, ""), clusterLine, "exact /the/original /a /b")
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
