package paths

import (
	"maps"
	"os"
	"slices"
	"testing"

	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// The first release's wordladder made testdata/format-1, by loading the words below and zzz,
// and finding the path from cat to dog. It is never written again.
func TestFormatOneMigrates(t *testing.T) {
	neighbours := map[string][]string{
		"bat": {"cat=", "dat=", "hat="}, "cat": {"bat=", "cot=", "dat=", "hat="}, "cog": {"cot=", "dog="}, "cot": {"cat=", "cog=", "dot="},
		"dat": {"bat=", "cat=", "dot=", "hat="}, "dog": {"cog=", "dot="}, "dot": {"cot=", "dat=", "dog="}, "hat": {"bat=", "cat=", "dat="},
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// With steps of two edges, most targets are split between steps.
	for _, shrink := range []int{1, migratedEdges / 2} {
		dir := t.TempDir()
		must(os.CopyFS(dir, os.DirFS("testdata/format-1")))
		st, err := pebblestore.Open(dir)
		must(err)
		defer st.Close()
		calls := 0
		g := Graph{Name: "ladders", shrink: shrink, InChanged: func(*percolator.Tx, string, []Edge, []Edge) { calls++ }}
		db, err := percolator.Options{Workers: 1}.Open(t.Context(), st, g.Observer())
		must(err)
		defer db.Close()
		must(db.Settle(t.Context()))
		must(db.View(t.Context(), func(s *percolator.Snapshot) error {
			got := map[string][]string{}
			for target, edge := range g.AllIn(s) {
				got[target] = append(got[target], edge.describe())
			}
			if left := countCells(s, "ladders.in"); !maps.EqualFunc(got, neighbours, slices.Equal) || left > 0 || calls > 0 {
				t.Errorf("got %q, with %d old cells left and %d calls of InChanged", got, left, calls)
			}
			return nil
		}))

		// Finding another way to dog takes the edges into it.
		must(db.Update(t.Context(), func(tx *percolator.Tx) error { g.RemoveEdge(tx, "cog", "dog"); return nil }))
		must(db.Settle(t.Context()))
		must(db.View(t.Context(), func(s *percolator.Snapshot) error {
			if path, err := g.Tree("cat").Path(s, "dog"); len(path) != 4 || path[2] != "dot" {
				t.Errorf("the path is %q, %v", path, err)
			}
			return nil
		}))
	}
}
