package render

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/internal/webtest"
)

// site serves files with ETags, and counts requests. A file "!500" is that status, and "->/x" a redirect.
type site struct {
	*httptest.Server
	mu    sync.Mutex
	files map[string]string
	hits  map[string]int
}

func newSite(t *testing.T, files map[string]string) *site {
	s := &site{files: files, hits: map[string]int{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.hits[r.URL.Path]++
	file := cmp.Or(s.files[r.URL.Path], "!404")
	s.mu.Unlock()
	if status, ok := strings.CutPrefix(file, "!"); ok {
		w.WriteHeader(webtest.Must(strconv.Atoi(status)))
		return
	}
	if to, ok := strings.CutPrefix(file, "->"); ok {
		http.Redirect(w, r, to, http.StatusMovedPermanently)
		return
	}
	w.Header().Set("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(r.URL.Path)), "text/html"))
	if r.URL.RawQuery != "no-etag" {
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(file))))
	}
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(file))
}

func (s *site) set(path, file string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = file
}

func (s *site) count(path string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hits[path]
}

func newRenderer(t *testing.T, options Options) *Renderer {
	if _, err := Find(""); err != nil {
		t.Skip("rendering is not tested: there is no Chromium on PATH")
	}
	r := New(webtest.Must(fetch.NewClient(fetch.Options{Tries: 1})), options)
	t.Cleanup(r.Close)
	return r
}

// again fetches a page as a refresh would, given its last response.
func again(t *testing.T, r *Renderer, url string, last fetch.Response, since time.Time) fetch.Response {
	req := fetch.Request{URL: url, Named: true, Render: true, Validators: last.Validators, Resources: last.Resources, Since: since}
	got := webtest.Must(r.Fetch(t.Context(), req))
	got.Release()
	return got
}

func first(t *testing.T, r *Renderer, url string) fetch.Response {
	return again(t, r, url, fetch.Response{}, time.Now())
}

func shows(t *testing.T, got fetch.Response, want ...string) {
	t.Helper()
	for _, text := range want {
		if got.Outcome != fetch.OK || !bytes.Contains(got.Rendered, []byte(text)) {
			t.Errorf("got %v %q, want %q in %.2000s", got.Outcome, got.Reason, text, got.Rendered)
		}
	}
}

func fails(t *testing.T, got fetch.Response, want string) {
	t.Helper()
	if got.Outcome != fetch.Failed || !strings.Contains(got.Reason, want) {
		t.Errorf("got %v %q, want a failure with %q", got.Outcome, got.Reason, want)
	}
}

const add = `<body><script>add = text => document.body.append(Object.assign(document.createElement("p"), {textContent: text}))</script>`

