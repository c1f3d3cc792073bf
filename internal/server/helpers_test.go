package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"example.com/percolator/config"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/store/pebblestore"
)

const testToken = "a-token-for-the-tests"

// daemon is an endpoint over a store on disk, with a site for it to crawl.
type daemon struct {
	testing.TB
	*Endpoint
	service *Service
	site    string
	client  *http.Client
}

// start runs a daemon. Either function may be nil.
func start(t testing.TB, settings func(*config.Config), limit func(*limits)) *daemon {
	cfg := config.Default()
	cfg.Listen = "127.0.0.1:0"
	if settings != nil {
		settings(&cfg)
	}
	st := must(pebblestore.Open(t.TempDir()))
	index := must(observers.Open(t.Context(), st, observers.Options{}))
	site := httptest.NewServer(http.HandlerFunc(testSite))
	d := &daemon{t, must(Listen(cfg, testToken)), NewService(index, cfg, slog.New(slog.DiscardHandler), true), site.URL, &http.Client{
		Transport:     &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if limit != nil {
		limit(&d.limits)
	}
	stopped := make(chan error)
	go func() { stopped <- d.Serve(t.Context(), d.service) }()
	t.Cleanup(func() {
		d.client.CloseIdleConnections()
		for _, err := range []error{<-stopped, index.Close(), st.Close()} {
			if err != nil {
				t.Error(err)
			}
		}
		site.Close()
	})
	return d
}

const bigPage = 24 << 20 // more than a connection's buffers hold

func testSite(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/":
		fmt.Fprint(w, `<title>=cmd()</title><a href=/a>a</a><a href=/gone> @gone</a>`)
	case "/a":
		fmt.Fprint(w, `<a href=/b>b</a><a href=/c>c</a>`)
	case "/b", "/c", "/spare":
		fmt.Fprint(w, `<p>twins <script>alert(1)</script>`)
	case "/big":
		_, _ = w.Write(make([]byte, bigPage))
	default:
		http.NotFound(w, r)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type response struct {
	status int
	header http.Header
	body   string
}

// code returns the code of an error, or nothing if the body is not a whole one.
func (r response) code() api.Code {
	var f api.Failure
	if json.Unmarshal([]byte(r.body), &f) != nil || f.Error == nil || f.Error.Message == "" || f.Error.Hint == "" || statuses[f.Error.Code] != r.status {
		return ""
	}
	return f.Error.Code
}

// request makes one with the token. SITE stands for the site's origin, and headers come in pairs.
func (d *daemon) request(pattern, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(strings.ReplaceAll(pattern, "SITE", d.site), " ")
	r := must(http.NewRequestWithContext(d.Context(), method, d.URL()+path, strings.NewReader(strings.ReplaceAll(body, "SITE", d.site))))
	r.Header.Set("Authorization", "Bearer "+testToken)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	return r
}

func (d *daemon) do(pattern, body string, headers ...string) response {
	r, err := d.client.Do(d.request(pattern, body, headers...))
	if err != nil {
		panic(err)
	}
	defer r.Body.Close()
	return response{r.StatusCode, r.Header, string(must(io.ReadAll(r.Body)))}
}

// ok returns the body of a request that must succeed.
func (d *daemon) ok(pattern, body string, headers ...string) string {
	d.Helper()
	r := d.do(pattern, body, headers...)
	if r.status != http.StatusOK {
		d.Fatalf("%s: %d %s", pattern, r.status, r.body)
	}
	return r.body
}

func (d *daemon) crawl(seeds string) {
	d.ok("POST /v1/ingest", seeds)
	d.ok("GET /v1/wait", "")
}

// open sends a request on a connection of its own, and reads nothing.
func (d *daemon) open(pattern string) net.Conn {
	conn := must(net.Dial("tcp", d.listener.Addr().String()))
	context.AfterFunc(d.Context(), func() { conn.Close() })
	if err := d.request(pattern, "").Write(conn); err != nil {
		d.Fatal(err)
	}
	return conn
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.2000s", part, text)
		}
	}
}
