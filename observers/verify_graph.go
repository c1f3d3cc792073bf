package observers

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

// Tables of the graph, which are scanned whole for cells that should not be there.
const (
	inlinksTable = graphName + ".into"
	sourcesTable = graphName + ".source"
)

// arrivals sums up the edges into a node, so that the audit need not hold them.
type arrivals struct {
	edges    linkSet // with their labels
	incoming incoming
	anchors  map[uint64]int
}

func (a *audit) node(name string) *arrivals {
	if a.nodes[name] == nil {
		a.nodes[strings.Clone(name)] = &arrivals{}
	}
	return a.nodes[name]
}

// findNodes takes in every row that any table has for a node, so that leftovers are checked too.
func (a *audit) findNodes() {
	for _, table := range []string{seeds.Table, pagesTable, imprints.Table, bodies.Table, sketches.Table, pageIDs.Table, graph.OutColumn().Table} {
		for cell := range a.Scan(percolator.Table(table)) {
			a.node(cell.Row)
		}
	}
}

func (a *audit) checkExtraction(node string) {
	v := versions.get(a.Snapshot, node)
	if !a.checkBody(node, v.content) {
		return
	}
	e := a.ix.extract(a.Snapshot, node, standings.get(a.Snapshot, node), v)
	compare(a, "document", documents, node, e.document)
	compare(a, "ids", pageIDs, node, e.ids)
	compare(a, "sketch", sketches, node, e.sketch)

	unmatched := map[string][]byte{}
	for _, edge := range graph.Out(a.Snapshot, node) {
		unmatched[edge.Node] = edge.Label
	}
	source := digest.OfKey(node)
	for _, edge := range e.edges {
		if got, ok := unmatched[edge.Node]; !ok {
			a.differ(node, "link to "+edge.Node, absent, present)
		} else if string(got) != string(edge.Label) {
			compareValues[label](a, node, "link to "+edge.Node, got, edge.Label)
		}
		delete(unmatched, edge.Node)
		a.arrive(node, source, edge)
	}
	for _, to := range slices.Sorted(maps.Keys(unmatched)) {
		a.differ(node, "link to "+to, present, absent)
	}
}

// checkBody reports whether the stored body is the one with this hash.
func (a *audit) checkBody(node string, content digest.Hash) bool {
	got := absent
	if packed := a.Get(bodies.At(node)); packed != nil {
		body, err := decompress(nil, packed)
		if got = digest.Hash(sha256.Sum256(body)).String(); err != nil {
			got = "damaged: " + err.Error()
		}
	}
	want := valueOr(hex(content), absent)
	if got != want {
		a.differ(node, "body", got, want)
	}
	return got == want
}

func edgeHash(from string, label []byte) digest.Hash {
	return digest.OfKey(from + "\x00" + string(label))
}

func (a *audit) arrive(from string, source digest.Hash, edge paths.Edge) {
	to := a.node(edge.Node)
	if to.edges.add(edgeHash(from, edge.Label)); !isPage(edge.Node) {
		return
	}
	l := labelOf(a.Snapshot, edge)
	if to.incoming.add(source); l.checked {
		to.incoming.checked++
	}
	for _, anchor := range l.anchors {
		if to.anchors == nil {
			to.anchors = map[uint64]int{}
		}
		to.anchors[anchorHash(anchor)]++
	}
}

// checkInlinks checks the edges that are stored with their targets.
func (a *audit) checkInlinks() {
	stored := map[*arrivals]linkSet{}
	for target, edge := range graph.AllIn(a.Snapshot) {
		to := a.node(target)
		edges := stored[to]
		edges.add(edgeHash(edge.Node, edge.Label))
		stored[to] = edges
	}
	for _, node := range slices.Sorted(maps.Keys(a.nodes)) {
		if got, want := stored[a.nodes[node]], a.nodes[node].edges; got != want {
			a.differ(node, "inlinks", got.String(), want.String())
		}
	}
}

func (l linkSet) String() string { return fmt.Sprintf("%d links, digest %s", l.count, l.digest) }

func (a *audit) checkTrees(seedKeys []string) {
	var entries []string
	for node := range a.checkTree("depth", fromSeeds, seedKeys) {
		if key, ok := strings.CutPrefix(node, entryNode); ok {
			entries = append(entries, key)
		}
	}
	a.checkTree("depth from a sitemap entry", fromEntries, entries)
}

// checkTree compares a tree with a breadth-first search, and returns the distances.
func (a *audit) checkTree(field string, tree paths.Tree, sources []string) map[string]int {
	places := maps.Collect(tree.Reached(a.Snapshot, ""))
	distances, goodParent := map[string]int{}, map[string]bool{}
	for _, node := range sources {
		distances[node], goodParent[node] = 0, places[node].Parent == ""
		a.expectMark(percolator.Cell{Table: sourcesTable, Row: tree.PlaceCell(node).Row}, true)
	}
	for queue := slices.Clone(sources); len(queue) > 0 && a.Err() == nil; {
		some := queue[:min(len(queue), prefetchRows)]
		queue = queue[len(some):]
		a.PrefetchRows(some, graph.OutColumn())
		for _, from := range some {
			for _, edge := range graph.Out(a.Snapshot, from) {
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
		a.node(node)
	}
	for _, node := range slices.Sorted(maps.Keys(a.nodes)) {
		place, placed := places[node]
		distance, reached := distances[node]
		if got, want := describeDistance(place.Distance, placed), describeDistance(distance, reached); got != want {
			a.differ(node, field, got, want)
		} else if reached && (!goodParent[node] || place != paths.Place{Distance: distance, Parent: place.Parent}) {
			a.differ(node, "parent for "+field, place.Parent, "one on a shortest path")
		}
	}
	return distances
}

func describeDistance(distance int, reached bool) string {
	if !reached {
		return absent
	}
	return fmt.Sprint(distance)
}
