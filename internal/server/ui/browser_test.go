package ui_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
)

const (
	markup = `<img src=x onerror=alert(1)><b>bold</b>`
	leaves = 120 // more than two batches
)

// site has a home page, a page whose title holds markup, twins, and leaves that all link to one missing page.
type site struct {
	*httptest.Server
	edited atomic.Bool // the second twin is no longer linked
}

func startSite(t *testing.T) *site {
	s, mux := &site{}, http.NewServeMux()
	page := func(pattern string, body func(*http.Request) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "<!doctype html>", body(r)) })
	}
	page("/{$}", func(*http.Request) string {
		links := `<title>Home</title><a href="/marked">` + html.EscapeString(markup) + `</a><a href="/twin/1">one</a>`
		if !s.edited.Load() {
			links += `<a href="/twin/2">two</a>`
		}
		for i := range leaves {
			links += fmt.Sprintf(`<a href="/leaf/%03d">leaf</a>`, i)
		}
		return links + `<a href="/private">private</a>`
	})
	page("/marked", func(*http.Request) string {
		return "<title>" + html.EscapeString(markup) + `</title><a href="https://elsewhere.invalid/` + strings.Repeat("long", 60) + `">away</a>`
	})
	page("/twin/", func(*http.Request) string { return "<title>Twin</title>The same." })
	page("/leaf/", func(r *http.Request) string {
		return html.EscapeString(r.URL.Path) + `<a href="/missing">gone</a>`
	})
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

func pageRoute(key string) string { return "#/page?url=" + url.QueryEscape(key) }

// crawl logs in and adds the site through the form, leaving out /private.
func crawl(b *tab, d *daemon, s *site) {
	b.t.Helper()
	b.do(chromedp.Navigate(d.login))
	b.sees("#sites", "No sites yet")
	b.press("#add-seed", "Options")
	b.types("[name=exclude]", "private")
	b.types("[name=url]", s.URL+"\r")
	b.sees("#jobs", "took")
	b.sees("#figures", fmt.Sprint("Pages ok", leaves+4))
	b.sees("#activity", "idle")
}

