package observers_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/changes"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/store/mongostore/mongotest"
)

var histories = flag.Int("histories", 1, "how many seeded histories TestRefreshEqualsFreshCrawl takes on each kind of store, and half as many on MongoDB")

func TestRefreshEqualsFreshCrawl(t *testing.T) {
	t.Parallel()
	engines := []struct {
		name string
		percolator.Options
	}{
		{"one-step", percolator.Options{Workers: 4}},
		{"two-phase", percolator.Options{Workers: 4, TwoPhase: true}},
		{"one-step tiny backlog", percolator.Options{BacklogBytes: 1}},
		{"two-phase tiny backlog", percolator.Options{BacklogBytes: 1000, TwoPhase: true}},
		{"mongodb", percolator.Options{Lease: 2 * time.Second}},
	}
	for n := range *histories {
		for i, engine := range engines {
			if engine.name == "mongodb" && n%2 == 1 {
				continue // it is by far the slowest
			}
			seed, rounds := uint64(n*len(engines)+i), 8
			t.Run(fmt.Sprintf("%s/%d", engine.name, seed), func(t *testing.T) {
				t.Parallel()
				r := &Rig{Options: observers.Options{Engine: engine.Options}}
				if engine.name == "mongodb" {
					r.Mongo, rounds = mongotest.ReplicaSetURI(t), 2
				} else {
					r.Disk = vfs.NewCrashableMem()
				}
				h := newHistory(t, seed, r)
				for round := 0; round < rounds && !t.Failed(); round++ {
					t.Logf("round %d", round)
					h.round()
					h.check()
				}
			})
		}
	}
}

// history edits two sites and the seeds at random, and keeps a model in step.
type history struct {
	*Rig
	model
	rand    *rand.Rand
	editors []*testsite.Editor
	inFeed  map[string]string // the text of each page, as a follower of the feed has it
}

