package ui_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"golang.org/x/net/dns/dnsmessage"

	"example.com/percolator/config"
)

// knowNoHosts replaces the resolver, for a test, with one in memory that denies every name.
func knowNoHosts(t *testing.T) {
	t.Setenv("NO_PROXY", "*") // a proxy would resolve the names itself
	system := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = system })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			// On a stream, two bytes of length come before a message.
			packet := make([]byte, 2048)
			n, err := server.Read(packet)
			var m dnsmessage.Message
			if err != nil || m.Unpack(packet[2:n]) != nil {
				return
			}
			m.Response, m.RecursionAvailable, m.RCode = true, true, dnsmessage.RCodeNameError
			answer, _ := m.Pack()
			_, _ = server.Write(append([]byte{byte(len(answer) >> 8), byte(len(answer))}, answer...))
		}()
		return client, nil
	}}
}

// tlsSite is a site whose parts a test can break.
type tlsSite struct {
	*httptest.Server
	down, emptied, logoMended, teaGone atomic.Bool
	slow                               chan struct{} // /slow answers once it is closed
}

func startTLSSite(t *testing.T) *tlsSite {
	s := &tlsSite{slow: make(chan struct{})}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func (s *tlsSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	switch path := r.URL.Path; {
	case path == "/robots.txt", path == "/logo.png" && !s.logoMended.Load(), path == "/tea" && s.teaGone.Load():
		http.NotFound(w, r)
	case s.down.Load():
		w.WriteHeader(http.StatusInternalServerError)
	case path == "/" && !s.emptied.Load():
		fmt.Fprint(w, `<title>Shop</title><img src="/logo.png"><a href="/tea">tea</a><a href="/private">private</a><a href="/slow">slow</a>`)
		for i := range 60 {
			fmt.Fprintf(w, `<a href="/item/%c%c">item</a>`, 'a'+i/26, 'a'+i%26)
		}
	case path == "/slow":
		select {
		case <-s.slow:
			fmt.Fprint(w, "At last.")
		case <-r.Context().Done():
		}
	default:
		fmt.Fprintf(w, "<title>Goods</title>All about %s.", url.PathEscape(path))
	}
}

// trust has a daemon trust the site's certificate, and ask only once.
func (s *tlsSite) trust(t *testing.T) func(*config.Config) {
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return func(c *config.Config) { c.Fetch.CAFile, c.Fetch.Tries = file, 1 }
}

func (b *tab) chooses(selector, value string) {
	b.t.Helper()
	b.until("document.querySelector(%q).value = %q", selector, value)
}

// settles waits until the daemon has no work, and has the page ask for the status at once.
func (b *tab) settles(jobs int) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`(async () => {
		while ((await (await fetch("v1/status")).json()).jobs.length < %d) await new Promise(r => setTimeout(r, 20));
		await fetch("v1/wait");
		await (await import("./status.js")).poll();
	})()`, jobs), chromedp.EvalAwaitPromise))
}

