package ui_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
)

const teas = 60 // more than a batch

// shop is a site with a deploy that changes a price and the footer, breaks one link and mends another.
type shop struct {
	*httptest.Server
	deployed atomic.Bool
}

func startShop(t *testing.T) *shop {
	s, mux := &shop{}, http.NewServeMux()
	either := func(before, after string) string {
		if s.deployed.Load() {
			return after
		}
		return before
	}
	write := func(w http.ResponseWriter, title, main string) {
		fmt.Fprintf(w, `<!doctype html><html lang="en"><title>%s</title><main><h1>%[1]s</h1>%s</main><footer>Open until %s</footer>`,
			html.EscapeString(title), main, either("five", "six"))
	}
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		links := `<a href="/kettle">Kettle</a> <a href="/cups">Cups</a> <a href="/pots">Pots</a> <a href="/busy">Busy</a>`
		for i := range teas {
			links += fmt.Sprintf(` <a href="/tea/%d">Tea</a>`, i)
		}
		write(w, "Shop", links)
	})
	mux.HandleFunc("/kettle", func(w http.ResponseWriter, _ *http.Request) {
		write(w, either("Kettle", markup), "<p>The copper kettle costs "+either("40", "45")+" pounds today.</p><pre>Model "+html.EscapeString(markup)+"</pre>"+
			either("", strings.Repeat("<p>It whistles.</p>", 20)))
	})
	mux.HandleFunc("/tea/{n}", func(w http.ResponseWriter, r *http.Request) {
		write(w, "Tea "+r.PathValue("n"), "<p>An oolong from garden "+r.PathValue("n")+".</p>")
	})
	mux.HandleFunc("/busy", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != either("/cups", "/pots") {
			http.NotFound(w, r)
			return
		}
		write(w, "Crockery", "<p>We sell "+either("cups", "pots")+".</p>")
	})
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

// runsJob posts to an operation of the API, and waits until the index has settled.
func (b *tab) runsJob(operation, body string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(
		`fetch("v1/%s", {method: "POST", body: %q}).then(() => fetch("v1/wait")).then(r => r.text()).then(() => {})`, operation, body), chromedp.EvalAwaitPromise))
}

// enters gives a menu or a date field a value, as choosing it would.
func (b *tab) enters(selector, value string) {
	b.t.Helper()
	b.until(`(e => (e.value = %[2]q, e.dispatchEvent(new Event("change")), e.value === %[2]q))(document.querySelector(%[1]q))`, selector, value)
}