func TestPageIsShownAsInABrowser(t *testing.T) {
	s := newSite(t, map[string]string{
		"/": "<meta charset=windows-1252><link rel=stylesheet href=s.css><link rel=icon href=i.png><link rel=prefetch href=next>" + add +
			"<p>caf\xe9</p><noscript>Turn scripts on</noscript><img src=i.png><iframe src=frame></iframe><x-card>slotted</x-card>" +
			"<script src=old.js></script><script type=module src=module.js></script>",
		"/old.js": "->/app.js",
		"/app.js": `alert("hello"); setTimeout(() => add("late"), 3000); requestAnimationFrame(() => add("frame"));
			fetch("data.txt").then(r => r.text()).then(add); fetch("none").then(r => add("status " + r.status));
			fetch("secret.txt").catch(() => add("forbidden")); fetch("post", {method: "POST"}).catch(() => add("no post"));
			fetch("unread.txt"); new EventSource("events");
			document.querySelector("x-card").attachShadow({mode: "open"}).innerHTML = "<b>shadow <slot></slot></b>";
			add("stored " + (localStorage.seen ?? "nothing") + document.cookie); localStorage.seen = "something"; document.cookie = "a=b"`,
		"/module.js": `import {word} from "./word.js"; add(word)`, "/word.js": `export const word = "imported"`,
		"/data.txt": "data", "/unread.txt": "x", "/secret.txt": "secret", "/robots.txt": "User-agent: *\nDisallow: /secret",
		"/worker":    add + `<script>new Worker("worker.js").onmessage = e => add(e.data)</script>`,
		"/worker.js": `fetch("data.txt").then(r => r.text()).then(text => postMessage("worker " + text))`,
		"/leaves":    add + `<p>stays</p><script>setTimeout(() => location = "/elsewhere", 10)</script>`,
	})
	r := newRenderer(t, Options{})
	webtest.Equal(t, "a text file's rendering", first(t, r, s.URL+"/data.txt").Rendered, nil)
	webtest.Equal(t, "a browser, before one is needed", r.browser.running, nil)
	for range 2 {
		got := first(t, r, s.URL+"/")
		shows(t, got, "café", "<p>late", "<p>frame", "<p>data", "<p>status 404", "<p>forbidden", "<p>no post", "<p>imported",
			"<b>shadow <slot>slotted", "<p>stored nothing</p>")
		webtest.Equal(t, "noscript", bytes.Contains(got.Rendered, []byte("Turn scripts on")), false)
		webtest.Equal(t, "body", string(got.Body), s.files["/"])
		var paths []string
		for _, resource := range got.Resources {
			paths = append(paths, strings.TrimPrefix(resource.URL, s.URL))
		}
		webtest.Equal(t, "resources", paths, strings.Fields("/ /app.js /data.txt /module.js /none /old.js /secret.txt /unread.txt /word.js"))
	}
	shows(t, first(t, r, s.URL+"/leaves"), "<p>stays")
	if got := first(t, r, s.URL+"/worker"); got.Outcome != fetch.OK || s.count("/worker.js") != 1 {
		t.Errorf("a page with a worker: %v %q, and %d requests for its script", got.Outcome, got.Reason, s.count("/worker.js"))
	}
	for _, path := range strings.Fields("/s.css /i.png /next /frame /secret.txt /post /events /elsewhere /favicon.ico") {
		webtest.Equal(t, "requests for "+path, s.count(path), 0)
	}
}

func TestPageIsRenderedAgainOnlyAfterAChange(t *testing.T) {
	page := add + "<script src=/app.js></script>"
	s := newSite(t, map[string]string{"/a": page, "/b": page, "/app.js": `fetch("/data.txt").then(r => r.text()).then(add)`, "/data.txt": "one"})
	r := newRenderer(t, Options{})
	last := map[string]fetch.Response{"/a": {}, "/b?no-etag": {}}
	refresh := func(check func(fetch.Response)) {
		t.Helper()
		since, before := time.Now(), s.count("/data.txt")
		for path, old := range last {
			got := again(t, r, s.URL+path, old, since)
			if check(got); got.Outcome != fetch.Failed {
				last[path] = got
			}
		}
		webtest.Equal(t, "requests for the data", s.count("/data.txt")-before, 1)
	}
	unchanged := func(got fetch.Response) { webtest.Equal(t, "outcome", got.Outcome, fetch.Unchanged) }
	refresh(func(got fetch.Response) { shows(t, got, "<p>one") })
	refresh(unchanged)
	r.resources.entries.InvalidateAll() // as in a new process
	refresh(unchanged)
	s.set("/data.txt", "two")
	refresh(func(got fetch.Response) { shows(t, got, "<p>two") })
	s.set("/data.txt", "!500")
	refresh(func(got fetch.Response) { fails(t, got, "/data.txt: HTTP 500") })
	s.set("/data.txt", "two")
	refresh(unchanged)
	s.set("/a", page+"<p>edited")
	s.set("/b", page+"<p>edited")
	refresh(func(got fetch.Response) { shows(t, got, "<p>two", "<p>edited") })
}

