package feed_test

import (
	"context"
	"fmt"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
	"example.com/percolator/percolator/internal/scratch"
)

// A reader keeps its cursor, and so sees each order once.
func Example() {
	orders := feed.Feed{Name: "orders"}

	ctx := context.Background()
	db, closeAll := scratch.Open(percolator.Options{}, orders.Observer())
	defer closeAll()
	cursor := feed.Oldest
	for _, item := range []string{"tea", "cake"} {
		scratch.Must(db.Update(ctx, func(tx *percolator.Tx) error {
			tx.Set(percolator.Cell{Table: "ordered", Row: item}, nil)
			orders.Append(tx, []byte(item))
			return nil
		}))
		scratch.Must(db.Settle(ctx))
		for entry, err := range orders.Read(ctx, db, cursor) {
			scratch.Must(err)
			fmt.Printf("%d %s\n", entry.Cursor, entry.Data)
			cursor = entry.Cursor
		}
	}
	// Output:
	// 1 tea
	// 2 cake
}
