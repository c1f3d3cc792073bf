package fetch

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/percolator/internal/web/internal/webtest"
)

var oneConnection = Options{Politeness: Politeness{Connections: 1}}

func TestLongCrawlDelayIsSimplyFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var seconds []int
		c, _ := pipedClient(t, oneConnection, routes{robotsPath: ok("User-agent: *\nCrawl-delay: 31"), "*": func(http.ResponseWriter, *http.Request) {
			seconds = append(seconds, int(time.Since(start).Seconds()))
		}})
		var wg sync.WaitGroup
		for i := range 5 {
			wg.Go(func() {
				expect(t, mustFetch(t, c, Request{URL: fmt.Sprint(pipedOrigin, "/", i), Named: true, Patient: true}), OK, "")
			})
		}
		synctest.Wait()
		got := get(t, c, pipedOrigin+"/now")
		expect(t, got, Failed, "Crawl-delay")
		if !got.NotAsked || !got.RetryAt.Equal(start.Add(31*time.Second)) || time.Since(start) > 0 {
			t.Errorf("after %v, an impatient request got %+v", time.Since(start), got)
		}
		time.Sleep(10 * time.Second)
		expect(t, get(t, c, pipedOrigin+"/next"), OK, "")
		webtest.Equal(t, "an impatient request's turn", time.Since(start), 31*time.Second)
		wg.Wait()
		webtest.Equal(t, "times", seconds, []int{0, 31, 62, 93, 124, 155})
	})
}

func TestUnwantedRequestIsWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := pipedClient(t, oneConnection, routes{robotsPath: ok("User-agent: *\nCrawl-delay: 20"), "/slow": hang, "/": redirect("/hop")})
		ask := func(path string, wanted func(string) bool) Response {
			return mustFetch(t, c, Request{URL: pipedOrigin + path, Named: true, Patient: true, Wanted: wanted})
		}
		webtest.Equal(t, "withdrawn", ask("/", func(string) bool { return false }).Withdrawn, true)
		webtest.Equal(t, "requests", s.count("*"), 0)
		expect(t, ask("/", func(key string) bool { return key == pipedOrigin+"/" }), Redirect, "")

		withdrawnSoon := func(what string) {
			var forgotten atomic.Bool
			start := time.Now()
			time.AfterFunc(2500*time.Millisecond, func() { forgotten.Store(true) })
			got := ask("/hop", func(string) bool { return !forgotten.Load() })
			if !got.Withdrawn || time.Since(start) > 4*time.Second {
				t.Errorf("waiting for %s: after %v, got %+v", what, time.Since(start), got)
			}
		}
		withdrawnSoon("its turn")
		time.Sleep(time.Minute)
		var wg sync.WaitGroup
		wg.Go(func() { ask("/slow", nil) })
		synctest.Wait()
		withdrawnSoon("a connection")
		wg.Wait()
		webtest.Equal(t, "requests for the unwanted", s.count("/hop"), 0)
	})
}

func TestRestingHostIsAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := pipedClient(t, oneConnection, routes{"*": hang})
		for i := 0; !get(t, c, fmt.Sprint(pipedOrigin, "/", i)).NotAsked; i++ {
			if i > 20 {
				t.Fatal("a silent host is still asked")
			}
		}
		s.set("/1", ok("")) // though no witness is well
		time.Sleep(downTime)
		expect(t, get(t, c, pipedOrigin+"/1"), OK, "")
	})
}
