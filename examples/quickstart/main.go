// Quickstart keeps the length of each document current as documents change.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

var (
	text   = percolator.Column{Table: "docs", Name: "text"}
	length = percolator.Column{Table: "docs", Name: "length"}
)

// measure runs after a document's text changes, in a transaction of its own.
func measure(tx *percolator.Tx, doc string) error {
	tx.Set(length.At(doc), fmt.Append(nil, len(strings.Fields(string(tx.Get(text.At(doc))))), " words"))
	return nil
}

func main() {
	ctx := context.Background()
	st, err := pebblestore.Open("quickstart-data")
	check(err)
	defer st.Close()
	db, err := percolator.Open(ctx, st, percolator.Observer{Name: "measure", Watch: []percolator.Column{text}, Run: measure})
	check(err)
	defer db.Close()

	for _, draft := range []string{"hello world", "hello again, wide world"} {
		check(db.Update(ctx, func(tx *percolator.Tx) error { tx.Set(text.At("greeting"), []byte(draft)); return nil }))
		check(db.Settle(ctx)) // runs observers until nothing is left to do
		check(db.View(ctx, func(s *percolator.Snapshot) error {
			fmt.Printf("%s\n", s.Get(length.At("greeting")))
			return nil
		}))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
