package paths_test

import (
	"context"
	"fmt"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/internal/scratch"
	"example.com/percolator/percolator/paths"
)

// The way to work changes as roads close.
func Example() {
	roads := paths.Graph{Name: "roads"}
	commute := roads.Tree("commute")

	ctx := context.Background()
	db, closeAll := scratch.Open(percolator.Options{}, roads.Observer())
	defer closeAll()
	after := func(change func(*percolator.Tx)) {
		scratch.Must(db.Update(ctx, func(tx *percolator.Tx) error { change(tx); return nil }))
		scratch.Must(db.Settle(ctx))
		scratch.Must(db.View(ctx, func(s *percolator.Snapshot) error {
			fmt.Println(commute.Path(s, "work"))
			return nil
		}))
	}
	after(func(tx *percolator.Tx) {
		commute.AddSource(tx, "home")
		roads.SetEdges(tx, "home", []paths.Edge{{Node: "work"}, {Node: "park"}})
		roads.AddEdge(tx, "park", "work")
	})
	after(func(tx *percolator.Tx) { roads.RemoveEdge(tx, "home", "work") })
	after(func(tx *percolator.Tx) { roads.RemoveEdge(tx, "home", "park") })
	// Output:
	// [home work] <nil>
	// [home park work] <nil>
	// [] no path
}
