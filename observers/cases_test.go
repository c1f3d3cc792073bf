package observers

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/zstd"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/internal/web/fetch"
)

// These are faults that users have reported against other crawlers.

func TestLinksResolveAsInABrowser(t *testing.T) {
	site, r := start(t)
	cases := map[string]struct {
		page
		want []string
	}{
		"/base/b/c":     {page{Raw: `<base href="/f/"><base href="/g/"><a href="x">`}, []string{"/f/x"}},
		"/base/late":    {page{Raw: `<a href="x"></a><base target=_top><base href="f/">`}, []string{"/base/f/x"}},
		"/newline":      {page{Raw: "<a href=' /a\nb\t '>"}, []string{"/ab"}},
		"/accent":       {page{Raw: `<a href="/q?é"></a><a href="/q?%C3%A9">`}, []string{"/q?%C3%A9"}},
		"/percent":      {page{Raw: `<a href="/q?100%">`}, []string{"/q?100%"}},
		"/backslash":    {page{Raw: `<a href="\x">`}, []string{"/x"}},
		"/identity":     {page{Raw: `<a href=/i></a><a href=/i/></a><a href=/i/index.html></a><a href=/i/../i#top>`}, []string{"/i", "/i/", "/i/index.html"}},
		"/refresh":      {page{Raw: `<base href="/n/"><meta http-equiv=refresh content="0; url=t">`}, []string{"/n/t"}},
		"/quoted":       {page{Raw: `<meta http-equiv=Refresh content="5;URL='/t'">`}, []string{"/t"}},
		"/elements":     {page{Raw: `<area href=/1><iframe src=/2></iframe><noscript><a href=/3></a></noscript><img src=/4>`}, []string{"/1", "/2", "/3"}},
		"/not-links":    {page{Raw: `<a href=mailto:a@b.test></a><a href=javascript:x></a><a href=not-links></a><!-- <a href=/1> --><script>"<a href=/2>"</script>`}, nil},
		"/xhtml":        {page{Raw: `<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><a href="/x"/></html>`, Type: "application/xhtml+xml"}, []string{"/x"}},
		"/xhtml-as-tag": {page{Raw: `<?xml version="1.0"?><html><a href="/x">x</a></html>`}, []string{"/x"}},
		"/plain":        {page{Raw: `<a href="/x">`, Type: "text/plain"}, nil},
		"/moved/here":   {page{Redirect: "there#x"}, []string{"/moved/there"}},
	}
	var paths []string
	for path, c := range cases {
		site.Set(path, c.page)
		paths = append(paths, path)
	}
	site.Link("/", paths...)
	r.ingest(site.URL + "/")
	requests := site.TakeTraffic().Requests
	for path, c := range cases {
		t.Log(path)
		wantLines(t, site, list(r, r.Outlinks, site.URL+path), func(l Link) string { return l.To }, c.want...)
		for _, target := range c.want {
			equal(t, "requests for "+target, requests[target], 1)
		}
	}
}

func TestBarePercentIsFetchedAsItIs(t *testing.T) {
	t.Parallel()
	// Go's own server refuses such a path.
	origin := rawServer(t, func(target string) string {
		if body, ok := map[string]string{"/": `<a href="/100%">`, "/100%": "found"}[target]; ok {
			return "200 OK\r\nContent-Type: text/html\r\n\r\n" + body
		}
		return "404 Not Found\r\n\r\n"
	})
	r := new(rig).begin(t)
	r.ingest(origin + "/")
	r.wantState(origin+"/100%", OK, "")
}

func TestOnlyTheLinkedSpellingIsRequested(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/a")
	site.Link("/a")
	site.Set("/a/", page{Status: 500})
	r.ingest(site.URL + "/")
	wantRequests(t, site, "/", "/a")
}

func TestLinksResolveAgainstWhereARedirectLeads(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/old")
	site.Set("/old", page{Redirect: "/d/new"})
	site.Link("/d/new", "x")
	site.Link("/d/x")
	r.ingest(site.URL + "/")
	r.wantPages(site, "/ ok", "/old redirect", "/d/new ok", "/d/x ok")
	r.wantState(site.URL+"/old", Redirect, site.URL+"/d/new")
	equal(t, "depth", *r.page(site.URL + "/d/x").Depth, 3)
}

func needsCookie(name, via string) page {
	return page{Handler: func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie(name); err == nil {
			_, _ = io.WriteString(w, "<html><a href=/gated></a><a href=/loop>")
			return
		}
		if via == r.URL.Path {
			http.SetCookie(w, &http.Cookie{Name: name, Value: "1"})
		}
		http.Redirect(w, r, via, http.StatusFound)
	}}
}

