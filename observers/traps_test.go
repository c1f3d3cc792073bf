package observers_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
)

// dynamic is a page that a function makes up for each request.
func dynamic(make func(r *http.Request) testsite.Page) testsite.Page {
	return testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, make(r).Body())
	}}
}

func requestsOf(site *testsite.Site) (n int) {
	for _, times := range site.TakeTraffic().Requests {
		n += times
	}
	return n
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// facets offers ten filters, in any order, and says which are chosen.
func facets(link func(target string, facet int) string) testsite.Page {
	return dynamic(func(r *http.Request) testsite.Page {
		p := testsite.Page{Text: "Products for " + r.URL.RequestURI()}
		for facet := range 10 {
			if !strings.Contains(r.URL.RequestURI(), fmt.Sprintf("%cfacet", 'a'+facet)) {
				p.Links = append(p.Links, link(r.URL.RequestURI(), facet))
			}
		}
		return p
	})
}

func TestTrapsEndWithinTheirBudget(t *testing.T) {
	t.Parallel()
	for name, trap := range map[string]struct {
		entrance, family string
		page             testsite.Page
	}{
		"facets in the query": {"/shop?all=1", "/*?", facets(func(target string, n int) string { return fmt.Sprintf("%s&%cfacet=on", target, 'a'+n) })},
		"facets in the path":  {"/shop/", "/shop/*", facets(func(target string, n int) string { return fmt.Sprintf("%s%cfacet/", target, 'a'+n) })},
		"calendar": {"/cal/24300/1", "/cal/*", dynamic(func(r *http.Request) testsite.Page {
			month, day := number(strings.Split(r.URL.Path, "/")[2]), number(strings.Split(r.URL.Path, "/")[3])
			date := time.Date(0, time.Month(month), day, 0, 0, 0, 0, time.UTC)
			p := testsite.Page{Text: date.Format("Monday, January 2, 2006") + ": no events", Links: []string{fmt.Sprintf("/cal/%d/1", month+1), fmt.Sprintf("/cal/%d/1", month-1)}}
			for day := 1; day <= 28; day++ {
				p.Links = append(p.Links, fmt.Sprintf("/cal/%d/%d", month, day))
			}
			return p
		})},
		"pager that repeats its query": {"/list?p=1", "?p=*", dynamic(func(r *http.Request) testsite.Page {
			n := len(r.URL.Query()["p"])
			return testsite.Page{Text: "Nothing found", Links: []string{fmt.Sprint(r.URL, "&p=", 2*n), fmt.Sprint(r.URL, "&p=", 2*n+1)}}
		})},
		"endless chain": {"/more/1", "/more/*", dynamic(func(r *http.Request) testsite.Page {
			return testsite.Page{Text: "That is all", Links: []string{fmt.Sprint("/more/", number(r.URL.Path[len("/more/"):])+1)}}
		})},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := Start(t)
			site.Set("/", testsite.Page{Text: "Welcome", Links: []string{trap.entrance, "/about"}})
			site.Set("/about", testsite.Page{Text: "Who we are"})
			site.Set("/*", trap.page)
			site.Set(testsite.RobotsPath, testsite.Page{Status: 404})
			outcome := r.Ingest(site.URL + "/")
			requests := requestsOf(site)
			t.Log("requests:", requests)
			if requests > 2000 || len(outcome.Sites) != 1 || outcome.Sites[0].Health != observers.BudgetSpent {
				t.Fatalf("%d requests, and %s", requests, AsJSON(outcome.Sites))
			}
			if cause := outcome.Sites[0].Cause; !strings.Contains(cause, trap.family) || !strings.Contains(cause, "--no-trap-budget") {
				t.Fatal(cause)
			}
			r.WantState(site.URL+"/about", page.OK, "")
			r.News()
			r.Restart()
			r.Refresh()
			r.WantNews(site)
		})
	}
}

