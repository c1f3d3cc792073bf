package fetch

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"example.com/percolator/internal/web/internal/webtest"
)

func TestPolitenessSettings(t *testing.T) {
	hosts := []HostOptions{
		{Host: "A.test", Politeness: Politeness{Connections: 2}},
		{Host: "http://a.test:81", Politeness: Politeness{Rate: 1}},
	}
	c := newClient(t, Options{Hosts: hosts})
	for origin, want := range map[string]Politeness{
		"https://b.test": {4, 5}, "http://localhost:1": {8, 0}, "http://a.test": {2, 5}, "http://a.test:81": {2, 1},
	} {
		webtest.Equal(t, origin, c.hosts.ruleFor(origin).Politeness, want)
		webtest.Equal(t, origin, c.Connections(origin+"/x"), want.Connections)
	}
	asked := newClient(t, Options{Politeness: Politeness{Rate: 2}})
	webtest.Equal(t, "loopback, asked", asked.hosts.ruleFor("http://localhost").Rate, 2)
}

// These tests bound waits from below only, which a slow machine cannot fail.
func TestRests(t *testing.T) {
	now := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) // the server's clock is wrong
	for name, c := range map[string]struct {
		routes routes
		rate   float64
		least  time.Duration
	}{
		"Retry-After in seconds": {routes{"/": inTurn(status(429, "Retry-After", "1"), ok(""))}, 0, time.Second},
		"Retry-After as a date": {routes{"/": inTurn(status(503, "Date", now.Format(http.TimeFormat),
			"Retry-After", now.Add(time.Second).Format(http.TimeFormat)), ok(""))}, 0, time.Second},
		"429 alone":   {routes{"/": inTurn(status(429), ok(""))}, 0, 500 * time.Millisecond},
		"Crawl-delay": {routes{"/": ok(""), robotsPath: ok("User-agent: *\nCrawl-delay: 0.2")}, 0, 400 * time.Millisecond},
		"rate":        {routes{"/": ok("")}, 5, 400 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, client, start := newSite(t, c.routes), newClient(t, Options{Politeness: Politeness{Rate: c.rate}}), time.Now()
			for range 3 {
				expect(t, get(t, client, s.URL+"/"), OK, "")
			}
			if took := time.Since(start); took < c.least {
				t.Errorf("took %v, want at least %v", took, c.least)
			}
		})
	}
}

func TestRateLimitedHostServesEveryPage(t *testing.T) {
	t.Parallel()
	limiter := rate.NewLimiter(10, 2)
	s := newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		if !limiter.Allow() {
			status(429, "Retry-After", "0.2")(w, r)
		}
	}})
	c := newClient(t, Options{})
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() { expect(t, get(t, c, s.URL+"/"), OK, "") })
	}
	wg.Wait()
}

func TestBusyHostKeepsToItsConnectionsAndHoldsUpNoOther(t *testing.T) {
	var inFlight atomic.Int32
	arrived, release := make(chan bool, 10), make(chan bool)
	slow := newSite(t, routes{"*": func(http.ResponseWriter, *http.Request) {
		if inFlight.Add(1) > 2 {
			t.Error("too many connections")
		}
		arrived <- true
		<-release
		inFlight.Add(-1)
	}})
	c := newClient(t, Options{MaxConnections: 3, Politeness: Politeness{Connections: 2}})
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() { expect(t, get(t, c, slow.URL+"/"), OK, "") })
	}
	<-arrived
	<-arrived
	expect(t, get(t, c, newSite(t, routes{"/": ok("")}).URL+"/"), OK, "")
	close(release)
	wg.Wait()
}

func TestHostTableIsBounded(t *testing.T) {
	table := newHostTable(Options{}, nil)
	busy := table.acquire("http://busy")
	for i := range 80_000 {
		table.release(table.acquire(fmt.Sprint("http://h", i)))
	}
	if n := table.recent.EstimatedSize(); n < 10_000 || n > 60_000 || table.acquire("http://busy") != busy {
		t.Errorf("%d idle hosts are kept, or one in use was dropped", n)
	}
}