// isSound checks that the view has loaded, has made no element of a page's text, and fits a phone.
func (b *tab) isSound() {
	b.t.Helper()
	b.counts("[aria-busy], main :is(.problem, img, b)", 0)
	b.do(chromedp.EmulateViewport(360, 740))
	b.until("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
	b.do(chromedp.EmulateViewport(1280, 900))
}

// TestScreens follows one deploy through the screens, which share a daemon and a browser.
func TestScreens(t *testing.T) {
	t.Setenv("TZ", "Asia/Kolkata") // for the browser, so that local time is not UTC
	d, s, b := startDaemon(t), startShop(t), openTab(t)
	b.do(chromedp.Navigate(d.login))
	b.runsJob("ingest", s.URL)
	b.press("nav", "Marks")
	b.types("[name=name]", "before-deploy\r")
	b.sees("tbody", "before-deploy")
	b.isSound()
	s.deployed.Store(true)
	b.runsJob("refresh", "")

	for _, screen := range []struct {
		name string
		test func(*tab, *shop)
	}{
		{"audit", auditScreen}, {"diffs", diffsScreen}, {"history", historyScreen},
		{"changes", changesScreen}, {"search", searchScreen}, {"broken", brokenScreen}, {"watches", watchesScreen},
		{"tabs", tabsOnAPhone}, {"budget", spentBudget},
	} {
		t.Run(screen.name, func(t *testing.T) { screen.test(&tab{t: t, ctx: b.ctx}, s) })
	}

	b.press("nav", "Marks")
	b.press("tbody", "Delete")
	b.press("dialog", "Delete")
	b.sees("main", "No marks yet")
	b.staysClean(d.url)

	// The browser logs each refused request, so these come last.
	t.Run("refusals", func(t *testing.T) { refusals(&tab{t: t, ctx: b.ctx}, s) })
}

func refusals(b *tab, s *shop) {
	b.visit("#/diffs?since=before-deploy")
	b.sees("main .problem", "there is no mark")
	b.sees("main .problem p", "Marks lists")
	b.until(`document.querySelector(".moment").value === "before-deploy"`)

	b.visit("#/markdown?url=" + url.QueryEscape(s.URL+"/busy"))
	b.counts("main .empty", 1)
	b.counts("main :is(.problem, .source, a[download])", 0)

	b.visit("#/watches")
	b.types("[name=url]", s.URL)
	b.types("[name=every]", "often")
	b.types("[name=webhook]", s.URL+"/nowhere\r")
	b.sees("#add-watch .problem", "duration")
	b.counts(".secret", 0)
	b.types("[name=every]", "1h\r")
	b.sees("#watches", "every 1h")
	b.counts("#add-watch .problem", 0)
	b.press("#watches", "Test")
	b.sees("#notice .problem", "404")
}

func auditScreen(b *tab, s *shop) {
	b.press("nav", "Audit")
	b.sees(".coverage", "Not checked: links to other sites")
	b.sees("#rules", "broken-link")
	b.isSound()
	b.press("#rules", "broken-link")
	b.sees("#findings", s.URL+"/cups")
	b.until(`!document.querySelector("#findings").textContent.includes("/pots")`)

	b.enters(".moment", "before-deploy")
	b.press("form", "Show")
	b.sees("#rules tr", "error11")
	b.sees("#findings tr:has([data-tone=new])", s.URL+"/cups")
	b.sees("#findings tr:has([data-tone=fixed])", s.URL+"/pots")
	b.counts("#findings tbody tr", 2)
	b.press("main", "All rules")
	b.sees("#findings thead", "Rule")
	b.isSound()
}

func diffsScreen(b *tab, s *shop) {
	b.press("nav", "Diffs")
	b.counts("tbody tr", 50)
	b.enters(".moment", "before-deploy")
	b.press("form", "Compare")
	b.sees(".diff del mark", "40")
	b.sees(".diff ins mark", "45")
	b.sees("dd ins", markup)
	b.sees("tr:has([data-tone=template]) ins", "Open until six")
	b.sees("tr:has([data-tone=removed])", s.URL+"/cups")
	b.counts("tbody tr", 4)
	b.isSound()
	b.until(`(e => (e.focus(), true))(document.querySelector(".difference summary"))`)
	b.do(chromedp.KeyEvent("\r"))
	b.until(`[...document.querySelectorAll(".diff ins")].filter(e => e.textContent === "It whistles.").length === 20`)

	b.t.Log("a date is in the browser's time zone, and survives the round trip")
	b.until("new Date().getTimezoneOffset() === -330")
	b.enters(".moment", " date")
	earlier, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`new Date(Date.now() - 2 * 864e5).toISOString().slice(0, 16)`))
	if err != nil {
		b.t.Fatal(err)
	}
	b.enters("[type=datetime-local]", earlier)
	b.press("form", "Compare")
	b.counts("tbody tr", 50)
	b.until(`location.hash.includes(encodeURIComponent(new Date(%[1]q).toISOString())) && document.querySelector("[type=datetime-local]").value === %[1]q`, earlier)
	b.isSound()
}

func historyScreen(b *tab, s *shop) {
	b.visit(pageRoute(s.URL + "/kettle"))
	b.press("main", "History")
	b.sees(".diff ins", "costs 45 pounds")
	b.counts("tbody tr", 2)
	b.isSound()
	b.until(`(e => (e.focus(), true))(document.querySelector("tbody tr:last-child a"))`)
	b.do(chromedp.KeyEvent("\r"))
	b.sees("main", "No earlier version")
	b.press("main", "The text of this version")
	b.sees(".source", "costs 40 pounds")

	b.press("main", "Markdown")
	b.sees(".source", "costs 45 pounds")
	b.sees(".source", markup)
	b.isSound()
	b.visit("#/history?since=before-deploy&url=" + url.QueryEscape(s.URL+"/cups"))
	b.sees(".diff del", "We sell cups")
}