func TestCookiesAndTrueLoops(t *testing.T) {
	site, r := start(t)
	site.Set("/", needsCookie("a", "/"))
	site.Set("/gated", needsCookie("b", "/gate"))
	site.Set("/gate", page{Handler: func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "b", Value: "1"})
		http.Redirect(w, r, "/gated", http.StatusFound)
	}})
	site.Set("/loop", page{Redirect: "/loop"})
	r.ingest(site.URL + "/")
	r.wantPages(site, "/ ok", "/gated ok", "/loop broken")
	r.news()
	r.restart() // which loses the cookies
	r.refresh()
	r.wantPages(site, "/ ok", "/gated ok", "/loop broken")
	r.wantNews(site)
}

func TestRateLimitsRestTheHost(t *testing.T) {
	t.Parallel()
	for status, retryAfter := range map[int]func() string{
		429: func() string { return "1" },
		503: func() string { return time.Now().Add(2 * time.Second).UTC().Format(http.TimeFormat) },
	} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			site, r := start(t)
			var refused atomic.Pointer[time.Time]
			site.Link("/", "/busy")
			site.Set("/busy", page{Handler: func(w http.ResponseWriter, _ *http.Request) {
				if refused.CompareAndSwap(nil, new(time.Now())) {
					w.Header().Set("Retry-After", retryAfter())
					w.WriteHeader(status)
				} else if rest := time.Since(*refused.Load()); rest < time.Second {
					t.Errorf("asked again after %s", rest)
				}
			}})
			r.ingest(site.URL + "/")
			r.wantNews(site, "added /", "added /busy")
		})
	}
}

func TestJobDoesNotWaitOutALongRest(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/busy")
	site.Set("/busy", page{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}})
	r.ingest(site.URL + "/")
	r.wantState(site.URL+"/busy", Unverified, "429")
	r.wantBroken(site)
	if due := r.visit(site.URL + "/busy").due; time.Until(due) < 50*time.Minute {
		t.Fatalf("due again at %s", due)
	}
}

func encoded(coding, body string) string {
	var b bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&b)
	case "deflate":
		w = zlib.NewWriter(&b)
	case "Deflate": // as some servers send it, with no header
		w, _ = flate.NewWriter(&b, flate.BestSpeed)
	case "br":
		w = brotli.NewWriter(&b)
	case "zstd":
		w, _ = zstd.NewWriter(&b)
	default:
		return body
	}
	_, _ = io.WriteString(w, body)
	_ = w.Close()
	return b.String()
}

func withCoding(coding, body string) page {
	return page{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", coding)
		_, _ = io.WriteString(w, encoded(coding, body))
	}}
}

func TestCodingsGiveOneContent(t *testing.T) {
	site, r := start(t)
	const body = "<p>the same"
	site.Set("/", page{Raw: body})
	r.ingest(site.URL + "/")
	r.news()
	for _, coding := range []string{"gzip", "deflate", "Deflate", "br", "zstd", "identity", "UTF-8"} {
		site.Set("/", withCoding(coding, body))
		r.refresh()
		r.wantState(site.URL+"/", OK, "")
		equal(t, coding, *r.page(site.URL + "/").Content, fmt.Sprintf("%x", sha256.Sum256([]byte(body))))
	}
	r.wantNews(site)
}

func TestBadBodiesRemoveNoLinks(t *testing.T) {
	const limit = 4096
	site, r := startWith(t, Options{Fetch: fetch.Options{MaxBody: limit, Tries: 1}})
	link := "<a href=/below></a>"
	site.Set("/", page{Raw: link + strings.Repeat(" ", limit-len(link))})
	site.Link("/below")
	r.ingest(site.URL + "/")
	r.wantNews(site, "added /", "added /below")
	for _, c := range []struct {
		page
		reason string
	}{
		{page{Raw: strings.Repeat(" ", limit+1)}, "limit"},
		{withCoding("gzip", strings.Repeat(" ", limit+1)), "limit"},
		{page{Handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "<p>half")
		}}, "cut short"},
	} {
		site.Set("/", c.page)
		r.refresh()
		r.wantState(site.URL+"/", OK, c.reason)
		r.wantPages(site, "/ ok", "/below ok")
		r.wantNews(site)
	}
}

