package fetch

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/percolator/internal/web/internal/webtest"
)

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// crawl fetches n URLs of a pattern in order, a few at once, and counts the results.
func crawl(t *testing.T, c *Client, pattern string, n int) (good, failed, notAsked int) {
	var next atomic.Int32
	var mu sync.Mutex
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for i := next.Add(1); int(i) <= n; i = next.Add(1) {
				got := mustFetch(t, c, Request{URL: fmt.Sprintf(pattern, i), Named: true, IgnoreRobots: true})
				mu.Lock()
				switch {
				case got.NotAsked:
					if notAsked++; got.Status != 0 || got.Outcome != Failed || !strings.HasPrefix(got.Reason, "not asked") || time.Until(got.RetryAt) <= 0 {
						t.Errorf("not asked: %+v", got)
					}
				case got.Outcome == OK:
					good++
				default:
					failed++
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	return good, failed, notAsked
}

// failuresOf are ways for pages to fail, each with enough pages to put their host under suspicion.
var failuresOf = map[string]struct {
	handler http.HandlerFunc
	pages   int
}{
	"500":            {status(500), 300},
	"time-outs":      {hang, 30},
	"a long rest":    {status(429, "Retry-After", "3600"), 30},
	"short rests":    {status(503, "Retry-After", "10"), 30},
	"closed sockets": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 300},
}

func TestFailingSectionStarvesNoOther(t *testing.T) {
	for name, failure := range failuresOf {
		for layout, paths := range map[string]struct{ bad, good, home string }{
			"sections":          {"/api/%d", "/docs/%d", "good"},
			"flat":              {"/?id=%d&bad", "/?id=%d", "good"},
			"the home page too": {"/api/%d", "/docs/%d", "bad"},
		} {
			runTimeless(t, name+", "+layout, func(t *testing.T) {
				c, _ := pipedClient(t, Options{}, routes{"*": func(w http.ResponseWriter, r *http.Request) {
					if strings.HasPrefix(r.RequestURI, "/api/") || strings.HasSuffix(r.RequestURI, "bad") || r.RequestURI == "/" && paths.home == "bad" {
						failure.handler(w, r)
					}
				}})
				get(t, c, pipedOrigin+"/")
				_, failed, notAsked := crawl(t, c, pipedOrigin+paths.bad, failure.pages)
				if paths.home == "good" {
					webtest.Equal(t, "failed and not asked", []int{failed, notAsked}, []int{failure.pages, 0})
				}
				good, _, _ := crawl(t, c, pipedOrigin+paths.good, 20)
				webtest.Equal(t, "good pages", good, 20)
			})
		}
	}
}

// runTimeless runs a subtest on a fake clock.
func runTimeless(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestFailingHostIsLeftInPeace(t *testing.T) {
	for name, failure := range failuresOf {
		runTimeless(t, name, func(t *testing.T) {
			c, s := pipedClient(t, Options{}, routes{"*": failure.handler})
			if _, failed, _ := crawl(t, c, pipedOrigin+"/%d/", 2000); failed > failure.pages {
				t.Errorf("%d pages were asked", failed)
			}
			s.set("*", ok(""))
			got := get(t, c, pipedOrigin+"/1/")
			webtest.Equal(t, "not asked, and down", []bool{got.NotAsked, got.HostDown}, []bool{true, false})
			time.Sleep(time.Second)
			// A user's refresh overrules our verdict, but not the host's own wish.
			got = mustFetch(t, c, Request{URL: pipedOrigin + "/1/", Named: true, Since: time.Now()})
			webtest.Equal(t, "not asked on a refresh", got.NotAsked, name == "a long rest")
		})
	}
}

func TestRateLimitIsObeyedThoughTheHomePageIsCached(t *testing.T) {
	s, c := newSite(t, routes{"/": ok(""), "*": inTurn(ok(""), status(429, "Retry-After", "3600"))}), newClient(t, Options{})
	get(t, c, s.URL+"/")
	get(t, c, s.URL+"/docs/0")
	if _, failed, _ := crawl(t, c, s.URL+"/docs/%d", 200); failed > 20 {
		t.Errorf("%d pages were asked", failed)
	}
}

func TestOnePageNeverCondemnsItsHost(t *testing.T) {
	s, c := newSite(t, routes{"/": status(429, "Retry-After", "3600"), "*": ok("")}), newClient(t, Options{})
	for range 5 {
		got := get(t, c, s.URL+"/")
		if got.Status != 429 || !got.Wall || time.Until(got.RetryAt) < 50*time.Minute {
			t.Errorf("got %+v", got)
		}
	}
	webtest.Equal(t, "requests", s.count("/"), 5)
	expect(t, get(t, c, s.URL+"/other"), OK, "")
}

func TestHostThatRefusesConnectionsIsDown(t *testing.T) {
	s, c := newSite(t, routes{"*": ok("")}), newClient(t, Options{Tries: 1})
	get(t, c, s.URL+"/")
	s.Close()
	if _, failed, _ := crawl(t, c, s.URL+"/%d/", 200); failed > 16 {
		t.Errorf("%d pages were asked", failed)
	}
	for _, client := range []*Client{c, newClient(t, Options{Tries: 1})} { // the second learns it from robots.txt
		got := get(t, client, s.URL+"/x")
		expect(t, got, Failed, "connection refused")
		webtest.Equal(t, "not asked, and down", got.NotAsked && got.HostDown, true)
	}
}

func TestBriefFaultsAreTriedAgain(t *testing.T) {
	s := newSite(t, routes{"/": inTurn(status(502), status(503), ok(""))})
	expect(t, get(t, newClient(t, Options{}), s.URL+"/"), OK, "")
}
