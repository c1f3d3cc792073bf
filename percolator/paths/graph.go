// Package paths keeps the shortest distance, and a shortest path, from a set of
// sources to every node of a directed graph, as edges and sources come and go.
// Work follows the part of the graph whose answer changes.
//
// A graph has any number of trees: named sets of sources, each with distances of
// its own over the same edges.
package paths

import (
	"bytes"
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
	Changed func(tx *percolator.Tx, tree, node string)

	budget int // tests lower it
}

// Edge is the far end of an edge, with whatever its owner wants to keep on it.
type Edge struct {
	Node  string
	Label []byte
}

func byNode(a, b Edge) int { return strings.Compare(a.Node, b.Node) }

type edgeList []Edge

func (l *edgeList) Wire(c *wire.Codec) {
	previous := ""
	wire.Slice(c, (*[]Edge)(l), func(c *wire.Codec, e *Edge) {
		wire.After(c, &e.Node, previous)
		wire.String(c, &e.Label)
		previous = e.Node
	})
}

// OutColumn returns the column that has a cell for each node with edges out of it.
func (g Graph) OutColumn() percolator.Column { return percolator.Column{Table: g.Name + ".out"} }

// Each edge is also a cell of its own in its target's row, so writers never meet at a hub.
func (g Graph) inTable() string { return g.Name + ".in" }

// Out returns the edges out of node, in order.
func (g Graph) Out(s *percolator.Snapshot, node string) []Edge {
	var edges edgeList
	if value := s.Get(g.OutColumn().At(node)); value != nil {
		s.Fail(wire.Decode(value, &edges))
	}
	return edges
}

// In yields the edges into node, in order.
func (g Graph) In(s *percolator.Snapshot, node string) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for cell, label := range s.Scan(percolator.Row(g.inTable(), node)) {
			if !yield(Edge{cell.Column, label}) {
				return
			}
		}
	}
}

// All yields every edge with the node that it leaves, in order.
func (g Graph) All(s *percolator.Snapshot) iter.Seq2[string, Edge] {
	return func(yield func(string, Edge) bool) {
		for cell, value := range s.Scan(percolator.Table(g.OutColumn().Table)) {
			var edges edgeList
			s.Fail(wire.Decode(value, &edges))
			for _, edge := range edges {
				if s.Err() != nil || !yield(cell.Row, edge) {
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
	edges = slices.Clone(edges)
	slices.SortStableFunc(edges, byNode)
	edges = slices.CompactFunc(edges, func(a, b Edge) bool { return a.Node == b.Node })
	old := g.Out(tx.Snapshot, from)
	change := message{node: from, whole: len(old) == 0}
	in := percolator.Column{Table: g.inTable(), Name: from}
	for rest := edges; len(old) > 0 || len(rest) > 0; {
		switch {
		case len(rest) == 0 || len(old) > 0 && old[0].Node < rest[0].Node:
			change.removed = append(change.removed, old[0].Node)
			tx.Delete(in.At(old[0].Node))
			removed, old = append(removed, old[0]), old[1:]
		case len(old) == 0 || rest[0].Node < old[0].Node:
			if !change.whole {
				change.added = append(change.added, rest[0].Node)
			}
			tx.Set(in.At(rest[0].Node), rest[0].Label)
			added, rest = append(added, rest[0]), rest[1:]
		default:
			if !bytes.Equal(old[0].Label, rest[0].Label) {
				tx.Set(in.At(rest[0].Node), rest[0].Label)
				added, removed = append(added, rest[0]), append(removed, old[0])
			}
			old, rest = old[1:], rest[1:]
		}
	}
	switch cell := g.OutColumn().At(from); {
	case len(added) == 0 && len(removed) == 0:
		return nil, nil
	case len(edges) == 0:
		tx.Delete(cell)
	default:
		tx.Set(cell, wire.Encode((*edgeList)(&edges)))
	}
	if change.whole || len(change.added) > 0 || len(change.removed) > 0 {
		g.send(tx, change)
	}
	return added, removed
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
