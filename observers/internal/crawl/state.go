package crawl

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

var stateReads = []percolator.Column{decisions.Column, page.Responses.Column, page.Visits.Column, page.Summaries.Column, page.Pages.Column}

// Marks let a report cost what it lists.
var (
	// Leftovers marks the orphans, and the other pages that are stored though no longer crawled.
	Leftovers = percolator.Column{Table: "orphans"}
	// Problems marks the pages that could not be read, and the sitemaps that gave no entries.
	Problems = percolator.Column{Table: "problems"}
)

// restate works out a node's state, and tells the features. Whoever changes a
// node's decision or summary calls it in the same transaction.
func (c *Crawler) restate(tx *percolator.Tx, node string) {
	old, p := page.Pages.Get(tx, node), stateOf(tx, node)
	p.Notes, p.Parser = old.Notes, c
	p.Tracked = c.track(tx, p, old.Tracked)
	if !page.Pages.Replace(tx, node, old, *p) {
		// Two transactions that each change one of its inputs must not both pass.
		tx.Lock(page.Pages.At(node))
		return
	}
	page.Mark(tx, Leftovers.At(node), old.Leftover, p.Leftover)
	page.Mark(tx, Problems.At(node), old.HasProblem, p.HasProblem)
	if page.IsPage(node) && old.State != page.Redirect && p.State == page.Redirect {
		recheckChain(tx, node)
	}
	if !slices.Equal(old.Loop, p.Loop) {
		// A loop's pages join and leave it together, so whichever changes next knows
		// whom to tell. They look again in case one has changed since this snapshot.
		for _, member := range slices.Concat(old.Loop, p.Loop) {
			c.restate(tx, member)
			tx.Notify(stateName, member)
		}
	}
}

// track tells each feature how its value for a page has changed, and returns the new values.
// Those of a feature that this program lacks stay for its return.
func (c *Crawler) track(tx *percolator.Tx, p *page.Page, old []page.Tracked) []page.Tracked {
	tracked := slices.Clone(old)
	for _, f := range c.Features {
		if f.Track == nil || !IsActive(tx, f) {
			continue
		}
		before, after := trackedBy(old, f), f.Track.Value(p)
		if !bytes.Equal(before, after) {
			f.Track.Tell(tx, p, before, after)
			tracked = withTracked(tracked, f, after)
		}
	}
	return tracked
}

func findTracked(tracked []page.Tracked, f *page.Feature) (int, bool) {
	return slices.BinarySearchFunc(tracked, f.Name, func(t page.Tracked, name string) int { return strings.Compare(t.Feature, name) })
}

func trackedBy(tracked []page.Tracked, f *page.Feature) []byte {
	if i, found := findTracked(tracked, f); found {
		return tracked[i].Value
	}
	return nil
}

func withTracked(tracked []page.Tracked, f *page.Feature, value []byte) []page.Tracked {
	i, found := findTracked(tracked, f)
	if found {
		tracked = slices.Delete(tracked, i, i+1)
	}
	if value == nil {
		return tracked
	}
	return slices.Insert(tracked, i, page.Tracked{Feature: f.Name, Value: value})
}

// stateOf returns a node's state, without what the features track.
func stateOf(r percolator.Reader, node string) *page.Page {
	d := decisions.Get(r, node)
	p := &page.Page{Node: node}
	if d.role == unknown {
		return p
	}
	p.Reason, p.Depth, p.Sites = d.reason, d.depth-1, d.sites
	p.Probed, p.Seed, p.InSitemap = d.role == probed, d.flags.Seed, d.inSitemap
	if !d.fetched() {
		p.State = [...]page.State{outside: page.External, skipped: page.Skipped, orphaned: page.Orphan}[d.role]
		p.Leftover = page.IsPage(node) && r.Get(page.Responses.At(node)) != nil
		return p
	}
	switch summary := page.Summaries.Get(r, node); {
	case d.counts(summary.Answer):
		p.Summary = summary
		describeAnswer(r, p)
		if p.Probed && p.State != page.Broken {
			p.State, p.Reason = page.External, d.reason+"; checked: "+cmp.Or(p.Reason, "ok")
		}
	case p.Probed:
		p.State = page.External
	default:
		p.State, p.Reason = page.Pending, "not fetched yet"
	}
	return p
}

func describeAnswer(r percolator.Reader, p *page.Page) {
	s := &p.Summary
	p.Status, p.Reason = s.Status, s.Reason
	switch s.Outcome {
	case fetch.OK:
		p.State = page.OK
	case fetch.Redirect:
		p.State, p.Loop = page.Redirect, redirectLoop(r, p.Node)
		switch {
		case p.Loop != nil:
			p.State, p.Reason = page.Broken, "a redirect loop"
		case s.Location != "":
			p.Reason = "redirects to " + s.Location
		}
	case fetch.Gone:
		p.State = page.Broken
	case fetch.Blocked:
		p.State = page.Blocked
	default:
		p.State = page.Unverified
	}
	if f := page.Visits.Get(r, p.Node).Failure; f.Reason != "" {
		describeFailure(p, f)
	}
	kind, _ := page.Split(p.Node)
	failedSitemap := kind == page.KindSitemap && (p.Failure.Reason != "" || p.State == page.Broken || p.State == page.Blocked)
	p.HasProblem = s.Problem != "" || failedSitemap
}

func describeFailure(p *page.Page, f page.Failure) {
	p.Failure, p.Stale = f, p.State != page.Unverified && !p.Probed
	switch p.State {
	case page.Unverified:
		p.Status, p.Reason = f.Status, f.Reason
	case page.Broken, page.Blocked:
		p.Reason += "; the newest attempt: " + f.Reason
	default:
		p.Reason = f.Reason
	}
	if f.Lasting {
		p.State = page.Broken
	}
}
