// Package paths keeps the shortest distance, and a shortest path, from a set of
// sources to every node of a directed graph, as edges and sources come and go.
// Work follows the part of the graph whose answer changes.
//
// A graph has any number of trees: named sets of sources, each with distances of
// its own over the same edges.
package paths

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Graph names a graph. Give its [Graph.Observer] to [percolator.Open].
type Graph struct {
	// Name names the observer, and begins the names of its tables.
	Name string
	// Changed, if set, is called in the transaction that gives a node its first
	// distance in a tree, a new one, or none. It is not called while a distance is in doubt.
	// Its reads are not checked at commit, so lock any cell that others write and the call relies on.
	Changed func(tx *percolator.Tx, tree, node string)

	// InName names the companion observer that stores edges with their targets. Default: Name + ".in".
	InName string
	// InChanged, if set, is called in that observer's transaction, once for each
	// node whose incoming edges a batch changes. Each Edge is a source, and both lists
	// are in order. An edge with a new label is in both, and one that came and went is in
	// neither. Calls for one node take effect one after another. As in Changed, reads are not
	// checked. While a job adds edges by the hundred thousand, a call may wait for its end.
	// Do not alter the labels.
	InChanged func(tx *percolator.Tx, node string, added, removed []Edge)
	// InReads lists the columns that InChanged gets in the node's row, as Reads does in [percolator.Observer].
	InReads []percolator.Column

	// Tests lower the solver's budget, and divide the limits on runs by shrink.
	budget, shrink int
}

func (g Graph) scaled(limit int) int { return max(limit/max(g.shrink, 1), 1) }

// Edge is the far end of an edge, with whatever its owner wants to keep on it.
type Edge struct {
	Node  string
	Label []byte
}

func byNode(a, b Edge) int { return strings.Compare(a.Node, b.Node) }

// inOrder returns edges sorted, with the first of any that lead to one node.
func inOrder(edges []Edge) []Edge {
	for i := 1; i < len(edges); i++ {
		if edges[i-1].Node >= edges[i].Node {
			edges = slices.Clone(edges)
			slices.SortStableFunc(edges, byNode)
			return slices.CompactFunc(edges, func(a, b Edge) bool { return a.Node == b.Node })
		}
	}
	return edges
}

// writeEdges replaces e's data with the value of a node's cell in [Graph.OutColumn].
func (e *encoder) writeEdges(edges []Edge) {
	e.reset("")
	e.data = binary.AppendUvarint(e.data, uint64(len(edges)))
	for _, edge := range edges {
		encodeNode(e, edge.Node)
		e.data = appendText(e.data, edge.Label)
	}
}

// readEdges yields the targets and labels in such a value, or none for nil. Each target overwrites the last.
func readEdges(s *percolator.Snapshot, value []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(target, label []byte) bool) {
		if value == nil {
			return
		}
		d := decoder{data: value, node: make([]byte, 0, 128)}
		for range d.int(len(d.data)) {
			d.nextNode()
			if label := d.bytes(); d.err == nil && !yield(d.node, label) {
				return
			}
		}
		if d.err != nil || len(d.data) > 0 {
			s.Fail(wire.ErrMalformed)
		}
	}
}

// OutColumn returns the column that has a cell for each node with edges out of it.
func (g Graph) OutColumn() percolator.Column { return percolator.Column{Table: g.Name + ".out"} }

// Out returns the edges out of node, in order.
func (g Graph) Out(s *percolator.Snapshot, node string) (edges []Edge) {
	value := s.Get(g.OutColumn().At(node))
	count, _ := binary.Uvarint(value)
	edges = slices.Grow(edges, int(min(count, uint64(len(value)))))
	for target, label := range readEdges(s, value) {
		edges = append(edges, Edge{string(target), label})
	}
	return edges
}

// targets is [Graph.Out] as [readEdges] yields it.
func (g Graph) targets(s *percolator.Snapshot, node string) iter.Seq2[[]byte, []byte] {
	return readEdges(s, s.Get(g.OutColumn().At(node)))
}

// All yields every edge with the node that it leaves, in order.
func (g Graph) All(s *percolator.Snapshot) iter.Seq2[string, Edge] {
	return func(yield func(string, Edge) bool) {
		for cell, value := range s.Scan(percolator.Table(g.OutColumn().Table)) {
			for target, label := range readEdges(s, value) {
				if !yield(cell.Row, Edge{string(target), label}) {
					return
				}
			}
		}
	}
}

// SetEdges replaces the edges out of a node and returns the difference, in which
// an edge with a new label is both removed and added. Of two edges to one node,
// the first counts.
func (g Graph) SetEdges(tx *percolator.Tx, from string, edges []Edge) (added, removed []Edge) {
	edges = inOrder(edges)
	old := g.Out(tx.Snapshot, from)
	news, out := message{node: from, whole: len(old) == 0}, newOutbox(tx, from)
	if news.whole && len(edges) > 0 {
		added = make([]Edge, 0, len(edges))
	}
	for rest := edges; len(old) > 0 || len(rest) > 0; {
		switch {
		case len(rest) == 0 || len(old) > 0 && old[0].Node < rest[0].Node:
			news.removed = append(news.removed, old[0].Node)
			out.add(old[0].Node, change{had: true, old: old[0].Label})
			removed, old = append(removed, old[0]), old[1:]
		case len(old) == 0 || rest[0].Node < old[0].Node:
			if !news.whole {
				news.added = append(news.added, rest[0].Node)
			}
			g.checkName(tx, rest[0].Node)
			out.add(rest[0].Node, change{has: true, label: rest[0].Label})
			added, rest = append(added, rest[0]), rest[1:]
		default:
			if !bytes.Equal(old[0].Label, rest[0].Label) {
				out.add(rest[0].Node, change{true, true, old[0].Label, rest[0].Label})
				added, removed = append(added, rest[0]), append(removed, old[0])
			}
			old, rest = old[1:], rest[1:]
		}
	}
	defer g.post(tx, out)
	switch cell := g.OutColumn().At(from); {
	case len(added) == 0 && len(removed) == 0:
		return nil, nil
	case len(edges) == 0:
		tx.Delete(cell)
	default:
		out.edges.writeEdges(edges)
		tx.Set(cell, out.edges.data)
	}
	if news.whole || len(news.added) > 0 || len(news.removed) > 0 {
		g.send(tx, news)
	}
	return added, removed
}

// checkName refuses a target that the inverter could not store, while its writer can still be told.
func (g Graph) checkName(tx *percolator.Tx, target string) {
	if limit := percolator.MaxName - len(g.Name) - len(runsSuffix) - pieceColumnBytes; len(target) > limit {
		tx.Fail(fmt.Errorf("a node of %d bytes is %w: the limit is %d", len(target), percolator.ErrTooLarge, limit))
	}
}

// AddEdge adds one edge without a label. It rewrites the node's list of edges,
// so prefer [Graph.SetEdges] for many.
func (g Graph) AddEdge(tx *percolator.Tx, from, to string) {
	g.SetEdges(tx, from, append(g.Out(tx.Snapshot, from), Edge{Node: to}))
}

// RemoveEdge removes one edge, if it is there.
func (g Graph) RemoveEdge(tx *percolator.Tx, from, to string) {
	g.SetEdges(tx, from, slices.DeleteFunc(g.Out(tx.Snapshot, from), func(e Edge) bool { return e.Node == to }))
}
