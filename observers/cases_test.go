package observers_test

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
	"example.com/percolator/observers"
	"example.com/percolator/observers/broken"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/links"
	"example.com/percolator/observers/page"
)

// These are faults that users have reported against other crawlers.

func TestLinksResolveAsInABrowser(t *testing.T) {
	site, r := Start(t)
	cases := map[string]struct {
		testsite.Page
		want []string
	}{
		"/base/b/c":     {testsite.Page{Raw: `<base href="/f/"><base href="/g/"><a href="x">`}, []string{"/f/x"}},
		"/base/late":    {testsite.Page{Raw: `<a href="x"></a><base target=_top><base href="f/">`}, []string{"/base/f/x"}},
		"/newline":      {testsite.Page{Raw: "<a href=' /a\nb\t '>"}, []string{"/ab"}},
		"/accent":       {testsite.Page{Raw: `<a href="/q?é"></a><a href="/q?%C3%A9">`}, []string{"/q?%C3%A9"}},
		"/percent":      {testsite.Page{Raw: `<a href="/q?100%">`}, []string{"/q?100%"}},
		"/backslash":    {testsite.Page{Raw: `<a href="\x">`}, []string{"/x"}},
		"/identity":     {testsite.Page{Raw: `<a href=/i></a><a href=/i/></a><a href=/i/index.html></a><a href=/i/../i#top>`}, []string{"/i", "/i/", "/i/index.html"}},
		"/refresh":      {testsite.Page{Raw: `<base href="/n/"><meta http-equiv=refresh content="0; url=t">`}, []string{"/n/t"}},
		"/quoted":       {testsite.Page{Raw: `<meta http-equiv=Refresh content="5;URL='/t'">`}, []string{"/t"}},
		"/elements":     {testsite.Page{Raw: `<area href=/1><iframe src=/2></iframe><noscript><a href=/3></a></noscript><img src=/4>`}, []string{"/1", "/2", "/3"}},
		"/not-links":    {testsite.Page{Raw: `<a href=mailto:a@b.test></a><a href=javascript:x></a><a href=not-links></a><!-- <a href=/1> --><script>"<a href=/2>"</script>`}, nil},
		"/xhtml":        {testsite.Page{Raw: `<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><a href="/x"/></html>`, Type: "application/xhtml+xml"}, []string{"/x"}},
		"/xhtml-as-tag": {testsite.Page{Raw: `<?xml version="1.0"?><html><a href="/x">x</a></html>`}, []string{"/x"}},
		"/plain":        {testsite.Page{Raw: `<a href="/x">`, Type: "text/plain"}, nil},
		"/moved/here":   {testsite.Page{Redirect: "there#x"}, []string{"/moved/there"}},
	}
	var paths []string
	for path, c := range cases {
		site.Set(path, c.Page)
		paths = append(paths, path)
	}
	site.Link("/", paths...)
	r.Ingest(site.URL + "/")
	requests := site.TakeTraffic().Requests
	for path, c := range cases {
		t.Log(path)
		WantLines(t, site, OfPage(r, links.Out, site.URL+path), func(l links.Link) string { return l.To }, c.want...)
		for _, target := range c.want {
			Equal(t, "requests for "+target, requests[target], 1)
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
	r := new(Rig).Begin(t)
	r.Ingest(origin + "/")
	r.WantState(origin+"/100%", page.OK, "")
}

func TestOnlyTheLinkedSpellingIsRequested(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a")
	site.Link("/a")
	site.Set("/a/", testsite.Page{Status: 500})
	r.Ingest(site.URL + "/")
	WantRequests(t, site, "/", "/a")
}

func TestLinksResolveAgainstWhereARedirectLeads(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/old")
	site.Set("/old", testsite.Page{Redirect: "/d/new"})
	site.Link("/d/new", "x")
	site.Link("/d/x")
	r.Ingest(site.URL + "/")
	r.WantPages(site, "/ ok", "/old redirect", "/d/new ok", "/d/x ok")
	r.WantState(site.URL+"/old", page.Redirect, site.URL+"/d/new")
	Equal(t, "depth", *r.Page(site.URL + "/d/x").Depth, 3)
}

func needsCookie(name, via string) testsite.Page {
	return testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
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
	site, r := Start(t)
	site.Set("/", needsCookie("a", "/"))
	site.Set("/gated", needsCookie("b", "/gate"))
	site.Set("/gate", testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "b", Value: "1"})
		http.Redirect(w, r, "/gated", http.StatusFound)
	}})
	site.Set("/loop", testsite.Page{Redirect: "/loop"})
	r.Ingest(site.URL + "/")
	r.WantPages(site, "/ ok", "/gated ok", "/loop broken")
	r.News()
	r.Restart() // which loses the cookies
	r.Refresh()
	r.WantPages(site, "/ ok", "/gated ok", "/loop broken")
	r.WantNews(site)
}