func TestCharsets(t *testing.T) {
	site, r := start(t)
	pages := map[string]page{
		"/meta":   {Type: "text/html", Raw: "<meta charset=windows-1251><title>\xc4\xe0</title>"},
		"/equiv":  {Type: "text/html", Raw: "<meta http-equiv=content-type content='text/html; charset=koi8-r'><title>\xe4\xc1</title>"},
		"/header": {Type: "text/html; charset=windows-1251", Raw: "<meta charset=utf-8><title>\xc4\xe0</title>"},
		"/bom":    {Type: "text/html; charset=windows-1251", Raw: "\ufeff<title>Да</title>"},
	}
	for path, p := range pages {
		site.Set(path, p)
		r.ingest(site.URL + path)
		equal(t, path, r.page(site.URL+path).Title, "Да")
	}
}

func TestRobotsRules(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/a.pdf", "/a.pdf?x", "/pub/a.pdf")
	site.Set("/*", page{Text: "any"})
	site.Set(robotsPath, page{Raw: "User-agent: *\nDisallow: /*.pdf$\nAllow: /pub/*.pdf$"})
	r.ingest(site.URL + "/")
	r.wantPages(site, "/ ok", "/a.pdf blocked", "/a.pdf?x ok", "/pub/a.pdf ok")
	wantRequests(t, site, "/", "/a.pdf?x", "/pub/a.pdf")
	r.news()

	site.Set(robotsPath, page{Raw: "User-agent: *\nDisallow: /pub"})
	r.refresh()
	r.wantNews(site, "added /a.pdf", "removed /pub/a.pdf")
	equal(t, "a blocked page's content", r.page(site.URL+"/pub/a.pdf").Content, nil)
	r.ingestWith(Settings{IgnoreRobots: new(true)}, site.URL+"/")
	r.wantNews(site, "added /pub/a.pdf")
}

func TestRobotsThatDoesNotAnswerPlainly(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/a")
	site.Link("/a")
	site.Set(robotsPath, page{Status: 503})
	equal(t, "failed seeds", r.ingest(site.URL+"/").Failed, 1)
	r.wantState(site.URL+"/", Unverified, "robots.txt")
	wantRequests(t, site)

	site.Delete(robotsPath)
	r.refresh()
	r.wantNews(site, "added /", "added /a")
	wantRequests(t, site, "/", "/a")

	site.Set(robotsPath, page{Status: 503})
	r.refresh()
	r.wantPages(site, "/ ok", "/a ok")
	r.wantNews(site)
	wantRequests(t, site)

	site.Set(robotsPath, page{Redirect: "/r1"})
	for i := 1; i < 5; i++ {
		site.Set(fmt.Sprint("/r", i), page{Redirect: fmt.Sprint("/r", i+1)})
	}
	site.Set("/r5", page{Raw: "User-agent: *\nDisallow: /a"})
	r.refresh()
	r.wantPages(site, "/ ok", "/a blocked")
}

func TestSitemapForms(t *testing.T) {
	site, r := start(t)
	site.Link("/listed")
	plain := testsite.Sitemap(site.URL + "/listed").Raw
	for name, p := range map[string]page{
		"gzip file":   {Raw: encoded("gzip", plain), Type: "application/gzip"},
		"gzip coding": withCoding("gzip", plain),
		"gzip twice":  withCoding("gzip", encoded("gzip", plain)),
		"as HTML":     {Raw: plain},
		"blank first": {Raw: "\n<?xml version=\"1.0\"?>" + plain},
		"padded":      testsite.Sitemap("\n  " + site.URL + "/listed \n"),
		"text":        {Raw: site.URL + "/listed\r\n", Type: "text/plain"},
	} {
		t.Log(name)
		site.Set("/map", p)
		r.ingest(site.URL + "/map")
		r.wantPages(site, "/map ok", "/listed ok")
		r.forget(site.URL + "/map")
		r.wantPages(site)
	}
}

func TestTrapsEnd(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/t/", "/r0", "/rest")
	site.Link("/rest")
	site.Link("/t/*", "", "1/")
	site.Set("/r*", page{Handler: func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Path[2:])
		http.Redirect(w, r, fmt.Sprint("/r", n+1), http.StatusFound)
	}})
	equal(t, "skipped", r.ingest(site.URL + "/").Pages[Skipped], 2)
	r.wantState(site.URL+"/rest", OK, "")
	r.wantState(site.URL+"/t/"+strings.Repeat("1/", 10), Skipped, "traps")
	r.wantState(site.URL+"/r21", Skipped, "20 redirects")

	// The same distances, but now the chain begins further on.
	site.Link("/r5", "/r6")
	r.refresh()
	r.wantState(site.URL+"/r27", Skipped, "20 redirects")
	site.Delete("/r5")
	r.refresh()
	r.wantState(site.URL+"/r21", Skipped, "20 redirects")
}

