//go:build linux

package endtoend

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/store/mongostore/localcluster"
	"example.com/percolator/store/mongostore/mongotest"
)

// lease is short, to keep the tests so.
const lease = 3 * time.Second

// serveManual returns the first page of the PostgreSQL manual. It calls before ahead of each answer.
func serveManual(t testing.TB, before func(*http.Request)) (seed string) {
	dir := os.Getenv("PERCOLATOR_MANUAL")
	if dir == "" {
		t.Skip("skipped: PERCOLATOR_MANUAL does not name the PostgreSQL manual's folder")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before(r)
		// A file server would redirect index.html.
		file, err := os.OpenInRoot(dir, "."+r.URL.Path)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		defer file.Close()
		http.ServeContent(w, r, r.URL.Path, time.Time{}, file)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/index.html"
}

// workforce starts daemons on one store, and returns them once they know each other's shares.
// Each has a name of its own as its user agent.
func workforce(t testing.TB, n int, settings ...string) map[string]daemon {
	daemons := map[string]daemon{}
	for _, name := range []string{"first", "second", "third"}[:n] {
		daemons[name] = newIndex(t, append([]string{"LEASE=" + lease.String(), "FETCH_USER_AGENT=" + name}, settings...)...).serve()
	}
	time.Sleep(lease / 2)
	return daemons
}

// clusterCrawl is three daemons crawling one site.
type clusterCrawl struct {
	index
	daemons map[string]daemon
	seed    string
	want    []string
	pages   int64

	asked   atomic.Int64
	fetcher atomic.Pointer[string] // who asked last
}

func startClusterCrawl(t *testing.T, uri string) *clusterCrawl {
	c := &clusterCrawl{index: newIndex(t, "STORE="+uri, "LEASE="+lease.String())}
	note := func(r *http.Request) {
		c.fetcher.Store(new(r.UserAgent()))
		c.asked.Add(1)
	}
	if long {
		c.seed = serveManual(t, note)
	} else {
		site := testsite.New(t)
		testsite.Generate(site, 1, 40, 8)
		site.Before(note)
		c.seed = site.URL + "/"
	}
	c.want = freshExport(t, c.seed)
	c.pages = c.asked.Swap(0)
	c.daemons = workforce(t, 3, "STORE="+uri)
	c.run("ingest", "--detach", c.seed)
	return c
}

// fetcherAfter waits for a part of the site to be asked for, and names the daemon that is at it.
func (c *clusterCrawl) fetcherAfter(part float64) string {
	await(c.t, "the crawl to get on", func() bool { return float64(c.asked.Load()) > part*float64(c.pages) })
	return *c.fetcher.Load()
}

// settle waits through a daemon's API, since the command 'wait' would be one more worker.
func (d daemon) settle() { d.get("/v1/wait") }

func (c *clusterCrawl) finish() {
	c.t.Helper()
	for _, d := range c.daemons {
		d.settle()
	}
	c.check(c.want)
	c.checkFeed()
	for name, d := range c.daemons {
		commits := d.metrics()["percolator_commits_total"]
		if c.t.Logf("the %s daemon made %.0f commits", name, commits); commits < 2 {
			c.t.Error("it took no part")
		}
		d.stop()
	}
	c.t.Logf("%d requests, against %d on Pebble", c.asked.Load(), c.pages)
}

func TestClusterMatchesPebble(t *testing.T) {
	startClusterCrawl(t, mongotest.URI(t)).finish()
}

func TestClusterOutlivesAKilledAndAStoppedDaemon(t *testing.T) {
	c := startClusterCrawl(t, mongotest.URI(t))
	killed := c.fetcherAfter(0.1)
	c.daemons[killed].kill()
	delete(c.daemons, killed)

	await(t, "another daemon to take the host", func() bool { return *c.fetcher.Load() != killed })
	stopped := *c.fetcher.Load()
	c.daemons[stopped].signal(syscall.SIGSTOP)
	await(t, "the last daemon to take the host", func() bool { return *c.fetcher.Load() != stopped })
	c.daemons[stopped].signal(syscall.SIGCONT)
	c.finish()
}

func TestClusterOutlivesAPrimary(t *testing.T) {
	onlyInLongMode(t)
	mongo := mongotest.Cluster(t, localcluster.Options{Members: 3, ElectionTimeout: pick(2*time.Second, 5*time.Second)})
	c := startClusterCrawl(t, mongo.URI())
	primary, err := mongo.Primary(t.Context(), 0)
	must(t, err)
	c.fetcherAfter(0.2)
	must(t, primary.Kill())
	c.finish()
}

// A daemon joins and another leaves during the crawl, so that hosts change hands.
func TestOneDaemonAtATimeFetchesFromAHost(t *testing.T) {
	store := "STORE=" + mongotest.URI(t)
	var (
		mu       sync.Mutex
		turns    = map[string][]string{} // for each host, the daemons in turn
		inFlight = map[string][]*http.Request{}
		seeds    []string
	)
	for range 10 {
		site := testsite.New(t)
		site.Link("/", strings.Split("abcde", "")...)
		site.Before(func(r *http.Request) {
			mu.Lock()
			for _, other := range inFlight[r.Host] {
				if other.Context().Err() == nil && other.UserAgent() != r.UserAgent() {
					t.Errorf("the %s and %s daemons fetched from %s at once", other.UserAgent(), r.UserAgent(), r.Host)
				}
			}
			if seen := turns[r.Host]; len(seen) == 0 || seen[len(seen)-1] != r.UserAgent() {
				turns[r.Host] = append(seen, r.UserAgent())
			}
			inFlight[r.Host] = append(inFlight[r.Host], r)
			mu.Unlock()
			time.Sleep(time.Second)
		})
		seeds = append(seeds, site.URL+"/")
	}
	countTurns := func() (n int) {
		mu.Lock()
		defer mu.Unlock()
		for _, seen := range turns {
			n += len(seen)
		}
		return n
	}

	daemons, ix := workforce(t, 2, store, "FETCH_CONNECTIONS=1"), newIndex(t, store)
	ix.run(append([]string{"ingest", "--detach"}, seeds...)...)
	await(t, "every host to be asked", func() bool { return countTurns() >= len(seeds) })
	third := newIndex(t, store, "LEASE="+lease.String(), "FETCH_USER_AGENT=third", "FETCH_CONNECTIONS=1").serve()
	time.Sleep(lease / 2)
	daemons["first"].stop()
	third.settle()
	if countTurns() == len(seeds) {
		t.Error("no host changed hands")
	}
	ix.run("verify")
}

func TestBackupMovesBetweenStores(t *testing.T) {
	mongo := newIndex(t, "STORE="+mongotest.URI(t), "LEASE="+lease.String())
	site := testsite.New(t)
	editor := testsite.Generate(site, 1, pick(20, 200), 5)
	move := func(from, to index) {
		t.Helper()
		file := filepath.Join(t.TempDir(), "backup")
		from.run("backup", file)
		to.run("restore", file)
		to.check(from.export())
		if to.run("changes", "--json") != from.run("changes", "--json") {
			t.Error("the feed is not the same after a restore")
		}
		// The copy goes on where the original left off.
		for range 10 {
			editor.Edit()
		}
		to.run("refresh")
		to.check(freshExport(t, site.URL+"/"))
	}
	pebble := newIndex(t)
	pebble.run("ingest", site.URL+"/")
	move(pebble, mongo)
	move(mongo, newIndex(t))
}

func TestRefusalsNameTheCauseAndNoPassword(t *testing.T) {
	refused := func(t *testing.T, address, cause string) {
		t.Parallel()
		uri, ix := "mongodb://nobody:s3cret@"+address, newIndex(t)
		for _, p := range []*process{ix.start("status", "--store", uri), ix.start("serve", "--listen", "127.0.0.1:0", "--store", uri)} {
			if said := p.fail() + p.stdout.String(); !strings.Contains(said, cause) || strings.Contains(said, "s3cret") {
				t.Errorf("%s said this, want %q and no password:\n%s", p.cmd.Args[1], cause, said)
			}
		}
	}
	t.Run("unreachable", func(t *testing.T) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer silent.Close()
		refused(t, silent.Addr().String(), "cannot be reached")
	})
	t.Run("login", func(t *testing.T) {
		refused(t, strings.TrimPrefix(mongotest.URI(t), "mongodb://"), "refused the login")
	})
}