func TestRateLimitsRestTheHost(t *testing.T) {
	t.Parallel()
	for status, retryAfter := range map[int]func() string{
		429: func() string { return "1" },
		503: func() string { return time.Now().Add(2 * time.Second).UTC().Format(http.TimeFormat) },
	} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			site, r := Start(t)
			var refused atomic.Pointer[time.Time]
			site.Link("/", "/busy")
			site.Set("/busy", testsite.Page{Handler: func(w http.ResponseWriter, _ *http.Request) {
				if refused.CompareAndSwap(nil, new(time.Now())) {
					w.Header().Set("Retry-After", retryAfter())
					w.WriteHeader(status)
				} else if rest := time.Since(*refused.Load()); rest < time.Second {
					t.Errorf("asked again after %s", rest)
				}
			}})
			r.Ingest(site.URL + "/")
			r.WantNews(site, "added /", "added /busy")
		})
	}
}

func TestJobDoesNotWaitOutALongRest(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/busy")
	site.Set("/busy", testsite.Page{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}})
	r.Ingest(site.URL + "/")
	r.WantState(site.URL+"/busy", page.Unverified, "429")
	wantBroken(r, site)
	if due := r.Visit(site.URL + "/busy").Due; time.Until(due) < 50*time.Minute {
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

func withCoding(coding, body string) testsite.Page {
	return testsite.Page{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", coding)
		_, _ = io.WriteString(w, encoded(coding, body))
	}}
}

func TestCodingsGiveOneContent(t *testing.T) {
	site, r := Start(t)
	const body = "<p>the same"
	site.Set("/", testsite.Page{Raw: body})
	r.Ingest(site.URL + "/")
	r.News()
	for _, coding := range []string{"gzip", "deflate", "Deflate", "br", "zstd", "identity", "UTF-8"} {
		site.Set("/", withCoding(coding, body))
		r.Refresh()
		r.WantState(site.URL+"/", page.OK, "")
		Equal(t, coding, *r.Page(site.URL + "/").Content, fmt.Sprintf("%x", sha256.Sum256([]byte(body))))
	}
	r.WantNews(site)
}

func TestBadBodiesRemoveNoLinks(t *testing.T) {
	const limit = 4096
	site, r := StartWith(t, observers.Options{Fetch: fetch.Options{MaxBody: limit, Tries: 1}})
	link := "<a href=/below></a>"
	site.Set("/", testsite.Page{Raw: link + strings.Repeat(" ", limit-len(link))})
	site.Link("/below")
	r.Ingest(site.URL + "/")
	r.WantNews(site, "added /", "added /below")
	site.Set("/", testsite.Page{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "<p>half")
	}})
	r.Refresh()
	r.WantState(site.URL+"/", page.OK, "cut short")
	r.WantPages(site, "/ ok", "/below ok")
	r.WantNews(site)
}

