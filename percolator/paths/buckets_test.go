package paths

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/internal/rig"
)

func TestLargeJobDefersWithoutHoldingUpOthers(t *testing.T) {
	const large, small, targets = 1, 2, 400
	rig.EachMode(t, func(t *testing.T, mode rig.Mode) {
		// The large job lasts until release is closed.
		release := make(chan struct{})
		slow := percolator.Observer{Name: "slow", Perform: func(ctx context.Context, _ string, _ [][]byte) error {
			select {
			case <-release:
			case <-ctx.Done():
			}
			return nil
		}}
		g := Graph{Name: "g", InChanged: mirror, shrink: sparseTargets}
		r := rig.New(t, mode, percolator.Options{}, impatient(g), slow)
		var edges []Edge
		for i := range targets {
			edges = append(edges, Edge{Node: strconv.Itoa(i)})
		}
		want := func(when, target string, told bool, in ...string) {
			t.Helper()
			r.Look(func(s *percolator.Snapshot) {
				if got := describeAll(g.In(s, target)); !slices.Equal(got, in) {
					t.Errorf("%s: the edges into %s are %q, want %q", when, target, got, in)
				}
				if got := s.Get(percolator.Cell{Table: "mirror", Row: target, Column: "a"}) != nil; got != told {
					t.Errorf("%s: InChanged has told of an edge from a to %s: %v", when, target, got)
				}
			})
		}

		r.Write(large, func(tx *percolator.Tx) {
			g.SetEdges(tx, "a", edges)
			tx.Send("slow", "", nil)
		})
		r.Start()
		for sent := true; sent; time.Sleep(time.Millisecond) {
			r.Look(func(s *percolator.Snapshot) { sent = s.HasWork(g.inName()) })
		}
		want("deferred", "0", false, "a=")

		r.Write(small, func(tx *percolator.Tx) { g.SetEdges(tx, "a", append([]Edge{{"0", []byte("new")}}, edges...)) })
		r.Must(r.Wait(t.Context(), small))
		want("after the small job", "0", true, "a=new")
		want("after the small job", "1", false, "a=")

		close(release)
		r.Must(r.Wait(t.Context(), large))
		r.Look(func(s *percolator.Snapshot) {
			if told, left := countCells(s, "mirror"), countCells(s, "g.deferred"); told != targets || left > 0 {
				t.Errorf("InChanged told of %d edges, and %d parts are still deferred", told, left)
			}
		})
	})
}

func TestBatchOfTwoJobsDefersNothing(t *testing.T) {
	g := Graph{Name: "g", shrink: sparseTargets}
	o := g.Observer()
	o.With[1].Run = func(*percolator.Tx, string) error { t.Error("a job had to wait for the other's end"); return nil }
	r := rig.New(t, rig.OneStep, percolator.Options{}, o)
	r.Write(1, func(tx *percolator.Tx) { g.AddEdge(tx, "a", "x") })
	r.Write(2, func(tx *percolator.Tx) { g.AddEdge(tx, "b", "x") })
	r.Finish()
}
