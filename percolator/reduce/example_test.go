package reduce_test

import (
	"context"
	"fmt"
	"strconv"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/internal/scratch"
	"example.com/percolator/percolator/reduce"
)

// Count the votes for each option, as votes are cast and taken back.
func Example() {
	votes := reduce.Reducer{Name: "votes", Fold: func(_ *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
		count, _ := strconv.Atoi(string(chunk.State)) // 0 for a new key
		for _, vote := range chunk.Values {
			if vote.Retracted {
				count--
			} else {
				count++
			}
		}
		return []byte(strconv.Itoa(count)), nil
	}}

	ctx := context.Background()
	db, closeAll := scratch.Open(percolator.Options{}, votes.Observer())
	defer closeAll()
	scratch.Must(db.Update(ctx, func(tx *percolator.Tx) error {
		votes.Add(tx, "tea", []byte("voter 1"))
		votes.Add(tx, "tea", []byte("voter 2"))
		votes.Retract(tx, "tea", []byte("voter 1"))
		return nil
	}))
	scratch.Must(db.Settle(ctx))
	scratch.Must(db.View(ctx, func(s *percolator.Snapshot) error {
		fmt.Printf("%s\n", votes.Get(s, "tea"))
		return nil
	}))
	// Output: 1
}