func TestBodyPastTheLimitIsOKWithNoContent(t *testing.T) {
	const limit = 4096
	site, r := StartWith(t, observers.Options{Fetch: fetch.Options{MaxBody: limit}, BrokenAfter: time.Nanosecond})
	site.Link("/", "/plain", "/packed")
	site.Set("/plain", testsite.Page{Raw: strings.Repeat(" ", limit+1), Type: "video/mp4"})
	site.Set("/packed", withCoding("gzip", strings.Repeat(" ", limit+1)))
	r.Ingest(site.URL + "/")
	r.Refresh()
	for _, path := range []string{"/plain", "/packed"} {
		r.WantState(site.URL+path, page.OK, "limit")
		Equal(t, "content", r.Page(site.URL+path).Content, nil)
	}
	r.WantNews(site, "added /")
	wantBroken(r, site)
}

func TestCharsets(t *testing.T) {
	site, r := Start(t)
	pages := map[string]testsite.Page{
		"/meta":   {Type: "text/html", Raw: "<meta charset=windows-1251><title>\xc4\xe0</title>"},
		"/equiv":  {Type: "text/html", Raw: "<meta http-equiv=content-type content='text/html; charset=koi8-r'><title>\xe4\xc1</title>"},
		"/header": {Type: "text/html; charset=windows-1251", Raw: "<meta charset=utf-8><title>\xc4\xe0</title>"},
		"/bom":    {Type: "text/html; charset=windows-1251", Raw: "\ufeff<title>Да</title>"},
	}
	for path, p := range pages {
		site.Set(path, p)
		r.Ingest(site.URL + path)
		Equal(t, path, r.Page(site.URL+path).Title, "Да")
	}
}

func TestRobotsRules(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a.pdf", "/a.pdf?x", "/pub/a.pdf")
	site.Set("/*", testsite.Page{Text: "any"})
	site.Set(testsite.RobotsPath, testsite.Page{Raw: "User-agent: *\nDisallow: /*.pdf$\nAllow: /pub/*.pdf$"})
	r.Ingest(site.URL + "/")
	r.WantPages(site, "/ ok", "/a.pdf blocked", "/a.pdf?x ok", "/pub/a.pdf ok")
	WantRequests(t, site, "/", "/a.pdf?x", "/pub/a.pdf")
	r.News()

	site.Set(testsite.RobotsPath, testsite.Page{Raw: "User-agent: *\nDisallow: /pub"})
	r.Refresh()
	r.WantNews(site, "added /a.pdf", "removed /pub/a.pdf")
	Equal(t, "a blocked page's content", r.Page(site.URL+"/pub/a.pdf").Content, nil)
	r.IngestWith(observers.Settings{IgnoreRobots: new(true)}, site.URL+"/")
	r.WantNews(site, "added /pub/a.pdf")
}

func TestRobotsThatDoesNotAnswerPlainly(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a")
	site.Link("/a")
	site.Set(testsite.RobotsPath, testsite.Page{Status: 503})
	Equal(t, "failed seeds", r.Ingest(site.URL+"/").Failed, 1)
	r.WantState(site.URL+"/", page.Unverified, "robots.txt")
	WantRequests(t, site)

	site.Delete(testsite.RobotsPath)
	r.Refresh()
	r.WantNews(site, "added /", "added /a")
	WantRequests(t, site, "/", "/a")

	site.Set(testsite.RobotsPath, testsite.Page{Status: 503})
	r.Refresh()
	r.WantPages(site, "/ ok", "/a ok")
	r.WantNews(site)
	WantRequests(t, site)

	site.Set(testsite.RobotsPath, testsite.Page{Redirect: "/r1"})
	for i := 1; i < 5; i++ {
		site.Set(fmt.Sprint("/r", i), testsite.Page{Redirect: fmt.Sprint("/r", i+1)})
	}
	site.Set("/r5", testsite.Page{Raw: "User-agent: *\nDisallow: /a"})
	r.Refresh()
	r.WantPages(site, "/ ok", "/a blocked")
}

func TestSitemapForms(t *testing.T) {
	site, r := Start(t)
	site.Link("/listed")
	plain := testsite.Sitemap(site.URL + "/listed").Raw
	for name, p := range map[string]testsite.Page{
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
		r.Ingest(site.URL + "/map")
		r.WantPages(site, "/map ok", "/listed ok")
		r.Forget(site.URL + "/map")
		r.WantPages(site)
	}
}