func TestPageTellsHowSitesStand(t *testing.T) {
	knowNoHosts(t)
	s := startTLSSite(t)
	d := startDaemon(t, s.trust(t))
	b := openTab(t)
	home, jobs := s.URL+"/", 0
	settle := func() {
		t.Helper()
		jobs++
		b.settles(jobs)
	}
	refresh := func() {
		t.Helper()
		b.visit("#/")
		b.press("#sites", "Refresh")
		settle()
	}

	t.Log("a crawl shows its site and progress, and can be stopped and resumed")
	b.do(chromedp.Navigate(d.login))
	b.press("#add-seed", "Options")
	b.types("[name=exclude]", "private")
	b.chooses("[name=check_assets]", "true")
	b.types("[name=url]", home+"\r")
	b.sees("#jobs tr", home+"62 fetched, 1 pending")
	b.press("#sites", "Stop")
	b.sees("#sites", "stopped")
	close(s.slow)
	jobs++
	settle()
	b.press("#attention", "Resume")
	settle()
	b.sees("#figures", "Pages ok63")
	b.counts("#jobs [data-tone=ok]", 1)
	b.sees("#attention", "Nothing.")

	t.Log("a page's refresh rechecks its broken image, and an excluded page has none")
	b.visit("#/broken")
	b.sees("tbody", "/logo.png")
	s.logoMended.Store(true)
	b.visit(pageRoute(home))
	b.press("main", "Refresh")
	settle()
	b.visit("#/broken")
	b.sees("main", "No broken links")
	b.visit(pageRoute(home + "private"))
	b.sees("dl", "skipped")
	b.counts("main .actions button", 0)

	t.Log("a failure shows in every view, for as long as it lasts")
	s.down.Store(true)
	refresh()
	b.sees("#attention", "500")
	b.sees("#jobs tbody tr:first-child", "500")
	b.counts("main .badge[data-tone=ok]", 0)
	b.visit("#/seeds")
	b.sees("tbody", "failing")
	b.visit(pageRoute(home))
	b.sees("#concerns", "1 needs attention")
	b.sees("dl", "stale")
	b.sees("main .actions", "Refresh")
	b.counts("main .badge[data-tone=ok]", 0)
	s.down.Store(false)
	refresh()
	b.counts("#concerns *", 0)

	t.Log("the feed's filters find one record among many")
	s.teaGone.Store(true)
	refresh()
	b.visit("#/changes")
	b.counts("tbody tr", 50)
	b.chooses("[name=kind]", "broken")
	b.types("[name=after]", "1h\r")
	b.counts("tbody tr", 1)
	b.sees("tbody", home+"tea")
	b.fetchLink()
	b.until(`csv.trim().split("\n").length === 2`)
	b.visit("#/changes?after=0s")
	b.sees("main", "No change matches")

	t.Log("settings are shown, and can be cleared")
	b.visit("#/site?url=" + url.QueryEscape(home))
	b.until(`document.querySelector("[name=exclude]").value === "private"`)
	b.types("[name=exclude]", "\b")
	b.press("#settings", "Save and refresh")
	b.sees("dialog", "changes from private to none")
	b.press("dialog", "Save")
	settle()
	b.visit(pageRoute(home + "private"))
	b.sees("#title", "Goods")

	t.Log("a seed says what it would change, and can be called off")
	b.visit("#/seeds")
	b.press("#add-seed", "Options")
	b.types("[name=max_depth]", "0")
	b.types("[name=url]", home+"item/aa\r")
	b.sees("dialog", "Maximum depth changes from none to 0 for all of "+home)
	b.press("dialog", "Cancel")
	b.counts("dialog, [aria-disabled]", 0)
	b.chooses("[name=scope]", "dir")
	b.press("#add-seed", "Add seed")
	b.sees("dialog", "a new site, "+home+"item/, which overlaps "+home)
	b.press("dialog", "Cancel")

	t.Log("a site that loses its pages is held until that is accepted")
	s.emptied.Store(true)
	refresh()
	b.sees("#attention", "held")
	b.press("#attention", "Accept")
	b.press("dialog", "Accept")
	settle()
	b.sees("#figures", "Pages ok1")
	b.counts("#concerns *", 0)

	t.Log("an unknown host and a wrong certificate are named")
	misnamed := strings.Replace(home, "127.0.0.1", "localhost", 1)
	b.types("[name=url]", "https://xn--bcher-kva.test/ "+misnamed+"\r")
	settle()
	b.sees("#concerns", "2 need attention")
	b.sees("#sites", "https://xn--bcher-kva.test/ bücher.test")
	b.sees("#attention", "the certificate is for another host")
	b.visit("#/seeds")
	b.sees("tbody tr:last-child", "no such host")
	b.visit("#/changes?site=" + url.QueryEscape("https://bücher.test/"))
	b.sees("main", "No change matches")

	t.Log("it all fits a phone")
	b.do(chromedp.EmulateViewport(360, 740))
	for _, route := range []string{"#/", "#/seeds", "#/site?url=" + url.QueryEscape(home)} {
		b.visit(route)
		b.until("document.documentElement.scrollWidth <= document.documentElement.clientWidth /* %s */", route)
	}
	b.staysClean(d.url)

	t.Log("a failed action's message follows to other views, and goes with its cause")
	d.stop()
	b.press("#state", "Refresh")
	b.sees("#notice", "The daemon does not answer")
	b.visit("#/")
	b.sees("#notice", "Dismiss")
	d.start(t)
	b.counts("#notice *", 0)
}
