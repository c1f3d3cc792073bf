package audit

import (
	"maps"
	"slices"
	"time"

	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// NewErrors returns the errors that hold in a snapshot and did not at an earlier time, without their
// lines, and the time to go on from. It needs no first use, and costs what has changed.
func NewErrors(s *percolator.Snapshot, in page.Selection, since time.Time) (found []Finding, next time.Time) {
	p := newPast(s, since, false)
	p.differences(in, ErrorRules, func(f Finding) {
		if f.Status == New {
			found = append(found, f)
		}
	})
	if p.newest <= p.nanos {
		return found, since
	}
	return found, time.Unix(0, p.newest).UTC()
}

// suspect is a world in which a page has only those links that [broken] knows to be broken.
type suspect struct {
	*present
	broken map[string][]reference
}

func (w suspect) edges(node string) []reference {
	if w.facts(node).onlyFollowsLinks() {
		return w.broken[node]
	}
	return w.present.edges(node)
}

// Errors returns all the errors of an index, in order of page and without their lines. It
// needs no first use, and stores nothing, so it suits an index that is asked only once.
func Errors(s *percolator.Snapshot) (found []Finding) {
	w := suspect{newPresent(s), map[string][]reference{}}
	for link := range broken.Links(s) {
		w.broken[link.From] = append(w.broken[link.From], reference{link.To, link.Anchors})
	}
	keys := broken.PagesWithMalformedLinks(s)
	keys = slices.AppendSeq(keys, maps.Keys(w.broken))
	for key, p := range page.Pages.Scan(s, percolator.RowPrefix(page.Table, page.KeyPrefix)) {
		f := remember(w.known, key, func() *facts { return new(storedFacts(s, &p)) })
		if f.is(saysNotFound) || f.canonical != "" || len(f.hreflang)+len(f.insecure)+len(f.lostAnchors) > 0 {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		for _, f := range evaluate(w, key, ErrorRules) {
			finding := f.finding(key)
			finding.Since = page.UnlessZero(w.lastChange(key, f))
			found = append(found, finding)
		}
	}
	return found
}
