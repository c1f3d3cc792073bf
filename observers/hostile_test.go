package observers_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/changes"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/percolator"
)

// TestHostileSite edits a site, rolls it back and breaks it, with the schedule running or not.
func TestHostileSite(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2 * *histories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := newHostileSite(t, seed)
			for round := 0; round < 6 && !t.Failed(); round++ {
				t.Logf("round %d", round)
				h.round()
			}
		})
	}
}

type hostileSite struct {
	*Rig
	site      *testsite.Site
	editor    *testsite.Editor
	rand      *rand.Rand
	releases  []map[string]testsite.Page
	scheduled bool
}

func newHostileSite(t *testing.T, seed uint64) *hostileSite {
	h := &hostileSite{site: testsite.New(t), rand: rand.New(rand.NewPCG(seed, 3)), scheduled: seed%2 == 1}
	h.editor = testsite.Generate(h.site, seed, 30, 2)
	// A cookie that outlived its page would change every other.
	h.site.Set("/lang", testsite.Page{Handler: func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "lang", Value: "de", Path: "/"})
	}})
	h.site.Before(func(r *http.Request) {
		if len(r.Cookies()) > 0 {
			t.Errorf("%s got a cookie", r.URL)
		}
	})
	home := h.site.Page("/")
	home.Links = append(home.Links, "/lang")
	h.site.Set("/", home)
	options := quickSchedule
	options.Engine = percolator.Options{Workers: 4, TwoPhase: seed%4 > 1}
	h.Rig = (&Rig{Options: options, Disk: vfs.NewMem()}).Begin(t)
	h.Ingest(h.site.URL + "/")
	h.News()
	return h
}

// reachable returns the paths with content that links lead to, when the site is well.
func (h *hostileSite) reachable() map[string]bool {
	m, found := model{hosts: []*testsite.Site{h.site}}, map[string]bool{}
	breadthFirst([]string{h.site.URL + "/"}, func(key string, _ int) []string {
		p := m.get(key)
		found[key] = p.Status == 0 && p.Redirect == ""
		return p.Links
	})
	return found
}

func (h *hostileSite) deploy() {
	release := map[string]testsite.Page{}
	for _, path := range h.site.Paths() {
		release[path] = h.site.Page(path)
	}
	h.releases = append(h.releases, release)
	if h.rand.IntN(5) > 0 {
		for range h.rand.IntN(6) {
			h.T.Log(h.editor.Edit())
		}
		return
	}
	h.T.Log("roll back")
	for _, path := range h.site.Paths() {
		h.site.Delete(path)
	}
	for path, p := range pick(h.rand, h.releases...) {
		h.site.Set(path, p)
	}
}

// outage is one of the whole site, or a temporary failure of any part.
func (h *hostileSite) outage() func(string) (testsite.Page, bool) {
	if h.rand.IntN(2) == 0 {
		name := pick(h.rand, slices.Sorted(maps.Keys(outages))...)
		h.T.Log(name)
		return outages[name]
	}
	part, status := pick(h.rand, "/", "/d0/", "/d1/", "/d2/p1", testsite.RobotsPath), pick(h.rand, 500, 502, 403)
	h.T.Log(part, "answers", status)
	return func(path string) (testsite.Page, bool) {
		return testsite.Page{Status: status}, strings.HasPrefix(path, part)
	}
}

func (h *hostileSite) fresh(t *testing.T) []string {
	fresh := (&Rig{Options: observers.Options{Fetch: oneTry}, Disk: vfs.NewMem()}).Begin(t)
	fresh.Ingest(h.site.URL + "/")
	return fresh.Contents()
}

// watch runs the schedule for a while, if this history has one.
func (h *hostileSite) watch() {
	if h.scheduled {
		h.Work(h.Index.Serve)
		time.Sleep(time.Duration(h.rand.IntN(400)) * time.Millisecond)
		h.Work(h.Index.Run)
		h.Settle()
	}
}

func (h *hostileSite) round() {
	before := h.reachable()
	h.deploy()
	if h.rand.IntN(3) == 0 {
		h.watch()
	}
	h.site.Override(h.outage())
	h.watch()
	outcome := h.Refresh()
	if len(outcome.Sites) == 0 {
		h.T.Run("silent", func(t *testing.T) { SameLines(t, "a fresh store", h.Contents(), h.fresh(t)) })
	}
	h.Verify()

	h.site.Override(nil)
	h.watch()
	if outcome := h.Refresh(); len(outcome.Sites) > 0 {
		h.T.Log("accept", outcome.Sites[0].Cause)
		Equal(h.T, "health", outcome.Sites[0].Health, observers.Held)
		h.RefreshWith(observers.Refresh{Accept: true})
	}
	h.T.Run("well", func(t *testing.T) { SameLines(t, "a fresh store", h.Contents(), h.fresh(t)) })
	after, size := h.reachable(), 0
	for _, isPage := range before {
		if isPage {
			size++
		}
	}
	for _, change := range h.News() {
		// A site of a few pages is never held.
		if (change.Kind == changes.Removed || change.Kind == changes.Moved) && before[change.URL] && after[change.URL] && size > 10 {
			h.T.Errorf("%s was reachable throughout, and is %s", change.URL, change.Kind)
		}
	}
}
