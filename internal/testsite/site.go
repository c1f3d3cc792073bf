// Package testsite is a web site for tests. It runs on loopback, can be edited
// while it is crawled, by hand or from a seed, and counts its requests.
package testsite

import (
	"crypto/sha256"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// RobotsPath is where a site has its robots.txt.
const RobotsPath = "/robots.txt"

// Page is what a path answers. The first field that is set, of Handler, Status,
// Redirect and Raw, decides how. With none, it is HTML made of Text and Links.
type Page struct {
	Handler  http.HandlerFunc
	Status   int    // with no body
	Redirect string // the Location of a 301
	Raw      string // the whole body
	Type     string // the Content-Type. Default: HTML in UTF-8.

	Text  string
	Links []string // as they are written in the page
}

// Body returns what a page with content sends.
func (p Page) Body() string {
	if p.Raw != "" {
		return p.Raw
	}
	var b strings.Builder
	fmt.Fprintf(&b, "<!doctype html><p>%s</p>\n", html.EscapeString(p.Text))
	for _, link := range p.Links {
		fmt.Fprintf(&b, "<a href=\"%s\">to %[1]s</a>\n", html.EscapeString(link))
	}
	return b.String()
}

// Sitemap returns a page that lists urls.
func Sitemap(urls ...string) Page {
	var b strings.Builder
	for _, url := range urls {
		fmt.Fprintf(&b, "<url><loc>%s</loc></url>\n", html.EscapeString(url))
	}
	return Page{Type: "application/xml", Raw: `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">` + b.String() + "</urlset>"}
}

// Traffic is what a site has been asked.
type Traffic struct {
	Requests map[string]int // by path and query
	Bodies   int            // 200 answers, apart from those of handlers and for robots.txt
}

// Site is a running site. A path that it lacks is a 404. It is safe for concurrent use.
type Site struct {
	// URL is the site's origin, with no slash after it.
	URL string

	mu       sync.Mutex
	pages    map[string]Page
	traffic  Traffic
	before   func(*http.Request)
	override func(path string) (Page, bool)
}

// New starts an empty site, which stops when the test ends.
func New(t testing.TB) *Site {
	s := &Site{pages: map[string]Page{}, traffic: Traffic{Requests: map[string]int{}}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Set puts a page at a path, which may have a query. A path that ends in * takes all that begin like it.
func (s *Site) Set(path string, p Page) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = p
}

// Link puts at path a page with these links, whose text is its path.
func (s *Site) Link(path string, links ...string) { s.Set(path, Page{Text: path, Links: links}) }

// Delete removes a page.
func (s *Site) Delete(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pages, path)
}

// Page returns the page at a path. One that is missing has the status 404.
func (s *Site) Page(path string) Page {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, ok := s.pages[path]
	for end := len(path); !ok && end > 0; end-- {
		p, ok = s.pages[path[:end]+"*"]
	}
	if !ok {
		return Page{Status: http.StatusNotFound}
	}
	p.Links = slices.Clone(p.Links)
	return p
}

// Paths returns the paths that have a page, in order.
func (s *Site) Paths() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.pages))
}

// Before has hook called ahead of each answer, which it may hold up. Nil removes it.
func (s *Site) Before(hook func(*http.Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = hook
}

// Override has a function answer for the paths that it takes, while the pages stay as they are. Nil removes it.
func (s *Site) Override(answer func(path string) (p Page, taken bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.override = answer
}

func (s *Site) answer(path string) Page {
	s.mu.Lock()
	override := s.override
	s.mu.Unlock()
	if override != nil {
		if p, taken := override(path); taken {
			return p
		}
	}
	return s.Page(path)
}

// Stall keeps the site from answering for a path until release is called, or the request is given up.
func (s *Site) Stall(path string) (asked <-chan struct{}, release func()) {
	seen, released := make(chan struct{}), make(chan struct{})
	see := sync.OnceFunc(func() { close(seen) })
	s.Before(func(r *http.Request) {
		if r.URL.Path == path {
			see()
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
	})
	return seen, sync.OnceFunc(func() { close(released) })
}

// TakeTraffic returns the traffic since it was last taken.
func (s *Site) TakeTraffic() (taken Traffic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken, s.traffic = s.traffic, Traffic{Requests: map[string]int{}}
	return taken
}

// ServeHTTP answers with an ETag, and honours it.
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := r.URL.RequestURI()
	s.mu.Lock()
	s.traffic.Requests[path]++
	before := s.before
	s.mu.Unlock()
	if before != nil {
		before(r)
	}
	switch p := s.answer(path); {
	case p.Handler != nil:
		p.Handler(w, r)
	case p.Status != 0:
		w.WriteHeader(p.Status)
	case p.Redirect != "":
		w.Header().Set("Location", p.Redirect)
		w.WriteHeader(http.StatusMovedPermanently)
	default:
		s.serveContent(w, r, p)
	}
}

func (s *Site) serveContent(w http.ResponseWriter, r *http.Request, p Page) {
	if p.Type == "" {
		p.Type = "text/html; charset=utf-8"
	}
	body := p.Body()
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(p.Type+body)))
	w.Header().Set("ETag", etag)
	if r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	if r.URL.Path != RobotsPath {
		s.mu.Lock()
		s.traffic.Bodies++
		s.mu.Unlock()
	}
	w.Header().Set("Content-Type", p.Type)
	_, _ = io.WriteString(w, body) // the crawler may have been killed
}