func TestRedirectLimitFollowsLinksThatMoveNoDepth(t *testing.T) {
	site, r := start(t)
	// Two ways of one length to /end: by pages, and by redirects.
	hop := func(kind string, n int) string {
		if n > fetch.MaxRedirects {
			return "/end"
		}
		return fmt.Sprint("/", kind, n)
	}
	for n := range fetch.MaxRedirects + 1 {
		site.Link(hop("page", n), hop("page", n+1))
		site.Set(hop("redirect", n), page{Redirect: hop("redirect", n+1)})
	}
	site.Link("/", "/page0", "/redirect0")
	site.Link("/end", "/beyond")
	site.Link("/beyond", "/end") // which must not keep it in
	r.ingest(site.URL + "/")
	r.wantState(site.URL+"/end", OK, "")

	last := hop("page", fetch.MaxRedirects)
	site.Link(last)
	r.refresh()
	r.wantState(site.URL+"/end", Skipped, "20 redirects")
	site.Link(last, "/end")
	r.refresh()
	r.wantState(site.URL+"/end", OK, "")
}

func TestAnchorsHoldThroughRedirects(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/old#here", "/old#nope", "/replaced#nope", "/loop#nope", "/lost#nope")
	site.Set("/old", page{Redirect: "/dir"})
	site.Set("/dir", page{Redirect: "/dir/"})
	site.Set("/dir/", page{Raw: `<p id=here>`})
	site.Set("/replaced", page{Redirect: "/dir#here"})
	site.Set("/loop", page{Redirect: "/round"})
	site.Set("/round", page{Redirect: "/loop"})
	site.Set("/lost", page{Redirect: "/404"})
	others := []string{"page /loop from / /round", "page /round from /loop", "page /404 from /lost"}
	r.ingest(site.URL + "/")
	r.wantBroken(site, append(others, "anchor /old#nope from /")...)

	site.Set("/dir/", page{Raw: `<p id=nope>`})
	r.refresh(site.URL + "/dir/")
	r.wantBroken(site, append(others, "anchor /old#here from /", "anchor /dir#here from /replaced")...)
}

func TestAnchors(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/t#", "/t#top", "/t#old", "/t#%C3%A9", "/t#:~:text=x", "/t#nope", "/doc#page=2", "/other")
	site.Link("/other", "/t#nope", "/t#old", "#mine")
	site.Set("/t", page{Raw: `<a name=old></a><p id="é">`})
	site.Set("/doc", page{Raw: "%PDF", Type: "application/pdf"})
	r.ingest(site.URL + "/")
	r.wantBroken(site, "anchor /t#nope from / /other", "anchor /other#mine from /other")
	site.TakeTraffic()

	site.Set("/t", page{Raw: `<p id=nope><p id="é">`})
	r.refresh(site.URL + "/t")
	r.wantBroken(site, "anchor /t#old from / /other", "anchor /other#mine from /other")
	wantRequests(t, site, "/t")

	before := r.page(site.URL + "/t").Fingerprint
	site.Link("/other", "/t")
	site.Link("/", "/t#nope", "/other")
	r.refresh()
	r.wantBroken(site)
	equal(t, "the target's fingerprint", r.page(site.URL+"/t").Fingerprint, before)
}

func TestAssets(t *testing.T) {
	site, r := start(t)
	cdn := testsite.New(t)
	cdn.Set("/s.js", page{Raw: "x"})
	site.Set("/1.png", page{Raw: "<a href=/never>"})
	site.Set("/", page{Raw: "<link rel=preconnect href=/hint><script src=" + cdn.URL + "/s.js></script><img srcset='/1.png 1x,\n  /2.png\n 2x'>"})
	r.ingest(site.URL + "/")
	before := r.page(site.URL + "/").Fingerprint
	wantRequests(t, site, "/")

	r.ingestWith(Settings{CheckAssets: new(true)}, site.URL+"/")
	r.wantBroken(site, "asset /2.png from /")
	r.wantPages(site, "/ ok")
	equal(t, "fingerprint", r.page(site.URL+"/").Fingerprint, before)
	site.TakeTraffic()

	site.Set("/2.png", page{Raw: "x"})
	cdn.Delete("/s.js")
	r.wait(r.RefreshSite(r.ctx, site.URL+"/"))
	r.wantBroken(site, "asset "+cdn.URL+"/s.js from /")
	wantRequests(t, site, "/", "/1.png", "/2.png")

	// The asset's own host becomes a site, with flags that reach it.
	cdn.Set(robotsPath, page{Raw: "User-agent: *\nDisallow: /"})
	r.refresh()
	r.wantBroken(site)
	cdn.Link("/")
	r.ingestWith(Settings{IgnoreRobots: new(true)}, cdn.URL+"/")
	r.wantBroken(site, "asset "+cdn.URL+"/s.js from /")

	r.ingestWith(Settings{CheckAssets: new(false)}, site.URL+"/")
	r.wantBroken(site)
}