func TestCrawlAndRead(t *testing.T) {
	d, s := startDaemon(t), startSite(t)
	b := openTab(t)
	crawl(b, d, s)
	b.sees("#states li", "skipped1")
	b.sees("#depths li", "depth 01")

	t.Log("the picture has every stage and every edge, and they account for every observer")
	b.do(chromedp.Evaluate[chromedp.Void](`fetch("v1/status").then(r => r.json()).then(s => window.names = s.observers.map(o => o.name).filter(n => n[0] != "_"))`))
	b.do(chromedp.Evaluate[chromedp.Void](`fetch("v1/pipeline").then(r => r.text()).then(t => window.stages = t.trim().split("\n").map(l => JSON.parse(l)))`))
	b.until(`names.every(name => [...document.querySelectorAll(".stage title")].some(e => e.textContent.split("Observers: ")[1]?.includes(name)))`)
	b.until(`stages.every(s => [...document.querySelectorAll(".pipeline.when-wide .name")].some(e => e.textContent === s.name))`)
	b.until(`document.querySelectorAll(".pipeline.when-wide .link").length === stages.flatMap(s => s.after ?? []).length`)

	t.Log("search, a batch at a time")
	b.press("nav", "Pages")
	b.types("[name=q]", "leaf\r")
	b.until(`location.hash.includes("leaf") && !document.querySelector("[aria-busy]")`)
	b.counts("tbody tr", 50)
	b.press("main", "Show more")
	b.counts("tbody tr", 100)
	b.until("document.activeElement.textContent === %q", s.URL+"/leaf/050")
	b.press("main", "Show more")
	b.sees(".foot", fmt.Sprint(leaves, " in all"))

	t.Log("markup in a title or a link stays text")
	b.types("[name=q]", "marked\r")
	b.sees("tbody", markup)
	b.counts("main :is(img, b)", 0)
	b.press("tbody", s.URL+"/marked")
	b.sees("#title", markup)
	b.sees("tbody", markup)
	b.counts("#path li", 2)
	b.counts(".neighbours.when-wide a", 2)
	b.counts("main :is(img, b)", 0)
	b.until(`/^[0-9a-f]{64}$/.test(document.querySelector("dd code").textContent)`)

	t.Log("a broken link, its referrers and its CSV")
	b.press("nav", "Broken links")
	b.sees("tbody", s.URL+"/leaf/000")
	b.press("tbody", fmt.Sprint(leaves-5, " more"))
	b.counts(".several li", leaves)
	b.fetchLink()
	b.until(`csv.startsWith("url,kind") && csv.trim().split("\n").length === %d`, leaves+1)
	b.press("tbody", s.URL+"/missing")
	b.sees("dl", "404")
	b.sees(".neighbours", fmt.Sprintf("and %d more", leaves-8))
	b.counts("tbody tr", 50)
	b.press("main", "Show more")
	b.counts("tbody tr", 100)

	t.Log("no view is wider than a narrow screen")
	b.do(chromedp.EmulateViewport(360, 740))
	tabs, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](`[...document.querySelectorAll("nav a")].map(a => a.hash)`))
	if err != nil || !slices.Contains(tabs, "#/orphans") {
		t.Fatal(tabs, err)
	}
	for _, route := range append(tabs, "#/pages?state=external", pageRoute(s.URL+"/marked")) {
		b.visit(route)
		b.counts(".problem", 0)
		b.until("document.documentElement.scrollWidth <= document.documentElement.clientWidth /* %s */", route)
		b.until(`[...document.querySelectorAll("td")].every(e => e.scrollWidth <= e.clientWidth + 1) /* %s */`, route)
	}

	t.Log("a refresh finds an orphan, and the feed has it first")
	s.edited.Store(true)
	b.press("nav", "Seeds")
	b.press("tbody", "Refresh site")
	b.press("nav", "Overview")
	b.jobsEnded(2)
	b.press("nav", "Orphans")
	b.sees("tbody", s.URL+"/twin/2")
	b.press("nav", "Changes")
	b.sees("tbody tr:nth-child(-n+2)", s.URL+"/twin/2removed")
	const added, brokenChangedAndRemoved = leaves + 4, 3
	for _, rows := range []int{100, added + brokenChangedAndRemoved} {
		b.press("main", "Show more")
		b.counts("tbody tr", rows)
	}
	b.counts(".more", 0)

	t.Log("a page shows what its own refresh found")
	b.visit(pageRoute(s.URL + "/"))
	b.sees("h2", fmt.Sprintf("Outlinks (%d)", leaves+3))
	s.edited.Store(false)
	b.press("main", "Refresh")
	b.sees("h2", fmt.Sprintf("Outlinks (%d)", leaves+4))

	t.Log("forgetting asks first")
	b.press("nav", "Seeds")
	b.press("tbody", "Forget")
	b.press("dialog", "Cancel")
	b.counts("dialog", 0)
	b.press("tbody", "Forget")
	b.press("dialog", "Forget")
	b.sees("main", "No seeds yet")
	b.press("nav", "Overview")
	b.jobsEnded(4)
	b.press("nav", "Orphans")
	b.press("main", "Delete all")
	b.press("dialog", "Delete all")
	b.sees("main", "No orphans")

	b.staysClean(d.url)
}

func TestFailures(t *testing.T) {
	d := startDaemon(t)
	b := openTab(t)
	b.do(chromedp.Navigate(d.url))
	b.sees("#connection", "You are not logged in")

	b.do(chromedp.Navigate(d.login))
	b.sees("#activity", "idle")
	b.do(chromedp.KeyEvent("\t"))
	b.until(`document.activeElement.id === "skip"`)
	b.do(chromedp.KeyEvent("\r"))
	b.until(`document.activeElement.id === "view" && location.hash === ""`)

	b.types("[name=url]", "ftp://127.0.0.1/\r")
	b.sees("#add-seed .problem", "no usable seed")
	nothing := httptest.NewServer(http.NotFoundHandler())
	defer nothing.Close()
	b.types("[name=url]", nothing.URL+"\r")
	b.sees("#attention", "404")
	b.visit(pageRoute(nothing.URL + "/unknown"))
	b.sees("main", "The index has no page at this URL")
	b.visit(pageRoute("javascript:alert(1)"))
	b.counts("main .problem", 1)
	b.counts("main a", 0)
	b.visit("#/constructor")
	b.sees("h1", "No such view")

	d.stop()
	b.visit("#/broken")
	b.sees("#connection", "The daemon does not answer")
	b.sees("main .problem", "Try again")
	d.start(t)
	b.sees("tbody", nothing.URL)
	b.counts(".problem", 0)

	if len(b.recorded(&b.logged)) == 0 {
		t.Error("the refused requests are not in the console, so an empty console shows nothing")
	}
}
