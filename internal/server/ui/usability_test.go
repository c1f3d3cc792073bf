package ui_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// fetchLink puts what a download link leads to in the variable csv.
func (b *tab) fetchLink() {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](`window.csv = null, fetch(document.querySelector("a[download]").href).then(r => r.text()).then(text => window.csv = text)`))
}

func TestListsKeepTheirPlaceAndSayWhenStale(t *testing.T) {
	d, s := startDaemon(t), startSite(t)
	b := openTab(t)
	crawl(b, d, s)

	t.Log("Back returns to the same rows and the same place")
	b.visit("#/pages?q=leaf")
	b.press("main", "Show more")
	b.counts("tbody tr", 100)
	b.press("tbody", s.URL+"/leaf/090")
	b.until("document.title === %q", s.URL+"/leaf/090 · Page · Percolator")
	b.until(`document.querySelector("a[download]").download === "090.html"`)
	b.until(`history.back() ?? true`)
	b.counts("tbody tr", 100)
	b.until(`(r => scrollY > 0 && r.top >= 0 && r.bottom <= innerHeight + 1)(document.querySelector("tbody tr:nth-child(91) a").getBoundingClientRect())`)

	t.Log("the CSV has the rows of the search, shown or not")
	b.fetchLink()
	b.until(`csv.trim().split("\n").length === %d`, leaves+1)

	t.Log("a list says when the index has moved on")
	b.visit("#/orphans")
	b.sees("main", "No orphans")
	b.counts(".stale *", 0)
	s.edited.Store(true)
	b.do(chromedp.Evaluate[chromedp.Void](`fetch("v1/refresh", {method: "POST"}).then(() => fetch("v1/wait")).then(() => {})`, chromedp.EvalAwaitPromise))
	b.press(".stale", "Read it again")
	b.sees("tbody", s.URL+"/twin/2")

	t.Log("an orphan shows what it was")
	b.sees("tbody .aside", "Twin")
	b.press("tbody", "Text")
	b.sees(".stored", "The same.")

	t.Log("the site filter is a list of sites")
	b.sees("select[name=site] option:nth-child(2)", s.URL)
	b.until(`(menu => (menu.selectedIndex = 1, menu.form.requestSubmit(), true))(document.querySelector("select"))`)
	b.until(`location.hash.includes("site=") && document.querySelector("select").selectedIndex === 1`)
	b.sees("tbody", s.URL+"/twin/2")

	t.Log("deleting the orphans that are shown leaves those of another site")
	other := startSite(t)
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`(async url => {
		for (const [operation, body] of [["ingest", url], ["forget", JSON.stringify({urls: [url]})]]) {
			await fetch("v1/" + operation, {method: "POST", body});
			await fetch("v1/wait");
		}
	})(%q)`, other.URL+"/twin/9"), chromedp.EvalAwaitPromise))
	b.press("main", "Delete all")
	b.sees("dialog", "of 1 orphan of the site of "+s.URL)
	b.press("dialog", "Delete all")
	b.sees("main", "No orphans")
	b.visit("#/orphans")
	b.sees("tbody", other.URL+"/twin/9")
	b.staysClean(d.url)
}

func TestWhatPeopleType(t *testing.T) {
	d, s := startDaemon(t), startSite(t)
	b := openTab(t)
	b.do(chromedp.Navigate(d.url + "/login?token=wrong"))
	b.sees("#connection", "That login link is wrong")
	b.do(chromedp.Navigate(d.login))
	b.sees("#activity", "idle")

	t.Log("pasted URLs are so many seeds, and a password is not repeated")
	b.visit("#/seeds")
	b.types("[name=url]", strings.Replace(s.URL, "://", "://me:secret@", 1)+"/twin/caf%C3%A9, "+s.URL+"/twin/a b%E2%80%AE\r")
	b.sees("#notice", "Added 2 seeds")
	b.sees("tbody", s.URL+"/twin/café")
	b.sees("tbody", s.URL+"/twin/a%20b%E2%80%AE")
	b.until(`!document.body.textContent.includes("secret")`)

	t.Log("search takes accents, fragments and either case")
	b.visit("#/")
	b.sees("#jobs", "took")
	for _, typed := range []string{"café", "TWIN/Caf", s.URL + "/twin/café#menu"} {
		b.visit("#/pages?q=" + url.QueryEscape(typed))
		b.counts("tbody tr", 1)
		b.sees("tbody", "/twin/café")
	}

	t.Log("a hint is for the page, not for the command line")
	b.visit(pageRoute(s.URL + "/unknown"))
	b.sees("main", "Pages lists")
}