func changesScreen(b *tab, s *shop) {
	b.press("nav", "Changes")
	b.enters("[name=kind]", "changed")
	b.enters("[name=what]", "template")
	b.press("form", "Filter")
	b.until(`location.hash.includes("what=template")`)
	b.counts("tbody tr", 50)
	b.enters("[name=what]", "main")
	b.press("form", "Filter")
	b.counts("tbody tr", 1)
	b.sees("tbody", s.URL+"/kettle")
	b.until(`document.querySelector("[name=what]").value === "main"`)
	b.fetchLink()
	b.until(`csv.trim().split("\n").length === 2`)
	b.isSound()
}

func tabsOnAPhone(b *tab, _ *shop) {
	b.do(chromedp.EmulateViewport(360, 740))
	defer b.do(chromedp.EmulateViewport(1280, 900))
	b.until(`new Set([...document.querySelectorAll("nav a")].map(a => a.offsetTop)).size === 1`)
	for _, route := range []string{"#/", "#/watches", "#/broken"} {
		b.visit(route)
		b.until(`(r => r.left >= 0 && r.right <= innerWidth)(document.querySelector("nav [aria-current]").getBoundingClientRect()) /* %s */`, route)
	}
}

func spentBudget(b *tab, s *shop) {
	b.runsJob("ingest?max_pages=10", s.URL)
	b.settles(0)
	b.visit("#/")
	b.sees(`#attention li:has([data-tone="budget spent"])`, "--max-pages")
	b.sees("#sites", "budget spent")
	b.sees("#concerns", "1 needs attention")
	b.isSound()
	b.runsJob("ingest?max_pages=0", s.URL)
	b.settles(0)
	b.counts(`#concerns *, main [data-tone="budget spent"]`, 0)
}

func searchScreen(b *tab, s *shop) {
	b.t.Log("the page says that it is working for as long as the answer is held up")
	b.press("nav", "Search")
	b.until(`(plain => window.fetch = async (url, options) => {
		if (url.includes("search/text")) await new Promise(go => window.release = () => (window.fetch = plain, go(), true));
		return plain(url, options);
	})(fetch)`)
	b.types("[name=text]", "oolong\r")
	b.sees(".patience", "The first search indexes every page")
	b.until("release()")
	b.counts("tbody tr", 50)
	b.counts(".patience *", 0)
	b.press("main", "Show more")
	b.sees(".foot", fmt.Sprint(teas, " in all"))

	b.types("[name=text]", `"copper kettle"`+"\r")
	b.sees("tbody mark", "copper")
	b.sees("tbody", markup+s.URL+"/kettle")
	b.counts("tbody tr", 1)
	b.isSound()
}

func brokenScreen(b *tab, s *shop) {
	b.press("nav", "Broken links")
	b.sees("tbody tr:has([data-tone=temporary])", s.URL+"/busy")
	b.sees("tbody tr:has(time)", s.URL+"/cups")
	b.sees(".coverage", "images, scripts and style sheets")
	b.isSound()
	b.enters("[name=lasting]", "true")
	b.press("form", "Filter")
	b.counts("tbody tr", 1)
	b.sees("tbody", s.URL+"/cups")
}

func watchesScreen(b *tab, s *shop) {
	var refusing atomic.Bool
	var signed atomic.Int32
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusing.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if r.Header.Get("Webhook-Signature") != "" {
			signed.Add(1)
		}
	}))
	defer hook.Close()

	b.press("nav", "Watches")
	b.sees("#watches", "No watches yet")
	b.types("[name=url]", s.URL)
	b.types("[name=webhook]", hook.URL+"/private-path\r")
	b.until(`document.activeElement.querySelector(".secret input").value.startsWith("whsec_")`)
	b.sees("#watches tbody", "nothing sent")
	b.press("#watches", "Test")
	b.sees("#notice", "The webhook answered 200")
	if n := signed.Load(); n != 1 {
		b.t.Errorf("the webhook got %d signed messages, want 1", n)
	}

	b.t.Log("a delivery that fails shows without a reload")
	refusing.Store(true)
	s.deployed.Store(false)
	b.runsJob("refresh", "")
	b.sees("#watches td:has([data-tone=failing])", "503")
	b.isSound()

	b.t.Log("the secret is shown once")
	b.visit("#/marks")
	b.press("nav", "Watches")
	b.sees("#watches", hook.URL)
	b.until(`!/whsec_|private-path/.test(document.body.innerHTML)`)
	b.press("#watches", "Delete")
	b.press("dialog", "Delete")
	b.sees("#watches", "No watches yet")
}
