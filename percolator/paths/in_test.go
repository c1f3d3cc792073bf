package paths

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/internal/rig"
)

// labels is a model of a graph: the label of each edge, by source and then target.
type labels map[string]map[string]string

func (m labels) into(target string) (edges []string) {
	for _, source := range slices.Sorted(maps.Keys(m)) {
		if label, ok := m[source][target]; ok {
			edges = append(edges, source+"="+label)
		}
	}
	return edges
}

func (e Edge) describe() string { return e.Node + "=" + string(e.Label) }

func describeAll(edges func(func(Edge) bool)) (described []string) {
	for edge := range edges {
		described = append(described, edge.describe())
	}
	return described
}

// mirror keeps a cell for each edge, and fails on a change that does not follow from the last.
func mirror(tx *percolator.Tx, node string, added, removed []Edge) {
	cell := func(e Edge) percolator.Cell { return percolator.Cell{Table: "mirror", Row: node, Column: e.Node} }
	for _, edge := range removed {
		if label := tx.Get(cell(edge)); label == nil || string(label) != string(edge.Label) {
			tx.Fail(fmt.Errorf("%q was removed, and its label is %q", edge, label))
		}
		tx.Delete(cell(edge))
	}
	for _, edge := range added {
		if tx.Get(cell(edge)) != nil {
			tx.Fail(fmt.Errorf("%q was added twice", edge))
		}
		tx.Set(cell(edge), edge.Label)
	}
}

func (m labels) checkIn(t *rapid.T, g Graph, s *percolator.Snapshot, targets []string) {
	all, reader := map[string][]string{}, inReader{graph: g, s: s}
	for target, edge := range g.AllIn(s) {
		all[target] = append(all[target], edge.describe())
	}
	for _, target := range targets {
		found := map[string][]string{"In": describeAll(g.In(s, target)), "AllIn": all[target]}
		for range scansPerIndex {
			found["the solver"] = describeAll(reader.in(target))
		}
		for how, got := range found {
			if want := m.into(target); !slices.Equal(got, want) {
				t.Fatalf("%s into %q: got %q, want %q; %v", how, target, got, want, s.Err())
			}
		}
	}
}

func countCells(s *percolator.Snapshot, table string) (n int) {
	for range s.Scan(percolator.Table(table)) {
		n++
	}
	return n
}

func TestInIsExactInEverySnapshot(t *testing.T) {
	targets := []string{"", "\x00", "1", "hub", "hub2"}
	rig.Check(t, func(t *rapid.T, mode rig.Mode) {
		g := Graph{Name: "g", InChanged: mirror, shrink: rapid.SampledFrom([]int{1, 100, 1000, 1 << 20}).Draw(t, "shrink")}
		r, m := rig.Draw(t, mode, impatient(g)), labels{}
		write := func(changed labels) {
			maps.Copy(m, changed)
			r.Write(percolator.Tag(rapid.IntRange(0, 2).Draw(t, "job")), func(tx *percolator.Tx) {
				for source, out := range changed {
					var edges []Edge
					for target, label := range out {
						edges = append(edges, Edge{target, []byte(label)})
					}
					g.SetEdges(tx, source, edges)
				}
				m.checkIn(t, g, tx.Snapshot, targets[3:4])
			})
		}
		source := rapid.Map(rapid.IntRange(0, 30), func(n int) string { return strings.TrimPrefix(strconv.Itoa(n), "0") })
		out := rapid.MapOf(rapid.SampledFrom(targets), rapid.SampledFrom([]string{"", "a", "a longer label"}))
		for range rapid.IntRange(1, 12).Draw(t, "writes") {
			write(rapid.MapOfN(source, out, 1, 20).Draw(t, "edges"))
			r.Disturb(t)
			r.Look(func(s *percolator.Snapshot) { m.checkIn(t, g, s, targets) })
		}
		r.Finish()
		r.Look(func(s *percolator.Snapshot) {
			m.checkIn(t, g, s, targets)
			for _, target := range targets {
				var got []string
				for cell, label := range s.Scan(percolator.Row("mirror", target)) {
					got = append(got, Edge{cell.Column, label}.describe())
				}
				if want := m.into(target); !slices.Equal(got, want) {
					t.Fatalf("InChanged told of %q into %q, want %q", got, target, want)
				}
			}
		})

		for source := range m {
			m[source] = nil
		}
		write(m)
		r.Finish()
		r.Look(func(s *percolator.Snapshot) {
			if n := countCells(s, "g.into") + countCells(s, "g.runs") + countCells(s, "g.buckets") + countCells(s, "g.deferred") + countCells(s, "mirror"); n > 0 {
				t.Fatalf("%d cells were left behind", n)
			}
		})
	})
}