func TestHashRoutesArePages(t *testing.T) {
	s := newSite(t, map[string]string{
		"/": add + `<p class=markdown-section><a href="#/a b?id=part">a</a><a href="#/?id=top">home</a><a href="#plain">plain</a>
			<script>fetch((location.hash.slice(1) || "/home") + ".txt").then(r => r.text()).then(add)</script>`,
		"/home.txt": "at home", "/a b.txt": "page a",
	})
	r := newRenderer(t, Options{})
	route := s.URL + "/?_hash_route=/a%2520b"
	shows(t, first(t, r, s.URL+"/"), "at home", `"`+route+`#part"`, `"`+s.URL+`/#top"`, `"#plain"`)
	shows(t, first(t, r, route), "page a", `"`+route+`#part"`)
	dead := first(t, r, s.URL+"/?_hash_route=/dead")
	webtest.Equal(t, "a dead route", fmt.Sprint(dead.Outcome, ": ", dead.Reason), "gone: it loads "+s.URL+"/dead.txt: HTTP 404")
}

// listeners note whether anything reaches two ports on loopback.
type listeners struct {
	tcpPort, udpPort       string
	tcpReached, udpReached atomic.Bool
}

func listen(t *testing.T) *listeners {
	tcp, udp := webtest.Must(net.Listen("tcp", "127.0.0.1:0")), webtest.Must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { tcp.Close(); udp.Close() })
	l := &listeners{tcpPort: strconv.Itoa(tcp.Addr().(*net.TCPAddr).Port), udpPort: strconv.Itoa(udp.LocalAddr().(*net.UDPAddr).Port)}
	go func() {
		for conn, err := tcp.Accept(); err == nil; conn, err = tcp.Accept() {
			l.tcpReached.Store(true)
			conn.Close()
		}
	}()
	go func() {
		if _, _, err := udp.ReadFrom(make([]byte, 1500)); err == nil {
			l.udpReached.Store(true)
		}
	}()
	return l
}

var waysOut = []string{
	`<script>new WebSocket("ws://127.0.0.1:$TCP/")</script>`,
	`<script>new WebTransport("https://127.0.0.1:$UDP/")</script>`,
	`<script>{ const c = window.c1 = new RTCPeerConnection({iceServers: [{urls: "stun:127.0.0.1:$UDP"}]}); c.createDataChannel(""); c.setLocalDescription() }</script>`,
	`<script>{ const c = window.c2 = new RTCPeerConnection({iceServers: [{urls: "turn:127.0.0.1:$TCP?transport=tcp", username: "u", credential: "p"}]});
		c.createDataChannel(""); c.setLocalDescription() }</script>`,
	`<link rel=preconnect href=http://127.0.0.1:$TCP><link rel=dns-prefetch href=http://127.0.0.1:$TCP><link rel=prefetch href=http://127.0.0.1:$TCP/>`,
	`<script type=speculationrules>{"prefetch": [{"urls": ["http://127.0.0.1:$TCP/"]}], "prerender": [{"urls": ["http://127.0.0.1:$TCP/2"]}]}</script>`,
	`<script>new Worker(URL.createObjectURL(new Blob(['fetch("http://127.0.0.1:$TCP/"); new WebSocket("ws://127.0.0.1:$TCP/")'])))</script>`,
	`<script>new SharedWorker(URL.createObjectURL(new Blob(['fetch("http://127.0.0.1:$TCP/")'])))</script>`,
	`<iframe src=http://127.0.0.1:$TCP/></iframe><iframe sandbox=allow-scripts srcdoc="<script>fetch('http://127.0.0.1:$TCP/'); new WebSocket('ws://127.0.0.1:$TCP/')</script>"></iframe>`,
	`<img src=http://127.0.0.1:$TCP/><script src=http://127.0.0.1:$TCP/></script><script>navigator.sendBeacon("http://127.0.0.1:$TCP/"); open("http://127.0.0.1:$TCP/")</script>`,
	`<script>(async () => {
		const a = window.c3 = new RTCPeerConnection, b = new RTCPeerConnection;
		a.createDataChannel(""); await a.setLocalDescription(); await b.setRemoteDescription(a.localDescription);
		await a.setRemoteDescription(await b.createAnswer());
		a.addIceCandidate({sdpMLineIndex: 0, candidate: "candidate:1 1 udp 1 127.0.0.1 $UDP typ host"});
		a.addIceCandidate({sdpMLineIndex: 0, candidate: "candidate:2 1 tcp 1 127.0.0.1 $TCP typ host tcptype passive"});
	})()</script>`,
}

