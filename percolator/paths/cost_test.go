package paths

import (
	"strconv"
	"testing"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/internal/rig"
)

// buildRing hangs a strongly connected part, with three edges for each node, from the source "root".
func buildRing(r *rig.Rig, g Graph, size int) {
	name := func(i int) string { return strconv.Itoa(i % size) }
	r.Write(0, func(tx *percolator.Tx) {
		for i := range size {
			g.SetEdges(tx, name(i), edgesTo(name(i+1), name(7*i+3), name(i+size-1)))
		}
		g.AddEdge(tx, "root", "0")
		g.Tree("").AddSource(tx, "root")
	})
	r.Finish()
}

func countReached(r *rig.Rig, tree Tree) (n int) {
	r.Look(func(s *percolator.Snapshot) {
		for range tree.Reached(s, "") {
			n++
		}
	})
	return n
}

// cost returns the records and the transactions that an edit takes, with nothing cached.
func cost(r *rig.Rig, edit func(*percolator.Tx)) (records int64, transactions uint64) {
	r.Restart()
	records, transactions = r.Touched.Load(), r.Counters().Commits
	r.Write(0, edit)
	r.Finish()
	return r.Touched.Load() - records, r.Counters().Commits - transactions
}

func TestWorkFollowsTheChange(t *testing.T) {
	const small, large = 1000, 10_000
	g := Graph{Name: "g"}
	cut := map[int]int64{}
	for _, size := range []int{small, large} {
		r := rig.New(t, rig.OneStep, percolator.Options{}, g.Observer())
		buildRing(r, g, size)
		for name, edit := range map[string]func(*percolator.Tx){
			"a new leaf":         func(tx *percolator.Tx) { g.AddEdge(tx, "500", "leaf") },
			"an unused edge cut": func(tx *percolator.Tx) { g.RemoveEdge(tx, "1", "0") },
		} {
			records, transactions := cost(r, edit)
			t.Logf("%d nodes, %s: %d records, %d transactions", size, name, records, transactions)
			if records > 50 || transactions != 3 {
				t.Error("want at most 50 records, in the transactions of the writer, the solver and the inverter")
			}
		}
		if got := countReached(r, g.Tree("")); got != size+2 {
			t.Fatalf("%d nodes are reached, want %d", got, size+2)
		}

		records, transactions := cost(r, func(tx *percolator.Tx) { g.RemoveEdge(tx, "root", "0") })
		t.Logf("%d nodes, all cut off: %d records, %d transactions", size, records, transactions)
		if got := countReached(r, g.Tree("")); got != 1 {
			t.Fatalf("%d nodes are still reached", got)
		}
		if cut[size] = records; transactions > uint64(4+size/500) {
			t.Error("too many transactions")
		}
	}
	if cut[large] > 15*cut[small] {
		t.Error("ten times the edges took over fifteen times the records")
	}
}

func TestHubsShareNoTransaction(t *testing.T) {
	const hubs, spokes = 8, 100
	changes := map[percolator.Timestamp]int{}
	g := Graph{Name: "g", budget: spokes, Changed: func(tx *percolator.Tx, _, _ string) { changes[tx.Timestamp()]++ }}
	r := rig.New(t, rig.OneStep, percolator.Options{}, g.Observer())
	r.Write(0, func(tx *percolator.Tx) {
		for i := range hubs * spokes {
			hub := "hub" + strconv.Itoa(i%hubs)
			g.AddEdge(tx, hub, strconv.Itoa(i))
			g.Tree("").AddSource(tx, hub)
		}
	})
	r.Finish()
	if got := countReached(r, g.Tree("")); got != hubs+hubs*spokes {
		t.Fatalf("%d nodes are reached", got)
	}
	for _, n := range changes {
		if n > 2*spokes {
			t.Errorf("one transaction placed %d nodes on a budget of %d", n, spokes)
		}
	}
}