func TestTrapsEnd(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/t/", "/r0", "/rest")
	site.Link("/rest")
	site.Link("/t/*", "", "1/")
	site.Set("/r*", testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Path[2:])
		http.Redirect(w, r, fmt.Sprint("/r", n+1), http.StatusFound)
	}})
	Equal(t, "skipped", r.Ingest(site.URL + "/").Pages[page.Skipped], 2)
	r.WantState(site.URL+"/rest", page.OK, "")
	r.WantState(site.URL+"/t/"+strings.Repeat("1/", 10), page.Skipped, "traps")
	r.WantState(site.URL+"/r21", page.Skipped, "20 redirects")

	// The same distances, but now the chain begins further on.
	site.Link("/r5", "/r6")
	r.Refresh()
	r.WantState(site.URL+"/r27", page.Skipped, "20 redirects")
	site.Delete("/r5")
	r.Refresh()
	r.WantState(site.URL+"/r21", page.Skipped, "20 redirects")
}

func TestRedirectLimitFollowsLinksThatMoveNoDepth(t *testing.T) {
	site, r := Start(t)
	// Two ways of one length to /end: by pages, and by redirects.
	hop := func(kind string, n int) string {
		if n > fetch.MaxRedirects {
			return "/end"
		}
		return fmt.Sprint("/", kind, n)
	}
	for n := range fetch.MaxRedirects + 1 {
		site.Link(hop("page", n), hop("page", n+1))
		site.Set(hop("redirect", n), testsite.Page{Redirect: hop("redirect", n+1)})
	}
	site.Link("/", "/page0", "/redirect0")
	site.Link("/end", "/beyond")
	site.Link("/beyond", "/end") // which must not keep it in
	r.Ingest(site.URL + "/")
	r.WantState(site.URL+"/end", page.OK, "")

	last := hop("page", fetch.MaxRedirects)
	site.Link(last)
	r.Refresh()
	r.WantState(site.URL+"/end", page.Skipped, "20 redirects")
	site.Link(last, "/end")
	r.Refresh()
	r.WantState(site.URL+"/end", page.OK, "")
}

func TestAnchorsHoldThroughRedirects(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/old#here", "/old#nope", "/replaced#nope", "/loop#nope", "/lost#nope")
	site.Set("/old", testsite.Page{Redirect: "/dir"})
	site.Set("/dir", testsite.Page{Redirect: "/dir/"})
	site.Set("/dir/", testsite.Page{Raw: `<p id=here>`})
	site.Set("/replaced", testsite.Page{Redirect: "/dir#here"})
	site.Set("/loop", testsite.Page{Redirect: "/round"})
	site.Set("/round", testsite.Page{Redirect: "/loop"})
	site.Set("/lost", testsite.Page{Redirect: "/404"})
	others := []string{"page /loop from /", "page /round from /", "page /404 from /"}
	r.Ingest(site.URL + "/")
	wantBroken(r, site, append(others, "anchor /old#nope from /")...)

	site.Set("/dir/", testsite.Page{Raw: `<p id=nope>`})
	r.Refresh(site.URL + "/dir/")
	wantBroken(r, site, append(others, "anchor /old#here from /", "anchor /dir#here from /")...)
}

func TestAnchors(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/t#", "/t#top", "/t#old", "/t#%C3%A9", "/t#:~:text=x", "/t#nope", "/doc#page=2", "/other")
	site.Link("/other", "/t#nope", "/t#old", "#mine")
	site.Set("/t", testsite.Page{Raw: `<a name=old></a><p id="é">`})
	site.Set("/doc", testsite.Page{Raw: "%PDF", Type: "application/pdf"})
	r.Ingest(site.URL + "/")
	wantBroken(r, site, "anchor /t#nope from / /other", "anchor /other#mine from /other")
	site.TakeTraffic()

	site.Set("/t", testsite.Page{Raw: `<p id=nope><p id="é">`})
	r.Refresh(site.URL + "/t")
	wantBroken(r, site, "anchor /t#old from / /other", "anchor /other#mine from /other")
	WantRequests(t, site, "/t")

	before := r.Page(site.URL + "/t").Fingerprint
	site.Link("/other", "/t")
	site.Link("/", "/t#nope", "/other")
	r.Refresh()
	wantBroken(r, site)
	Equal(t, "the target's fingerprint", r.Page(site.URL+"/t").Fingerprint, before)
}

