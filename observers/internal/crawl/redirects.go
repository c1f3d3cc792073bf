package crawl

import (
	"fmt"
	"slices"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

// redirectLoop returns the nodes on the loop that node is on, if it is on one, ending with itself.
func redirectLoop(r percolator.Reader, node string) (loop []string) {
	for at, summary := range page.Redirects(r, node) {
		switch {
		case at == node && loop != nil:
			return append(loop[1:], node)
		case slices.Contains(loop, at), !decisions.Get(r, at).counts(summary.Answer):
			return nil
		}
		loop = append(loop, at)
	}
	return nil
}

var tooManyRedirects = fmt.Sprintf("more than %d redirects in a row", fetch.MaxRedirects)

// endlessRedirects gives a reason if every shortest way to node ends in too many redirects.
// Longer ways do not count, or a page could be kept in by one that only it leads to.
func endlessRedirects(s *percolator.Snapshot, node string, place paths.Place) string {
	redirects := func(from string) bool { return page.Summaries.Get(s, from).Outcome == fetch.Redirect }
	if place.Distance <= fetch.MaxRedirects || !redirects(place.Parent) {
		return ""
	}
	level := []string{node}
	for back := 1; back <= fetch.MaxRedirects+1; back++ {
		var parents []string
		for _, to := range level {
			for edge := range page.Graph.In(s, to) {
				if from, reached := page.Nearest(s, edge.Node); !reached || from.Distance != place.Distance-back {
					continue
				}
				if !redirects(edge.Node) {
					return ""
				}
				parents = append(parents, edge.Node)
			}
		}
		level = parents
	}
	return tooManyRedirects
}

// recheckChain has retire look at the pages that a new redirect may have put at the end of too long a chain.
func recheckChain(tx *percolator.Tx, node string) {
	for at := range page.Redirects(tx, node) {
		if at != node {
			tx.Notify(retireName, at)
		}
	}
}

// recheckTarget has retire look at the target of a redirect that is deep enough to end too long a chain.
// Whether it does lies in the target's ancestors, which tell it nothing unless its depth changes.
func recheckTarget(tx *percolator.Tx, node string, d decision) {
	if d.depth > 0 && d.depth <= fetch.MaxRedirects {
		return
	}
	if location := page.Responses.Get(tx, node).Location; location != "" {
		tx.Notify(retireName, location)
	}
}
