package observers

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/percolator"
	"example.com/percolator/store/mongostore/mongotest"
)

var histories = flag.Int("histories", 2, "how many seeded histories TestRefreshEqualsFreshCrawl takes on each kind of store, and half as many on MongoDB")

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
				r := &rig{options: Options{Engine: engine.Options}}
				if engine.name == "mongodb" {
					r.mongo, rounds = mongotest.URI(t), 3
				} else {
					r.disk = vfs.NewCrashableMem()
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
	*rig
	model
	rand    *rand.Rand
	editors []*testsite.Editor
	inFeed  map[string]string // the text of each page, as a follower of the feed has it
}

func newHistory(t *testing.T, seed uint64, r *rig) *history {
	const pages = 18
	h := &history{rand: rand.New(rand.NewPCG(seed, 1)), inFeed: map[string]string{}}
	h.model = model{entries: map[string][]string{}, seeds: map[string]Scope{}, flags: map[string]Settings{}}
	for i := range uint64(2) {
		host := testsite.New(t)
		h.hosts, h.editors = append(h.hosts, host), append(h.editors, testsite.Generate(host, 2*seed+i, pages, 1))
		host.Set(robotsPath, page{Raw: "Sitemap: " + host.URL + "/map.xml", Type: "text/plain"})
	}
	for i, editor := range h.editors {
		for n := range pages {
			editor.Elsewhere = append(editor.Elsewhere, h.hosts[1-i].URL+testsite.Path(n))
		}
	}
	h.rig = r.begin(t)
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
	h.t.Log("list", h.entries[host.URL])
}

func (h *history) edit() {
	for range h.rand.IntN(8) {
		if i := h.rand.IntN(2); h.rand.IntN(8) == 0 {
			h.relist(i)
		} else {
			h.t.Log(h.hosts[i].URL, h.editors[i].Edit())
		}
	}
}

// addSeed starts an ingest with new flags, and does not wait for it.
func (h *history) addSeed(key string) {
	flags := Settings{
		Scope:         new(pick(h.rand, ScopeHost, ScopeHost, ScopeDir, ScopeDir, ScopeDomain)),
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
		scope = ScopeHost
	}
	h.t.Log("ingest", key, asJSON(flags))
	h.seeds[key], h.flags[h.prefix(key, scope)] = scope, flags
	h.started(h.Ingest(h.ctx, slices.Values([]string{key}), flags))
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
		h.t.Log("forget", key)
		delete(h.seeds, key)
		h.started(h.Forget(h.ctx, []string{key}))
	case kind == 4:
		h.t.Log("forget the orphans")
		h.started(h.ForgetOrphans(h.ctx))
	}
}

// round overlaps edits, commands and restarts, and ends with a refresh of sites that hold still.
func (h *history) round() {
	h.edit()
	h.changeSeeds()
	h.started(h.Refresh(h.ctx, nil))
	h.dawdle()
	if h.rand.IntN(2) == 0 {
		h.edit()
		h.changeSeeds()
	}
	if h.rand.IntN(4) == 0 && h.disk != nil {
		h.t.Log("cut the power")
		h.cutPower()
	}
	last := h.started(h.Refresh(h.ctx, nil))
	if h.rand.IntN(3) == 0 {
		h.t.Log("restart")
		h.dawdle()
		h.restart()
	}
	h.wait(last, nil)
}

// dawdle lets the workers get some way into their jobs.
func (h *history) dawdle() { time.Sleep(time.Duration(h.rand.IntN(20_000)) * time.Microsecond) }

func (h *history) check() {
	pages := list(h.rig, h.ExportPages, "")
	var lines []string
	for _, p := range pages {
		lines = append(lines, modelLine(p))
	}
	sameLines(h.t, "a plain crawl", lines, h.crawl())
	h.checkFeed(pages)
	h.verify()

	h.t.Run("fresh", func(t *testing.T) {
		fresh := (&rig{disk: vfs.NewMem()}).begin(t)
		for key, scope := range h.seeds {
			flags := h.flags[h.prefix(key, scope)]
			flags.Scope = &scope
			fresh.ingestWith(flags, key)
		}
		fresh.must(fresh.db.Wait(fresh.ctx))
		sameLines(t, "a fresh store", h.contents(), fresh.contents())
	})
}

// checkFeed follows the feed as a search index would.
func (h *history) checkFeed(pages []Page) {
	texts := map[string]string{}
	for _, p := range pages {
		if p.Content != nil {
			texts[p.URL] = *p.Text
		}
	}
	for _, c := range h.news() {
		if _, has := h.inFeed[c.URL]; c.Kind != BecameBroken && has == (c.Kind == Added) {
			h.t.Errorf("the feed says %s of %s out of turn", c.Kind, c.URL)
		}
		switch c.Kind {
		case Added, Changed:
			h.inFeed[c.URL] = texts[c.URL]
		case Moved, Removed:
			delete(h.inFeed, c.URL)
		}
	}
	equal(h.t, "the feed's pages", h.inFeed, texts)
}

// contents returns all that the promise covers.
func (r *rig) contents() (lines []string) {
	for _, p := range list(r, r.ExportPages, "") {
		p.FetchedAt, p.ChangedAt = nil, nil
		lines = append(lines, asJSON(p))
	}
	for _, link := range list(r, r.ExportLinks, "") {
		lines = append(lines, asJSON(link))
	}
	status := r.status()
	delete(status.Pages, Orphan)
	return append(lines, asJSON(list(r, r.Broken, "")), asJSON(list(r, r.Duplicates, "")), asJSON(status.Pages), asJSON(status.Depths))
}

func sameLines(t *testing.T, other string, got, want []string) {
	t.Helper()
	only := func(these, those []string) string {
		return strings.Join(slices.DeleteFunc(slices.Sorted(slices.Values(these)), func(line string) bool { return slices.Contains(those, line) }), "\n")
	}
	if extra, missing := only(got, want), only(want, got); extra != "" || missing != "" || len(got) != len(want) {
		t.Fatalf("only the index has\n%s\nonly %s has\n%s", extra, other, missing)
	}
}