func TestAssets(t *testing.T) {
	site, r := Start(t)
	cdn := testsite.New(t)
	cdn.Set("/s.js", testsite.Page{Raw: "x"})
	site.Set("/1.png", testsite.Page{Raw: "<a href=/never>"})
	site.Set("/", testsite.Page{Raw: "<link rel=preconnect href=/hint><script src=" + cdn.URL + "/s.js></script><img srcset='/1.png 1x,\n  /2.png\n 2x'>"})
	r.Ingest(site.URL + "/")
	before := r.Page(site.URL + "/").Fingerprint
	WantRequests(t, site, "/")

	r.IngestWith(observers.Settings{CheckAssets: new(true)}, site.URL+"/")
	wantBroken(r, site, "asset /2.png from /")
	r.WantPages(site, "/ ok")
	Equal(t, "fingerprint", r.Page(site.URL+"/").Fingerprint, before)
	site.TakeTraffic()

	site.Set("/2.png", testsite.Page{Raw: "x"})
	cdn.Delete("/s.js")
	r.Wait(r.Index.Refresh(r.Ctx, observers.Refresh{Site: site.URL + "/"}))
	wantBroken(r, site, "asset "+cdn.URL+"/s.js from /")
	WantRequests(t, site, "/", "/1.png", "/2.png")

	// The asset's own host becomes a site, with flags that reach it.
	cdn.Set(testsite.RobotsPath, testsite.Page{Raw: "User-agent: *\nDisallow: /"})
	r.Refresh()
	wantBroken(r, site)
	cdn.Link("/")
	r.IngestWith(observers.Settings{IgnoreRobots: new(true)}, cdn.URL+"/")
	wantBroken(r, site, "asset "+cdn.URL+"/s.js from /")

	r.IngestWith(observers.Settings{CheckAssets: new(false)}, site.URL+"/")
	wantBroken(r, site)
}

func TestStyleSheetsNameAssets(t *testing.T) {
	site, r := Start(t)
	sheet := func(css string) testsite.Page { return testsite.Page{Raw: css, Type: "text/css"} }
	site.Set("/", testsite.Page{Raw: `<link rel=stylesheet href=/style>`})
	site.Set("/style", testsite.Page{Redirect: "/css/main"})
	site.Set("/css/main", sheet(`@import "print"; @import "endless/";`))
	site.Set("/css/print", sheet(`p { background: url(../lost.png) }`))
	site.Set("/css/endless/*", sheet(`@import "more/";`))
	r.IngestWith(observers.Settings{CheckAssets: new(true)}, site.URL+"/")
	wantBroken(r, site, "asset /lost.png from /css/print")
	site.Set("/lost.png", testsite.Page{Raw: "x"})
	site.Set("/css/print", sheet(`p { background: url(../lost.png), url(new.png) }`))
	r.Refresh()
	wantBroken(r, site, "asset /css/new.png from /css/print")
}

func TestNoiseMakesNoNews(t *testing.T) {
	site, r := Start(t)
	const form = "<script nonce=%[1]s>f('%[1]s')</script><input type=hidden value=%[1]s><p>Hello,%[2]sworld"
	site.Set("/", testsite.Page{Raw: fmt.Sprintf(form, "a", " ")})
	r.Ingest(site.URL + "/")
	r.News()
	before := r.Page(site.URL + "/")
	site.Set("/", testsite.Page{Raw: fmt.Sprintf(form, "b", "\n\t ")})
	r.Refresh()
	r.WantNews(site)
	if after := r.Page(site.URL + "/"); *after.Content == *before.Content || *after.Text != *before.Text {
		t.Fatalf("before %s, after %s", AsJSON(before), AsJSON(after))
	}
	site.Set("/", testsite.Page{Raw: fmt.Sprintf(form, "b", " wide ")})
	r.Refresh()
	r.WantNews(site, "changed /")

	for body, news := range []string{"changed /", "changed /"} {
		site.Set("/", testsite.Page{Raw: fmt.Sprint(body), Type: "image/png"})
		r.Refresh()
		r.WantNews(site, news)
	}
}