// The page is on localhost, and the listeners on 127.0.0.1, which the user has not named.
func TestBrowserHasNoOtherWayToTheNetwork(t *testing.T) {
	// visit keeps the page open, by slow answers, until both listeners are reached or it has lasted this many.
	visit := func(r *Renderer, answers int) (tcp, udp bool) {
		l := listen(t)
		page := strings.NewReplacer("$TCP", l.tcpPort, "$UDP", l.udpPort).Replace(strings.Join(waysOut, "")) + fmt.Sprintf(`<p>done<script>(async () => {
			for (let i = 0; i < %d; i++) await fetch("/slow?" + i).then(() => new Promise(go => setTimeout(go, 10)))
		})()</script>`, answers)
		files := &site{files: map[string]string{"/": page}, hits: map[string]int{}}
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/slow" && (!l.tcpReached.Load() || !l.udpReached.Load()) {
				time.Sleep(150 * time.Millisecond)
			}
			files.ServeHTTP(w, r)
		}))
		defer s.Close()
		shows(t, first(t, r, strings.Replace(s.URL, "127.0.0.1", "localhost", 1)+"/"), "<p>done")
		return l.tcpReached.Load(), l.udpReached.Load()
	}
	// The check can fail: a browser that may reach loopback gets there.
	open, closed := newRenderer(t, Options{}), newRenderer(t, Options{})
	evenWithNoOtherInterface := []chromedp.ExecAllocatorOption{
		chromedp.Flag("allow-loopback-in-peer-connection", true), chromedp.Flag("use-fake-ui-for-media-stream", true),
	}
	open.browser.flags = append(evenWithNoOtherInterface, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if tcp, udp := visit(open, 60); !tcp || !udp {
		t.Errorf("a browser that was free to connect: TCP %t, UDP %t", tcp, udp)
	}
	closed.browser.flags = slices.Concat(evenWithNoOtherInterface, closed.browser.flags)
	if tcp, udp := visit(closed, 10); tcp || udp {
		t.Errorf("the browser got out: TCP %t, UDP %t", tcp, udp)
	}
}

func TestBadPagesAndCrashesAreSurvived(t *testing.T) {
	s := newSite(t, map[string]string{
		"/good":   add + `<script>add("good")</script>`,
		"/busy":   "<script>for (;;);</script>",
		"/greedy": "<script>for (const all = []; ;) all.push(new Uint8Array(64 << 20).fill(1))</script>",
		"/chatty": "<script>for (let i = 0; i < 1100; i++) fetch('/good?' + i)</script>",
	})
	r := newRenderer(t, Options{Timeout: time.Minute})
	shows(t, first(t, r, s.URL+"/good"), "<p>good")
	webtest.Must(0, chromedp.FromContext(r.browser.running.ctx).Browser.Process().Kill())
	shows(t, first(t, r, s.URL+"/good"), "<p>good")
	fails(t, first(t, r, s.URL+"/chatty"), "more requests than the limit")
	if runtime.GOOS == "linux" {
		fails(t, first(t, r, s.URL+"/greedy"), "memory")
	}
	r.options.Timeout = time.Second
	fails(t, first(t, r, s.URL+"/busy"), "timed out")
	r.options.Timeout = time.Minute
	shows(t, first(t, r, s.URL+"/good"), "<p>good")
}

func TestMissingBrowser(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Find("/no/such/chromium")
	webtest.ErrorHas(t, err, "/no/such/chromium cannot be run")
	r := New(webtest.Must(fetch.NewClient(fetch.Options{})), Options{Path: "chromium"})
	defer r.Close()
	fails(t, first(t, r, newSite(t, map[string]string{"/": "<p>"}).URL+"/"), "chromium cannot be run")
}
