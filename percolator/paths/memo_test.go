package paths

import (
	"errors"
	"testing"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/internal/rig"
)

func wantDistance(t *testing.T, r *rig.Rig, tree Tree, node string, want int) {
	t.Helper()
	r.Look(func(s *percolator.Snapshot) {
		if place, reached := tree.Place(s, node); !reached || place.Distance != want {
			t.Errorf("%q has the place %+v (%v), want the distance %d", node, place, reached, want)
		}
	})
}

func TestMemoForgetsARunThatDidNotCommit(t *testing.T) {
	failed := false
	g := Graph{Name: "g", Changed: func(tx *percolator.Tx, _, node string) {
		if node == "leaf" && !failed {
			failed = true
			tx.Fail(errors.New("once"))
		}
	}}
	r := rig.New(t, rig.OneStep, percolator.Options{}, g.Observer())
	r.Write(0, func(tx *percolator.Tx) { g.Tree("").AddSource(tx, "root") })
	r.Finish()
	r.Write(0, func(tx *percolator.Tx) { g.AddEdge(tx, "root", "leaf") })
	r.Finish()
	wantDistance(t, r, g.Tree(""), "leaf", 1)
}

func TestMemoForgetsWhenAnotherProcessHasRun(t *testing.T) {
	g := Graph{Name: "g"}
	processes, running := []percolator.Observer{g.Observer(), g.Observer()}, 0
	o := g.Observer()
	o.Receive = func(tx *percolator.Tx, job string, messages [][]byte, more bool) error {
		return processes[running].Receive(tx, job, messages, more)
	}
	r := rig.New(t, rig.OneStep, percolator.Options{}, o)
	edit := func(process int, change func(*percolator.Tx)) {
		running = process
		r.Write(0, change)
		r.Finish()
	}
	edit(0, func(tx *percolator.Tx) {
		g.Tree("").AddSource(tx, "root")
		g.SetEdges(tx, "root", edgesTo("a", "b"))
	})
	edit(1, func(tx *percolator.Tx) { g.RemoveEdge(tx, "root", "b") })
	edit(0, func(tx *percolator.Tx) { g.AddEdge(tx, "a", "b") })
	wantDistance(t, r, g.Tree(""), "b", 2)
}

func TestEdgeToAKnownNodeCostsNoLookUp(t *testing.T) {
	g := Graph{Name: "g"}
	r := rig.New(t, rig.OneStep, percolator.Options{}, g.Observer())
	buildRing(r, g, 200)
	r.Write(0, func(tx *percolator.Tx) { g.AddEdge(tx, "100", "leaf") })
	r.Finish()
	// Were the solver to read this place, it would find none and write it again.
	r.Write(0, func(tx *percolator.Tx) {
		tx.Delete(g.Tree("").PlaceCell("1"))
		g.SetEdges(tx, "leaf", edgesTo("1", "new"))
	})
	r.Finish()
	r.Look(func(s *percolator.Snapshot) {
		_, read := g.Tree("").Place(s, "1")
		if _, placed := g.Tree("").Place(s, "new"); read || !placed {
			t.Errorf("the known node was looked up: %v; the new one was placed: %v", read, placed)
		}
	})
}