func TestOutagesMakeNoNews(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: fetch.Options{Tries: 1}})
	site.Link("/", "/hub")
	site.Link("/hub", "/below")
	site.Link("/below")
	r.Ingest(site.URL + "/")
	r.News()
	before := r.Contents()
	for _, status := range []int{504, 401, 403, 408, 500} {
		site.Set("/hub", testsite.Page{Status: status})
		r.Refresh()
		r.WantState(site.URL+"/hub", page.OK, strconv.Itoa(status))
		r.WantPages(site, "/ ok", "/hub ok", "/below ok")
	}
	site.Link("/hub", "/below")
	r.Refresh()
	r.WantNews(site)
	Equal(t, "the index", r.Contents(), before)
}

func TestPagesThatAreGone(t *testing.T) {
	site, r := Start(t)
	site.Set("/map", testsite.Sitemap(site.URL+"/a", site.URL+"/b", site.URL+"/c"))
	for _, path := range []string{"/a", "/b", "/c", "/new"} {
		site.Link(path)
	}
	r.Ingest(site.URL + "/map")
	r.News()
	site.Set("/map", testsite.Sitemap(site.URL+"/b", site.URL+"/c"))
	site.Delete("/a")
	site.Set("/b", testsite.Page{Redirect: "/new"})
	site.Set("/c", testsite.Page{Status: 410})
	r.Refresh()
	r.WantNews(site, "changed /map", "removed /a", "moved /b /new", "added /new", "removed /c")
	wantBroken(r, site, "page /c from /map")
}

func TestBrokenListsEveryReferrer(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a", "/b")
	site.Link("/a", "/404")
	site.Link("/b", "/404")
	Equal(t, "failed seeds", r.Ingest(site.URL+"/").Failed, 0)
	r.WantNews(site, "added /", "added /a", "added /b", "broken /404")
	Equal(t, "report", List(r, broken.List, broken.Request{}), []broken.Target{{
		URL: site.URL + "/404", Kind: broken.Page, Status: new(404), Reason: "HTTP 404 Not Found", Since: r.Page(site.URL + "/404").ChangedAt, Lasting: true,
		Referrers: []broken.Referrer{{From: site.URL + "/a", Text: "to /404"}, {From: site.URL + "/b", Text: "to /404"}},
	}})
	site.Link("/a")
	r.Refresh(site.URL + "/a")
	wantBroken(r, site, "page /404 from /b")
	site.Link("/404")
	r.Refresh()
	wantBroken(r, site)
}

func TestResumeAfterPowerCuts(t *testing.T) {
	site, unbroken := Start(t)
	testsite.Generate(site, 1, 150, 3)
	unbroken.Ingest(site.URL + "/")

	r := (&Rig{Disk: vfs.NewCrashableMem()}).Begin(t)
	var requests atomic.Int64
	site.Before(func(*http.Request) { requests.Add(1) })
	j := r.Started(r.Index.Ingest(r.Ctx, one(site.URL+"/"), observers.Settings{}))
	for cut := range int64(6) {
		r.Eventually("more requests", func() bool { return requests.Load() > 20*cut })
		if cut%2 == 0 {
			r.Must(r.Index.DB().Sync(r.Ctx))
		}
		r.CutPower()
	}
	r.Wait(j, nil)
	SameLines(t, "an unbroken run", r.Contents(), unbroken.Contents())
	Equal(t, "feed records", len(r.News()), 150)
}