func TestHubStaysCheap(t *testing.T) {
	const batches, each = 64, 100
	g := Graph{Name: "g", shrink: 8}
	r := rig.New(t, rig.OneStep, percolator.Options{}, g.Observer())
	for sources := range slices.Chunk(rand.New(rand.NewPCG(1, 2)).Perm(batches*each), each) {
		r.Write(0, func(tx *percolator.Tx) {
			for _, source := range sources {
				g.AddEdge(tx, strconv.Itoa(source), "hub")
			}
		})
		r.Finish()
		r.Look(func(s *percolator.Snapshot) {
			if runs := len(g.head(s, "hub").runs); runs == 0 || runs > bits.Len(batches) {
				t.Fatalf("the hub has %d runs", runs)
			}
		})
	}
	if records, _ := cost(r, func(tx *percolator.Tx) { g.RemoveEdge(tx, "77", "hub") }); records > 30 {
		t.Errorf("losing one edge took %d records", records)
	}
	r.Look(func(s *percolator.Snapshot) {
		for _, piece := range s.Scan(percolator.Table("g.runs")) {
			if len(piece) > g.scaled(pieceBytes)+10 {
				t.Fatalf("a piece has %d bytes", len(piece))
			}
		}
		if got := describeAll(g.In(s, "hub")); len(got) != batches*each-1 || slices.Contains(got, "77=") {
			t.Errorf("the hub has %d edges", len(got))
		}
	})

	r.Write(0, func(tx *percolator.Tx) {
		tx.Delete(g.pieceCell("hub", g.head(tx.Snapshot, "hub").runs[0], 1))
	})
	err := r.View(t.Context(), func(s *percolator.Snapshot) error { describeAll(g.In(s, "hub")); return nil })
	if err == nil {
		t.Error("a missing piece went unnoticed")
	}
}

func TestInChangedHearsOfTouchesAndNetChanges(t *testing.T) {
	var calls []string
	g := Graph{Name: "g", InName: "incoming", InChanged: func(_ *percolator.Tx, node string, added, removed []Edge) {
		calls = append(calls, fmt.Sprintf("%s +%s -%s", node, added, removed))
	}}
	r := rig.New(t, rig.OneStep, percolator.Options{Workers: 1}, g.Observer())
	r.Write(0, func(tx *percolator.Tx) { g.SetEdges(tx, "x", []Edge{{"a", []byte("1")}}) })
	r.Finish()
	calls = nil
	r.Write(1, func(tx *percolator.Tx) {
		g.SetEdges(tx, "x", []Edge{{"a", []byte("2")}, {Node: "passing"}})
		g.TouchIn(tx, "a")
		g.TouchIn(tx, "alone")
	})
	r.Write(2, func(tx *percolator.Tx) { g.SetEdges(tx, "x", []Edge{{"a", []byte("3")}}) })
	r.Finish()
	slices.Sort(calls)
	if want := []string{"a +[{x 3}] -[{x 1}]", "alone +[] -[]"}; !slices.Equal(calls, want) {
		t.Errorf("got %q, want %q", calls, want)
	}
}

func TestWriterIsToldOfATargetTooLong(t *testing.T) {
	g := Graph{Name: "g"}
	r := rig.New(t, rig.OneStep, percolator.Options{}, g.Observer())
	err := r.Update(t.Context(), func(tx *percolator.Tx) error {
		g.AddEdge(tx, "a", strings.Repeat("x", percolator.MaxName))
		return nil
	})
	if !errors.Is(err, percolator.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}
