//go:build linux

package endtoend

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/percolator/internal/server"
	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/store"
	"example.com/percolator/store/pebblestore"
)

const killedPages = 600

// killTally is what the kills on one commit path came to.
type killTally struct {
	crawl, refresh, backfill, collection int
	requests, repeats                    int
}

func (k killTally) kills() int { return k.crawl + k.refresh + k.backfill + k.collection }

// killer takes one index through each kind of work, killing whatever does it.
type killer struct {
	index
	*killTally
	site *testsite.Site
	rand *rand.Rand

	asked atomic.Int64 // requests to the site
	hold  sync.RWMutex // keeps the site from answering
}

func TestKilledAgainAndAgain(t *testing.T) {
	onBothCommitPaths(t, func(t *testing.T, commit string) {
		t.Parallel()
		var tally killTally
		for seed := uint64(1); tally.kills() < pick(1, 100) && !t.Failed(); seed++ {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				k := &killer{index: newIndex(t, commit), killTally: &tally, site: testsite.New(t), rand: rand.New(rand.NewPCG(seed, 0))}
				k.round(testsite.Generate(k.site, seed, killedPages, 5), strings.HasSuffix(commit, "two-phase"))
			})
		}
		t.Logf("%d kills: %+v", tally.kills(), tally)
	})
}

func (k *killer) round(editor *testsite.Editor, twoPhase bool) {
	seed := k.site.URL + "/"
	k.site.Before(func(*http.Request) {
		k.asked.Add(1)
		k.hold.RLock()
		defer k.hold.RUnlock()
	})
	edit := func() []string {
		for range 100 {
			editor.Edit()
		}
		return freshExport(k.t, seed)
	}
	check := func(want []string) {
		k.t.Helper()
		k.run("wait")
		k.check(want)
		k.checkFeed()
	}

	want := freshExport(k.t, seed)
	k.crawl += k.interruptJob("ingest", seed)
	check(want)

	want = edit()
	k.refresh += k.interruptJob("refresh")
	check(want)

	k.dropExtract()
	k.backfill += k.interruptOpen()
	check(want)

	if twoPhase {
		k.collection += k.interruptCollection(func() { want = edit(); k.refreshWithoutCollecting(seed) })
		check(want)
	}
}

// written counts the bytes that a process has written anywhere, which paces the
// kills by its work, however busy the machine is.
func (p *process) written() (n int) {
	stats, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", p.cmd.Process.Pid)) // it may have ended
	_, _ = fmt.Sscanf(string(stats), "rchar: %d\nwchar: %d", new(int), &n)
	return n
}

// fetchTimes gives the time of each page's last committed fetch, by path.
func (k *killer) fetchTimes() map[string]time.Time {
	times := map[string]time.Time{}
	for _, page := range ask[page.Record](k.index, "export", "pages") {
		if page.FetchedAt != nil {
			times[strings.TrimPrefix(page.URL, k.site.URL)] = *page.FetchedAt
		}
	}
	return times
}

// interruptJob kills a command, and each 'wait' after it, until one gets to the end.
// No page may be asked for again if a reader saw it fetched a second before a
// kill, or at any time after one.
func (k *killer) interruptJob(args ...string) (kills int) {
	before, committed, requests := k.fetchTimes(), map[string]bool{}, map[string]int{}
	witness := func() {
		for path, at := range k.fetchTimes() {
			committed[path] = !at.Equal(before[path])
		}
		// A page that starts to redirect has its target asked for too, in case that sets a cookie.
		for _, path := range k.site.Paths() {
			delete(committed, k.site.Page(path).Redirect)
		}
	}
	k.site.TakeTraffic()
	for ; ; kills, args = kills+1, []string{"wait"} {
		enough, bytes := k.asked.Load()+killedPages/10+k.rand.Int64N(killedPages/4), 32<<10<<k.rand.IntN(8)
		p := k.start(args...)
		await(k.t, "the moment to kill", func() bool {
			return !p.running() || k.asked.Load() >= enough || kills > 0 && p.written() >= bytes
		})
		if kills == 0 {
			k.hold.Lock()
			witness()
			time.Sleep(time.Second)
			p.kill()
			k.hold.Unlock()
		}
		killed := p.kill()
		for path, n := range k.site.TakeTraffic().Requests {
			if requests[path] += n; kills > 0 && committed[path] {
				k.t.Errorf("%s was fetched again after kill %d, though it had committed", path, kills)
			}
		}
		if !killed {
			p.succeed()
			break
		}
		// The other kills leave their locks to the workers.
		if kills > 0 && k.rand.IntN(3) == 0 {
			witness()
		}
	}
	delete(requests, "/robots.txt")
	for _, n := range requests {
		k.requests, k.repeats = k.requests+n, k.repeats+n-1
	}
	if kills == 0 || len(committed) == 0 {
		k.t.Fatal("the job was not interrupted after a commit")
	}
	return kills
}

