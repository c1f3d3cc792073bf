package observers

import (
	"fmt"
	"slices"
	"strings"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

// redirectLoop returns the nodes on the loop that node is on, if it is on one.
func redirectLoop(s *percolator.Snapshot, node string, d document) (loop []string) {
	kind := strings.TrimSuffix(node, keyOf(node))
	for len(loop) <= fetch.MaxRedirects && d.outcome == fetch.Redirect && d.location != "" && !slices.Contains(loop, kind+d.location) {
		next := kind + d.location
		if loop = append(loop, next); next == node {
			return loop
		}
		if d = documents.get(s, next); d.outcome == fetch.Redirect && !d.counts(standings.get(s, next)) {
			return nil
		}
	}
	return nil
}

var tooManyRedirects = fmt.Sprintf("more than %d redirects in a row", fetch.MaxRedirects)

// endlessRedirects gives a reason if every shortest way to node ends in too many redirects.
// Longer ways do not count, or a page could be kept in by one that only it leads to.
func endlessRedirects(s *percolator.Snapshot, node string, place paths.Place) string {
	redirects := func(from string) bool { return documents.get(s, from).outcome == fetch.Redirect }
	if place.Distance <= fetch.MaxRedirects || !redirects(place.Parent) {
		return ""
	}
	level := []string{node}
	for back := 1; back <= fetch.MaxRedirects+1; back++ {
		var parents []string
		for _, to := range level {
			for edge := range graph.In(s, to) {
				if from, reached := nearest(s, edge.Node); !reached || from.Distance != place.Distance-back {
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

// lengthenChain has retire look at the pages that a new redirect may have put at the end of too long a chain.
func lengthenChain(tx *percolator.Tx, node string) {
	for range fetch.MaxRedirects + 1 {
		if node = documents.get(tx.Snapshot, node).location; node == "" {
			return
		}
		tx.Notify(retireName, node)
	}
}

// recheckChain has retire look at the target of a redirect that is deep enough to end too long a chain.
// Whether it does lies in the target's ancestors, which tell it nothing unless its depth changes.
func recheckChain(tx *percolator.Tx, node, location string) {
	if location == "" || !isPage(node) {
		return
	}
	if place, _ := nearest(tx.Snapshot, node); place.Distance >= fetch.MaxRedirects {
		tx.Notify(retireName, location)
	}
}