func TestNoiseMakesNoNews(t *testing.T) {
	site, r := start(t)
	const form = "<script nonce=%[1]s>f('%[1]s')</script><input type=hidden value=%[1]s><p>Hello,%[2]sworld"
	site.Set("/", page{Raw: fmt.Sprintf(form, "a", " ")})
	r.ingest(site.URL + "/")
	r.news()
	before := r.page(site.URL + "/")
	site.Set("/", page{Raw: fmt.Sprintf(form, "b", "\n\t ")})
	r.refresh()
	r.wantNews(site)
	if after := r.page(site.URL + "/"); *after.Content == *before.Content || *after.Text != *before.Text {
		t.Fatalf("before %s, after %s", asJSON(before), asJSON(after))
	}
	site.Set("/", page{Raw: fmt.Sprintf(form, "b", " wide ")})
	r.refresh()
	r.wantNews(site, "changed /")

	for body, news := range []string{"changed /", "changed /"} {
		site.Set("/", page{Raw: fmt.Sprint(body), Type: "image/png"})
		r.refresh()
		r.wantNews(site, news)
	}
}

func TestOutagesMakeNoNews(t *testing.T) {
	site, r := startWith(t, Options{Fetch: fetch.Options{Tries: 1}})
	site.Link("/", "/hub")
	site.Link("/hub", "/below")
	site.Link("/below")
	r.ingest(site.URL + "/")
	r.news()
	before := r.contents()
	for _, status := range []int{504, 401, 403, 408, 500} {
		site.Set("/hub", page{Status: status})
		r.refresh()
		r.wantState(site.URL+"/hub", OK, strconv.Itoa(status))
		r.wantPages(site, "/ ok", "/hub ok", "/below ok")
	}
	site.Link("/hub", "/below")
	r.refresh()
	r.wantNews(site)
	equal(t, "the index", r.contents(), before)
}

func TestPagesThatAreGone(t *testing.T) {
	site, r := start(t)
	site.Set("/map", testsite.Sitemap(site.URL+"/a", site.URL+"/b", site.URL+"/c"))
	for _, path := range []string{"/a", "/b", "/c", "/new"} {
		site.Link(path)
	}
	r.ingest(site.URL + "/map")
	r.news()
	site.Set("/map", testsite.Sitemap(site.URL+"/b", site.URL+"/c"))
	site.Delete("/a")
	site.Set("/b", page{Redirect: "/new"})
	site.Set("/c", page{Status: 410})
	r.refresh()
	r.wantNews(site, "changed /map", "removed /a", "moved /b /new", "added /new", "removed /c")
	r.wantBroken(site, "page /c from /map")
}

func TestBrokenListsEveryReferrer(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/a", "/b")
	site.Link("/a", "/404")
	site.Link("/b", "/404")
	equal(t, "failed seeds", r.ingest(site.URL+"/").Failed, 0)
	r.wantNews(site, "added /", "added /a", "added /b", "broken /404")
	equal(t, "report", list(r, r.Broken, ""), []BrokenTarget{{
		site.URL + "/404", BrokenPage, new(404), "HTTP 404 Not Found", []Referrer{{site.URL + "/a", "to /404"}, {site.URL + "/b", "to /404"}},
	}})
	site.Link("/a")
	r.refresh(site.URL + "/a")
	r.wantBroken(site, "page /404 from /b")
	site.Link("/404")
	r.refresh()
	r.wantBroken(site)
}

func TestResumeAfterPowerCuts(t *testing.T) {
	site, unbroken := start(t)
	testsite.Generate(site, 1, 150, 3)
	unbroken.ingest(site.URL + "/")

	r := (&rig{disk: vfs.NewCrashableMem()}).begin(t)
	var requests atomic.Int64
	site.Before(func(*http.Request) { requests.Add(1) })
	j := r.started(r.Ingest(r.ctx, one(site.URL+"/"), Settings{}))
	for cut := range int64(6) {
		r.eventually("more requests", func() bool { return requests.Load() > 20*cut })
		if cut%2 == 0 {
			r.must(r.db.Sync(r.ctx))
		}
		r.cutPower()
	}
	r.wait(j, nil)
	sameLines(t, "an unbroken run", r.contents(), unbroken.contents())
	equal(t, "feed records", len(r.news()), 150)
}