// interruptCollection kills daemons while they collect the garbage that provoke
// leaves them. A kill counts if what is left has changed and is not none.
func (k *killer) interruptCollection(provoke func()) (kills int) {
	for tries, before := 0, 0; kills < pick(1, 3); tries++ {
		if tries == 40 {
			k.t.Fatal("no kill fell in the middle of the work")
		}
		if before == 0 {
			provoke()
			before = k.garbage()
		}
		d := k.serve()
		enough, deadline := k.logged()+1<<10+k.rand.Int64N(40<<10), time.Now().Add(4*time.Second)
		await(k.t, "the moment to kill", func() bool { return k.logged() >= enough || time.Now().After(deadline) })
		if !d.kill() {
			k.t.Fatalf("the daemon ended by itself: %s", &d.stderr)
		}
		if after := k.garbage(); after == 0 || after == before {
			before = 0
		} else {
			kills, before = kills+1, after
		}
	}
	return kills
}

// logged is the size of Pebble's newest log, which grows with writes and not with compactions.
func (ix index) logged() int64 {
	logs, err := filepath.Glob(filepath.Join(ix.dir, "store", "*.log"))
	must(ix.t, err)
	info, err := os.Stat(logs[len(logs)-1])
	must(ix.t, err)
	return info.Size()
}

func (ix index) withStore(use func(*pebblestore.Store)) {
	st, err := pebblestore.Open(filepath.Join(ix.dir, "store"))
	must(ix.t, err)
	defer func() { must(ix.t, st.Close()) }()
	use(st)
}

// dropExtract makes the next command read every stored body again as it opens the index.
func (ix index) dropExtract() {
	ix.withStore(func(st *pebblestore.Store) {
		db, err := percolator.Open(ix.t.Context(), st)
		must(ix.t, err)
		must(ix.t, db.DropObserver(ix.t.Context(), "extract"))
		must(ix.t, db.Close())
	})
}

// interruptOpen kills a query after ever more writes, until one gets through the work of opening.
func (ix index) interruptOpen() (kills int) {
	for bytes := 4 << 10; ; kills, bytes = kills+1, bytes+bytes/2 {
		p := ix.start("status")
		await(ix.t, "the moment to kill", func() bool { return !p.running() || p.written() >= bytes })
		if p.kill() {
			continue
		}
		p.succeed()
		if kills < 2 {
			ix.t.Errorf("opening was killed only %d times", kills)
		}
		return kills
	}
}

// refreshWithoutCollecting makes many pages a job of their own too, for the sake of many commits.
func (k *killer) refreshWithoutCollecting(seed string) {
	paths, ctx := slices.Sorted(maps.Keys(k.fetchTimes())), k.t.Context()
	k.run("ingest", "--detach", seed)
	k.withStore(func(st *pebblestore.Store) {
		hoarder, err := observers.Open(ctx, st, observers.Options{Engine: percolator.Options{TwoPhase: true, CollectEvery: time.Hour}})
		must(k.t, err)
		defer hoarder.Close()
		for _, path := range paths[:len(paths)/2] {
			_, err := hoarder.Refresh(ctx, observers.Refresh{URLs: []string{k.site.URL + path}})
			must(k.t, err)
		}
		must(k.t, hoarder.DB().Settle(ctx))
	})
}

func (ix index) garbage() (n int) {
	ix.withStore(func(st *pebblestore.Store) { n = journalRecords(ix.t, st, 1<<20) })
	return n
}

// journalRecords counts the records of two-phase commits, whose keys begin with t. A collection deletes them last.
func journalRecords(t testing.TB, st store.Reader, limit int) int {
	records, _, err := st.Scan(t.Context(), "t", "u", limit)
	must(t, err)
	return len(records)
}

func TestKillLeavesALockThatTheNextReaderResolves(t *testing.T) {
	site := testsite.New(t)
	testsite.Generate(site, 1, killedPages, 5)
	seed := site.URL + "/"
	ix := newIndex(t, "COMMIT=two-phase")
	lockedPage := func() (server.LockedCell, bool) {
		for _, cell := range ask[server.LockedCell](ix, "inspect", "--locks") {
			if cell.Table == "pages" && strings.HasPrefix(cell.Row, site.URL) {
				return cell, true
			}
		}
		return server.LockedCell{}, false
	}

	var cell server.LockedCell
	await(t, "a kill that leaves a lock", func() (found bool) {
		p := ix.start("ingest", seed)
		await(t, "some commits", func() bool { return p.written() > 300<<10 || !p.running() })
		if !p.kill() {
			p.succeed()
			must(t, os.RemoveAll(ix.dir))
		}
		cell, found = lockedPage()
		return found
	})
	if row := ix.run("inspect", cell.Table, cell.Row); !strings.Contains(row, cell.Column+":lock") {
		t.Fatalf("inspect shows no lock on %+v:\n%s", cell, row)
	}
	ix.run("export", "pages")
	if cell, found := lockedPage(); found {
		t.Errorf("%+v is still locked after it was read", cell)
	}
	ix.run("wait")
	ix.check(freshExport(t, seed))
}

func TestAQueryFinishesABackfill(t *testing.T) {
	site := testsite.New(t)
	testsite.Generate(site, 1, killedPages, 5)
	ix := newIndex(t)
	ix.run("ingest", site.URL+"/")
	ix.dropExtract()
	for _, o := range ask[observers.Status](ix, "status")[0].Observers {
		if o.Backlog > 0 || o.Name == "extract" && o.Runs == 0 {
			t.Errorf("after opening: %+v", o)
		}
	}
}
