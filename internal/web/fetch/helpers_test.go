package fetch

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

// routes maps request targets to handlers. "*" takes the rest but for robots.txt; without it they get 404.
type routes map[string]http.HandlerFunc

// site is a loopback server that counts its requests.
type site struct {
	*httptest.Server
	routes routes

	mu   sync.Mutex
	hits map[string]int
}

func newSite(t testing.TB, r routes) *site {
	s := unstartedSite(t, r)
	s.Start()
	return s
}

func unstartedSite(t testing.TB, r routes) *site {
	s := &site{routes: r, hits: map[string]int{}}
	s.Server = httptest.NewUnstartedServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.hits[r.RequestURI]++
	s.hits["*"]++
	handler := s.routes[r.RequestURI]
	if handler == nil && r.URL.Path != robotsPath {
		handler = s.routes["*"]
	}
	s.mu.Unlock()
	if handler == nil {
		handler = http.NotFound
	}
	handler(w, r)
}

func (s *site) set(target string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes[target] = handler
}

func (s *site) count(target string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hits[target]
}

// reply answers with a status, a body and pairs of header names and values.
func reply(code int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Add(header[i], header[i+1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func status(code int, header ...string) http.HandlerFunc { return reply(code, "", header...) }
func ok(body string, header ...string) http.HandlerFunc  { return reply(http.StatusOK, body, header...) }
func redirect(to string) http.HandlerFunc                { return status(http.StatusFound, "Location", to) }

// inTurn uses each handler once, and the last from then on.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := handlers[0]
		handlers = handlers[min(1, len(handlers)-1):]
		mu.Unlock()
		handler(w, r)
	}
}

func newClient(t testing.TB, options Options) *Client {
	c := webtest.Must(NewClient(options))
	t.Cleanup(c.Close)
	return c
}

// mustFetch returns a released Response with a copy of its body.
func mustFetch(t testing.TB, c *Client, req Request) Response {
	got := webtest.Must(c.Fetch(t.Context(), req))
	defer got.Release()
	got.Body = bytes.Clone(got.Body)
	return got
}

// get fetches a URL whose host the user named.
func get(t testing.TB, c *Client, url string) Response {
	return mustFetch(t, c, Request{URL: url, Named: true})
}

func expect(t testing.TB, got Response, outcome Outcome, inReason string) {
	t.Helper()
	if got.Outcome != outcome || !strings.Contains(got.Reason, inReason) {
		t.Errorf("got %v (%d) %q, want %v with %q", got.Outcome, got.Status, got.Reason, outcome, inReason)
	}
}

// pipes is a listener whose connections are in memory, so that a test's clock can be fake.
type pipes struct {
	net.Listener
	conns  chan net.Conn
	closed chan struct{}
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// dial may be called after the test's last request, which another connection has served.
func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.conns <- far:
		return near, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p pipes) Close() error   { close(p.closed); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

const pipedOrigin = "http://localhost"

func pipedClient(t *testing.T, options Options, r routes) (*Client, *site) {
	listener, s := pipes{conns: make(chan net.Conn), closed: make(chan struct{})}, &site{routes: r, hits: map[string]int{}}
	server := &http.Server{Handler: s}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	c := newClient(t, options)
	c.network.transports[route{}].DialContext = listener.dial
	return c, s
}
