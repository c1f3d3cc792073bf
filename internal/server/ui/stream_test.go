package ui_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"example.com/percolator/internal/server/ui"
)

// TestLargeAndRareAnswers puts the page before a stand-in for the API, whose answers would take long to bring about.
func TestLargeAndRareAnswers(t *testing.T) {
	var polls atomic.Int64
	var retried atomic.Bool
	hungUp := make(chan struct{})
	mux := http.NewServeMux()
	mux.Handle("/", ui.Handler())
	mux.HandleFunc("/v1/status", func(w http.ResponseWriter, _ *http.Request) {
		polls.Add(1)
		parked := `{"observer":"extract","row":"http://site.test/","error":"it broke"}`
		if retried.Load() {
			parked = ""
		}
		fmt.Fprintf(w, `{"pages":{},"depths":[],"sites":[],"jobs":[],"cursor":1000,"parked":[%s],
			"observers":[{"name":"extract","runs":%d,"backlog":1234567,"parked":1}]}`, parked, 1000*polls.Load())
	})
	mux.HandleFunc("/v1/pipeline", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"name":"extract","doc":"","observers":["extract"]}`)
	})
	mux.HandleFunc("/v1/reports", func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range []string{"broken", "changes", "orphans"} {
			fmt.Fprintf(w, `{"name":%q,"view":true}`+"\n", name)
		}
		fmt.Fprintln(w, `{"name":"failing","summary":"Fail","fields":["url"]}`)
		fmt.Fprintln(w, `{"name":"prices","summary":"List prices","fields":["url","list_price"],"csv":true}`)
	})
	mux.HandleFunc("/v1/prices", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"url":"http://site.test/tea","list_price":"<b>4.50</b>"}`)
	})
	mux.HandleFunc("POST /v1/retry", func(w http.ResponseWriter, _ *http.Request) {
		retried.Store(true)
		fmt.Fprint(w, `{"rows":1}`)
	})
	mux.HandleFunc("/v1/orphans", func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; ; i++ {
			if _, err := fmt.Fprintf(w, `{"url":"http://site.test/%d"}`+"\n", i); err != nil {
				close(hungUp)
				return
			}
		}
	})
	mux.HandleFunc("/v1/broken", func(w http.ResponseWriter, _ *http.Request) {
		referrer := `{"from":"http://site.test/","text":",{\"from\":"}`
		fmt.Fprintf(w, `{"url":"http://site.test/hub","kind":"page","referrers":[%s]}`+"\n", strings.Repeat(referrer+",", 1e6)+referrer)
		fmt.Fprintln(w, `{"url":"http://site.test/next","kind":"page","referrers":[]}`)
	})
	mux.HandleFunc("/v1/failing", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"url":"http://site.test/"}`)
		fmt.Fprintln(w, `{"error":{"code":"internal","message":"failed half way"}}`)
	})
	mux.HandleFunc("/v1/changes", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("since") {
			http.Error(w, `{"error":{"code":"expired"}}`, http.StatusGone)
			return
		}
		for cursor := 999; cursor <= 1000; cursor++ {
			fmt.Fprintf(w, `{"cursor":%d,"url":"http://site.test/%[1]d","kind":"added"}`+"\n", cursor)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	b := openTab(t)

	t.Log("backlog, rate and parked rows")
	b.do(chromedp.Navigate(server.URL))
	b.sees(".stage", "1,234,567 waiting")
	b.until(`/waiting[1-9][\d,.]* runs/.test(document.querySelector(".stage").textContent)`)
	b.sees("#parked", "it broke")
	b.press("#parked", "Retry all")
	b.sees("#notice", "1 parked row queued again")
	b.counts("#parked *", 0)

	t.Log("a list without end is cut off")
	b.visit("#/orphans")
	b.counts("tbody tr", 50)
	select {
	case <-hungUp:
	case <-time.After(patience):
		t.Fatal("the page did not hang up")
	}

	t.Log("a record with a million referrers is clipped")
	b.visit("#/broken")
	b.sees("summary", "over ")
	b.sees("tbody", "http://site.test/next")

	t.Log("a report with no view gets a tab and a plain table")
	b.press("nav", "Prices")
	b.sees("thead", "List price")
	b.sees("tbody", "http://site.test/tea<b>4.50</b>")
	b.counts("a[download]", 1)

	t.Log("a list that fails is not taken for whole")
	b.visit("#/failing")
	b.sees(".problem", "failed half way")

	t.Log("the feed ends where its retention does")
	b.visit("#/changes")
	b.sees("tbody tr:first-child", "/1000")
	b.sees(".foot", "2 in all")

	t.Log("a hidden tab does not poll")
	hide := func(hidden bool) {
		b.until(`Object.defineProperty(document, "hidden", {value: %t, configurable: true}).dispatchEvent(new Event("visibilitychange"))`, hidden)
	}
	hide(true)
	before := polls.Load()
	time.Sleep(2500 * time.Millisecond)
	if n := polls.Load() - before; n > 1 { // one may have been on its way
		t.Errorf("%d polls while hidden", n)
	}
	retried.Store(false)
	b.visit("#/")
	hide(false)
	b.sees("#parked", "it broke")
}
