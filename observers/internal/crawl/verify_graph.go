package crawl

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator/paths"
)

// arrivals sums up the edges into a node, so that the verifier need not hold them.
type arrivals struct {
	derived, stored page.KeySet // with their labels
	checked         int
}

func (v *verifier) node(name string) *arrivals {
	if v.nodes[name] == nil {
		v.nodes[strings.Clone(name)] = &arrivals{}
	}
	return v.nodes[name]
}

func labelled(from string, label []byte) string { return from + "\x00" + string(label) }

func (v *verifier) checkEdges(node string, want []paths.Edge) {
	unmatched, seen := map[string][]byte{}, map[string]bool{}
	for _, edge := range page.Graph.Out(v.Snapshot, node) {
		unmatched[edge.Node] = edge.Label
	}
	for _, edge := range want {
		if seen[edge.Node] {
			continue
		}
		seen[edge.Node] = true
		if got, ok := unmatched[edge.Node]; !ok {
			v.Differ(node, "link to "+edge.Node, page.Absent, page.Present)
		} else if !bytes.Equal(got, edge.Label) {
			page.CompareValues[page.Label](v.Check, node, "link to "+edge.Node, got, edge.Label)
		}
		delete(unmatched, edge.Node)
		v.node(edge.Node).derived.Add(labelled(node, edge.Label))
		if key, isLink := page.LinkTarget(edge.Node); isLink {
			target := v.node(key)
			if page.NewLink(v, node, key, edge.Label).Checked {
				target.checked++
			}
		}
	}
	for _, to := range slices.Sorted(maps.Keys(unmatched)) {
		v.Differ(node, "link to "+to, page.Present, page.Absent)
	}
}

// checkInlinks checks the edges that are stored with their targets.
func (v *verifier) checkInlinks() {
	for to, edge := range page.Graph.AllIn(v.Snapshot) {
		v.node(to).stored.Add(labelled(edge.Node, edge.Label))
	}
	describe := func(set page.KeySet) string { return fmt.Sprintf("%d links, digest %s", set.Count, set.Digest) }
	for _, node := range slices.Sorted(maps.Keys(v.nodes)) {
		if a := v.nodes[node]; a.stored != a.derived {
			v.Differ(node, "inlinks", describe(a.stored), describe(a.derived))
		}
	}
}

func (v *verifier) checkTrees(seeds []string) {
	var entries []string
	for node := range v.checkTree("depth", page.FromSeeds, seeds) {
		if kind, key := page.Split(node); kind == page.KindEntry {
			entries = append(entries, key)
		}
	}
	v.checkTree("depth from a sitemap entry", page.FromEntries, entries)
}

// checkTree compares a tree with a breadth-first search, and returns the distances.
func (v *verifier) checkTree(field string, tree paths.Tree, sources []string) map[string]int {
	places := maps.Collect(tree.Reached(v.Snapshot, ""))
	distances, goodParent := map[string]int{}, map[string]bool{}
	for _, node := range sources {
		distances[node], goodParent[node] = 0, places[node].Parent == ""
		v.ExpectMark(tree.SourceCell(node), true)
		v.node(node)
	}
	for queue := slices.Clone(sources); len(queue) > 0 && v.Err() == nil; {
		some := queue[:min(len(queue), page.PrefetchRows)]
		queue = queue[len(some):]
		v.PrefetchRows(some, page.Graph.OutColumn())
		for _, from := range some {
			for _, edge := range page.Graph.Out(v.Snapshot, from) {
				if _, seen := distances[edge.Node]; !seen {
					distances[edge.Node], queue = distances[from]+1, append(queue, edge.Node)
				}
				if distances[edge.Node] == distances[from]+1 && places[edge.Node].Parent == from {
					goodParent[edge.Node] = true
				}
			}
		}
	}
	for node := range places {
		v.node(node)
	}
	for _, node := range slices.Sorted(maps.Keys(v.nodes)) {
		place, placed := places[node]
		distance, reached := distances[node]
		if got, want := describeDistance(place.Distance, placed), describeDistance(distance, reached); got != want {
			v.Differ(node, field, got, want)
		} else if reached && (!goodParent[node] || place != paths.Place{Distance: distance, Parent: place.Parent}) {
			v.Differ(node, "parent for "+field, place.Parent, "one on a shortest path")
		}
	}
	return distances
}

func describeDistance(distance int, reached bool) string {
	if !reached {
		return page.Absent
	}
	return fmt.Sprint(distance)
}
