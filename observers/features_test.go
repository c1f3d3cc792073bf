package observers_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

var (
	mentions = percolator.ColumnOf[int]("mentions", "")
	okPages  = percolator.Column{Table: "ok pages"}
)

// mentionsFeature counts a word that a site's flag names, and marks the pages that are ok.
func mentionsFeature() *page.Feature {
	return &page.Feature{
		Name: "mentions",
		Flags: []page.Flag{{Param: api.Param{Name: "word"}, Check: func(word string) error {
			if strings.Contains(word, " ") {
				return errors.New("it must be one word")
			}
			return nil
		}}},
		Extract: page.Extract[int]{Column: mentions, From: func(d *page.Document) int {
			if strings.Contains(string(d.Body), "poison") {
				panic("poisoned")
			}
			return strings.Count(string(d.Body), append(d.Flags["word"], "apple")[0])
		}},
		Track: page.Track[bool]{
			Of: func(p *page.Page) bool { return p.State == page.OK },
			Changed: func(tx *percolator.Tx, p *page.Page, was, is bool) {
				if was != (tx.Get(okPages.At(p.Node)) != nil) {
					tx.Fail(fmt.Errorf("told of %s out of turn", p.Node))
				}
				page.Mark(tx, okPages.At(p.Node), was, is)
			},
		},
		Tables: []string{okPages.Table},
		Verify: func(c *page.Check) {
			for p := range c.Pages() {
				c.ExpectMark(okPages.At(p.Node), p.State == page.OK)
			}
		},
	}
}

func wantMentions(r *Rig, site *testsite.Site, want ...string) {
	r.T.Helper()
	var lines []string
	r.Update(func(tx *percolator.Tx) {
		for key, n := range mentions.Scan(tx, percolator.Table(mentions.Table)) {
			lines = append(lines, fmt.Sprint(key, " ", n))
		}
	})
	WantLines(r.T, site, lines, strings.Clone, want...)
}

func fruitSite(t *testing.T) (*testsite.Site, *Rig) {
	site, r := Start(t)
	site.Link("/", "/a", "/b")
	site.Set("/a", testsite.Page{Text: "apple apple pear"})
	site.Set("/b", testsite.Page{Text: "apple"})
	r.Ingest(site.URL + "/")
	r.News()
	site.TakeTraffic()
	return site, r
}

func TestFeatureIsBackfilledWithNoRefetch(t *testing.T) {
	site, r := fruitSite(t)
	r.Features = []*page.Feature{mentionsFeature()}
	r.Restart()
	wantMentions(r, site, "/a 2", "/b 1")
	WantRequests(t, site)
	r.WantNews(site)
	r.WantDamageFound([]string{mentions.Table, okPages.Table}, nil)

	// It misses a change and an erasure while it is away.
	features := r.Features
	r.Features = nil
	r.Restart()
	site.Link("/", "/a")
	site.Set("/a", testsite.Page{Text: "apple pear"})
	r.Refresh()
	r.Wait(r.Index.ForgetOrphans(r.Ctx, ""))
	r.Verify()
	r.Features = features
	r.Restart()
	wantMentions(r, site, "/a 1")
}

func TestFeatureStartsOnFirstUse(t *testing.T) {
	site, r := fruitSite(t)
	r.Features = []*page.Feature{mentionsFeature()}
	r.Features[0].OnFirstUse = true
	r.Restart()
	r.Refresh()
	wantMentions(r, site)
	r.Stop()
	r.Must(r.Index.Start(r.Ctx, "mentions"))
	wantMentions(r, site, "/a 2", "/b 1")
}

func TestFeatureHasSiteFlags(t *testing.T) {
	site, r := fruitSite(t)
	r.Features = []*page.Feature{mentionsFeature()}
	r.Restart()
	word := func(word string) observers.Settings { return observers.Settings{Features: api.Values{"word": {word}}} }
	r.IngestWith(word("pear"), site.URL+"/")
	wantMentions(r, site, "/a 1")
	Equal(t, "bodies", site.TakeTraffic().Bodies, 0)
	r.IngestWith(word(""), site.URL+"/")
	wantMentions(r, site, "/a 2", "/b 1")
	if _, err := r.Index.Ingest(r.Ctx, one(site.URL), word("two words")); !errors.Is(err, page.ErrInvalid) {
		t.Fatal(err)
	}
	stages := r.Index.Pipeline()
	Equal(t, "edges", stages[slices.IndexFunc(stages, func(s observers.Stage) bool { return s.Name == "mentions" })].After, []string{"extract", "state"})
}

func TestPipelineHasEveryObserverOnceAndNoLooseEdge(t *testing.T) {
	_, r := Start(t)
	var names, staged, running []string
	for _, stage := range r.Index.Pipeline() {
		names, staged = append(names, stage.Name), append(staged, stage.Observers...)
	}
	for _, stage := range r.Index.Pipeline() {
		for _, before := range stage.After {
			Equal(t, before+" is a stage", slices.Contains(names, before), true)
		}
	}
	for _, o := range r.Status().Observers {
		if o.Name[0] != '_' {
			running = append(running, o.Name)
		}
	}
	Equal(t, "observers", slices.Sorted(slices.Values(staged)), slices.Sorted(slices.Values(running)))
}

func TestPageThatAFeatureFailsOnIsNamed(t *testing.T) {
	site, r := fruitSite(t)
	r.Features = []*page.Feature{mentionsFeature()}
	r.Restart()
	site.Set("/b", testsite.Page{Text: "poison"})
	Equal(t, "problems", r.Refresh().Problems, []observers.Failure{{URL: site.URL + "/b", Reason: "the feature mentions failed on it: poisoned"}})
}
