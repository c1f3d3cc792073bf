package fetch

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/percolator/internal/web/internal/webtest"
)

const forbidAll = "User-agent: *\nDisallow: /\n"

func TestRobotsAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		robots http.HandlerFunc
		want   Outcome
	}{
		"forbids":        {ok(forbidAll), Blocked},
		"404":            {status(404), OK},
		"403":            {status(403), OK},
		"503":            {status(503), Failed},
		"429":            {status(429, "Retry-After", "3600"), Failed},
		"five redirects": {redirect("/1"), Blocked},
		"a loop":         {redirect("/robots.txt"), OK},
		"huge":           {ok(forbidAll + strings.Repeat("# padding\n", 300_000) + "Allow: /page"), Blocked},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, routes{robotsPath: c.robots, "/page": ok("x"),
				"/1": redirect("/2"), "/2": redirect("/3"), "/3": redirect("/4"), "/4": redirect("/5"), "/5": ok(forbidAll)})
			client := newClient(t, Options{})
			got := get(t, client, s.URL+"/page")
			if webtest.Equal(t, "outcome", got.Outcome, c.want); c.want != OK {
				expect(t, got, c.want, "robots.txt")
				webtest.Equal(t, "page requests", s.count("/page"), 0)
			}
		})
	}
}

func TestRobotsIsFetchedOncePerAsking(t *testing.T) {
	s := newSite(t, routes{robotsPath: ok(forbidAll), "*": ok("x")})
	c := newClient(t, Options{})
	round := func(since time.Time, want Outcome, requests int) {
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() { expect(t, mustFetch(t, c, Request{URL: s.URL + "/", Named: true, Since: since}), want, "") })
		}
		wg.Wait()
		webtest.Equal(t, "robots.txt requests", s.count(robotsPath), requests)
	}
	expect(t, mustFetch(t, c, Request{URL: s.URL + "/", Named: true, IgnoreRobots: true}), OK, "")
	round(time.Time{}, Blocked, 1)
	s.set(robotsPath, ok(""))
	round(time.Time{}, Blocked, 1)
	round(time.Now(), OK, 2)
}
