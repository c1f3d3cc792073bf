package paths

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

var (
	// ErrUnreachable means that no source reaches a node.
	ErrUnreachable = errors.New("no path")
	// ErrUnsettled means that a path is being worked out again after a change.
	ErrUnsettled = errors.New("the path is changing; ask again once work has settled")
)

// Tree is a set of sources in a graph, with the shortest paths from them.
type Tree struct {
	graph Graph
	name  string
}

// Tree returns the tree of that name, which holds no zero byte.
func (g Graph) Tree(name string) Tree { return Tree{g, name} }

// Place is where a node hangs in a tree.
type Place struct {
	Distance int
	Parent   string // empty for a source
	// lost means that the path has gone, and Distance is only the last one published.
	lost bool
}

// InDoubt reports whether the node's path has gone, and whether it has another is still being worked out.
func (p Place) InDoubt() bool { return p.lost }

// Wire implements the stored encoding.
func (p *Place) Wire(c *wire.Codec) {
	wire.Int(c, &p.Distance)
	wire.String(c, &p.Parent)
	wire.Bool(c, &p.lost)
}

func (t Tree) row(node string) string { return t.name + "\x00" + node }

// SourceCell returns the cell that [Tree.IsSource] reads, for prefetching.
func (t Tree) SourceCell(node string) percolator.Cell {
	return percolator.Cell{Table: t.graph.Name + ".source", Row: t.row(node)}
}

// PlaceCell returns the cell that [Tree.Place] reads, for prefetching.
func (t Tree) PlaceCell(node string) percolator.Cell {
	return percolator.Cell{Table: t.graph.Name + ".place", Row: t.row(node)}
}

// IsSource reports whether node is one of the tree's sources.
func (t Tree) IsSource(s *percolator.Snapshot, node string) bool {
	return s.Get(t.SourceCell(node)) != nil
}

// AddSource makes node a source, if it is not one.
func (t Tree) AddSource(tx *percolator.Tx, node string) {
	if strings.Contains(t.name, "\x00") {
		tx.Fail(fmt.Errorf("tree %q: a name must not hold a zero byte", t.name))
	}
	if !t.IsSource(tx.Snapshot, node) {
		tx.Set(t.SourceCell(node), nil)
		t.graph.send(tx, message{node: node, source: true, tree: t.name})
	}
}

// RemoveSource makes node an ordinary node, if it is a source.
func (t Tree) RemoveSource(tx *percolator.Tx, node string) {
	if t.IsSource(tx.Snapshot, node) {
		tx.Delete(t.SourceCell(node))
		t.graph.send(tx, message{node: node, source: true, tree: t.name})
	}
}

// Place returns a node's distance from the nearest source and its parent, if it is reached.
func (t Tree) Place(s *percolator.Snapshot, node string) (p Place, reached bool) {
	value := s.Get(t.PlaceCell(node))
	if value != nil {
		s.Fail(wire.Decode(value, &p))
	}
	return p, value != nil
}

// Reached yields, in order, the reached nodes from the first that is not before from.
func (t Tree) Reached(s *percolator.Snapshot, from string) iter.Seq2[string, Place] {
	return func(yield func(string, Place) bool) {
		for cell, value := range s.Scan(percolator.RowPrefix(t.PlaceCell("").Table, t.row("")).From(t.row(from))) {
			var p Place
			s.Fail(wire.Decode(value, &p))
			if s.Err() != nil || !yield(cell.Row[len(t.row("")):], p) {
				return
			}
		}
	}
}

// Path returns a shortest path from the nearest source to node, both ends included.
func (t Tree) Path(s *percolator.Snapshot, node string) ([]string, error) {
	place, reached := t.Place(s, node)
	if !reached {
		return nil, ErrUnreachable
	}
	path := []string{node}
	for !place.lost && place.Distance > 0 {
		parent, reached := t.Place(s, place.Parent)
		if !reached || parent.Distance >= place.Distance {
			return nil, ErrUnsettled
		}
		path, place = append(path, place.Parent), parent
	}
	if place.lost {
		return nil, ErrUnsettled
	}
	slices.Reverse(path)
	return path, nil
}