func TestSessionIDsEndWithEachRealPageIndexed(t *testing.T) {
	t.Parallel()
	const pages = 60
	for _, form := range []string{";jsessionid=%s", "?sid=%s", "?visitor=%s"} {
		t.Run(form, func(t *testing.T) {
			site, r := Start(t)
			site.Set("/*", dynamic(func(r *http.Request) testsite.Page {
				path, _, _ := strings.Cut(r.URL.Path, ";")
				n := number(path[1:])
				p := testsite.Page{Text: testsite.Prose(uint64(n), 40)}
				for _, to := range []int{1, n / 2, min(2*n, pages), min(2*n+1, pages)} {
					p.Links = append(p.Links, fmt.Sprintf("/%d"+form, max(to, 1), rand.Text()))
				}
				return p
			}))
			site.Set(testsite.RobotsPath, testsite.Page{Status: 404})
			for _, crawl := range []func(...string) observers.Outcome{r.Ingest, r.Ingest} {
				crawl(site.URL + "/")
				requests, found := requestsOf(site), map[string]bool{}
				for _, p := range r.Pages("") {
					if path := strings.TrimPrefix(p.URL, site.URL); p.State == page.OK {
						found[path[:strings.IndexAny(path+"?", ";?")]] = true
					}
				}
				t.Log("requests:", requests)
				if len(found) != pages+1 || requests > 3000 {
					t.Fatalf("%d real pages in %d requests", len(found), requests)
				}
			}
		})
	}
}

func TestRealPagesHaveNoBudget(t *testing.T) {
	t.Parallel()
	const items, perList = 600, 2
	own := func(n int) string { return testsite.Prose(uint64(n), 30) }
	same := func(int) string { return own(0) }
	list := func(head string, perList int) func(n int) testsite.Page {
		return func(n int) testsite.Page {
			p := testsite.Page{}
			for i := range perList {
				p.Links = append(p.Links, fmt.Sprint("/item?id=", n*perList+i))
			}
			if (n+1)*perList < items {
				p.Links = append(p.Links, fmt.Sprint("/list?page=", n+1))
			}
			return testsite.Page{Raw: head + p.Body()}
		}
	}
	for name, c := range map[string]struct {
		list func(n int) testsite.Page
		text func(n int) string
	}{
		"behind noindex lists":  {list(`<meta name=robots content=noindex>`, perList), own},
		"similar, behind lists": {list("<h1>Products</h1>", 50), same},
		"similar, on one page":  {list("", items), same},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := Start(t)
			site.Set("/list*", dynamic(func(r *http.Request) testsite.Page { return c.list(number(r.URL.Query().Get("page"))) }))
			site.Set("/item*", dynamic(func(r *http.Request) testsite.Page {
				return testsite.Page{Text: c.text(number(r.URL.Query().Get("id")))}
			}))
			outcome := r.Ingest(site.URL + "/list?page=0")
			Equal(t, "skipped", outcome.Pages[page.Skipped], 0)
			r.WantState(fmt.Sprint(site.URL, "/item?id=", items-1), page.OK, "")
		})
	}
}

func TestTrapBudgetCanBeLifted(t *testing.T) {
	site, r := Start(t)
	const pages = 300
	for n := range pages {
		site.Set(fmt.Sprint("/", n), testsite.Page{Raw: fmt.Sprintf(`<p>The same<a href="/%d">next</a>`, min(n+1, pages-1))})
	}
	Equal(t, "skipped", r.Ingest(site.URL + "/0").Pages[page.Skipped], 1)
	r.WantDamageFound([]string{"families", "traps"}, nil)
	outcome := r.IngestWith(observers.Settings{NoTrapBudget: new(true)}, site.URL+"/0")
	Equal(t, "pages", outcome.Pages[page.OK], pages)
	Equal(t, "troubled sites", len(outcome.Sites), 0)
}

func TestMadeUpLinksLevelOff(t *testing.T) {
	t.Parallel()
	for _, parameter := range []string{"csrf", "once"} {
		t.Run(parameter, func(t *testing.T) {
			site, r := Start(t)
			site.Set("/login*", testsite.Page{Text: "Log in", Links: []string{"/"}})
			site.Set("/*", dynamic(func(r *http.Request) testsite.Page {
				n := number(r.URL.Path[1:])
				p := testsite.Page{Text: testsite.Prose(uint64(n), 20), Links: []string{fmt.Sprint("/", min(n+1, 30))}}
				return testsite.Page{Raw: fmt.Sprintf(`%s<a href="/login?%s=%s">Log in</a>`, p.Body(), parameter, rand.Text()+"1")}
			}))
			site.Set(testsite.RobotsPath, testsite.Page{Status: 404})
			r.Ingest(site.URL + "/")
			for range 4 {
				r.Refresh()
			}
			before := r.Status()
			after := r.Refresh()
			Equal(t, "pages", after.Pages, before.Pages)
			for _, change := range r.News()[before.Cursor:] {
				if strings.Contains(change.URL, "login") {
					t.Errorf("%+v", change)
				}
			}
		})
	}
}