func newHistory(t *testing.T, seed uint64, r *Rig) *history {
	const pages = 18
	h := &history{rand: rand.New(rand.NewPCG(seed, 1)), inFeed: map[string]string{}}
	h.model = model{entries: map[string][]string{}, seeds: map[string]observers.Scope{}, flags: map[string]observers.Settings{}}
	for i := range uint64(2) {
		host := testsite.New(t)
		h.hosts, h.editors = append(h.hosts, host), append(h.editors, testsite.Generate(host, 2*seed+i, pages, 1))
		host.Set(testsite.RobotsPath, testsite.Page{Raw: "Sitemap: " + host.URL + "/map.xml", Type: "text/plain"})
	}
	for i, editor := range h.editors {
		for n := range pages {
			editor.Elsewhere = append(editor.Elsewhere, h.hosts[1-i].URL+testsite.Path(n))
		}
	}
	h.Rig = r.Begin(t)
	h.relist(0)
	h.relist(1)
	h.addSeed(h.hosts[0].URL + "/")
	return h
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (h *history) relist(i int) {
	host := h.hosts[i]
	h.entries[host.URL] = []string{host.URL + h.editors[i].AnyPath(), host.URL + h.editors[i].AnyPath()}
	host.Set("/map.xml", testsite.Sitemap(h.entries[host.URL]...))
	h.T.Log("list", h.entries[host.URL])
}

func (h *history) edit() {
	for range h.rand.IntN(8) {
		if i := h.rand.IntN(2); h.rand.IntN(8) == 0 {
			h.relist(i)
		} else {
			h.T.Log(h.hosts[i].URL, h.editors[i].Edit())
		}
	}
}

// addSeed starts an ingest with new flags, and does not wait for it.
func (h *history) addSeed(key string) {
	flags := observers.Settings{
		Scope:         new(pick(h.rand, observers.ScopeHost, observers.ScopeHost, observers.ScopeDir, observers.ScopeDir, observers.ScopeDomain)),
		Include:       new(pick(h.rand, nil, nil, nil, []string{"/d[01]/"})),
		Exclude:       new(pick(h.rand, nil, nil, []string{"p1.$"}, []string{"/d2/", "p3$"})),
		MaxDepth:      new(pick(h.rand, -1, -1, -1, 0, 1, 2, 3)),
		Sitemaps:      new(h.rand.IntN(2) == 0),
		CheckExternal: new(h.rand.IntN(3) == 0),
	}
	scope, known := h.seeds[key]
	if h.rand.IntN(3) > 0 {
		scope = *flags.Scope
	} else if flags.Scope = nil; !known {
		scope = observers.ScopeHost
	}
	h.T.Log("ingest", key, AsJSON(flags))
	h.seeds[key], h.flags[h.prefix(key, scope)] = scope, flags
	h.Started(h.Index.Ingest(h.Ctx, slices.Values([]string{key}), flags))
}

func (h *history) changeSeeds() {
	i, seeds := h.rand.IntN(2), slices.Sorted(maps.Keys(h.seeds))
	switch kind := h.rand.IntN(6); {
	case kind == 0 || len(seeds) == 0:
		h.addSeed(h.hosts[i].URL + "/")
	case kind == 1:
		h.addSeed(h.hosts[i].URL + h.editors[i].AnyPath())
	case kind == 2:
		h.addSeed(pick(h.rand, seeds...))
	case kind == 3:
		key := pick(h.rand, seeds...)
		h.T.Log("forget", key)
		delete(h.seeds, key)
		h.Started(h.Index.Forget(h.Ctx, []string{key}))
	case kind == 4:
		h.T.Log("forget the orphans")
		h.Started(h.Index.ForgetOrphans(h.Ctx, ""))
	}
}

// round overlaps edits, commands and restarts, and ends with a refresh of sites that hold still.
func (h *history) round() {
	h.edit()
	h.changeSeeds()
	h.Started(h.Index.Refresh(h.Ctx, observers.Refresh{}))
	h.dawdle()
	if h.rand.IntN(2) == 0 {
		h.edit()
		h.changeSeeds()
	}
	if seeds := slices.Sorted(maps.Keys(h.seeds)); len(seeds) > 0 && h.rand.IntN(3) == 0 {
		key := pick(h.rand, seeds...)
		h.T.Log("stop", key)
		h.Started(h.Index.Stop(h.Ctx, key))
		h.dawdle()
	}
	if h.rand.IntN(4) == 0 && h.Disk != nil {
		h.T.Log("cut the power")
		h.CutPower()
	}
	last := h.Started(h.Index.Refresh(h.Ctx, observers.Refresh{}))
	if h.rand.IntN(3) == 0 {
		h.T.Log("restart")
		h.dawdle()
		h.Restart()
	}
	if outcome := h.Wait(last, nil); slices.ContainsFunc(outcome.Sites, func(s observers.SiteStatus) bool { return s.Hold != nil }) {
		h.T.Log("accept the loss")
		h.RefreshWith(observers.Refresh{Accept: true})
	}
}

// dawdle lets the workers get some way into their jobs.
func (h *history) dawdle() { time.Sleep(time.Duration(h.rand.IntN(20_000)) * time.Microsecond) }

func (h *history) check() {
	pages := h.Pages("")
	var lines []string
	for _, p := range pages {
		lines = append(lines, modelLine(p))
	}
	SameLines(h.T, "a plain crawl", lines, h.crawl())
	h.checkFeed(pages)
	h.Verify()

	h.T.Run("fresh", func(t *testing.T) {
		fresh := (&Rig{Disk: vfs.NewMem()}).Begin(t)
		for key, scope := range h.seeds {
			flags := h.flags[h.prefix(key, scope)]
			flags.Scope = &scope
			fresh.IngestWith(flags, key)
		}
		fresh.Must(fresh.Index.DB().Wait(fresh.Ctx))
		SameLines(t, "a fresh store", h.Contents(), fresh.Contents())
	})
}

// checkFeed follows the feed as a search index would.
func (h *history) checkFeed(pages []page.Record) {
	texts := map[string]string{}
	for _, p := range pages {
		if p.Content != nil {
			texts[p.URL] = *p.Text
		}
	}
	for _, c := range h.News() {
		if _, has := h.inFeed[c.URL]; c.Kind != changes.Broken && c.Kind != changes.Edited && has == (c.Kind == changes.Added) {
			h.T.Errorf("the feed says %s of %s out of turn", c.Kind, c.URL)
		}
		switch c.Kind {
		case changes.Added, changes.Changed:
			h.inFeed[c.URL] = texts[c.URL]
		case changes.Moved, changes.Removed:
			delete(h.inFeed, c.URL)
		}
	}
	Equal(h.T, "the feed's pages", h.inFeed, texts)
}
