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
	text  = percolator.ColumnOf[string]("docs", "text")
	words = percolator.ColumnOf[int]("docs", "words")
)

// measure runs after a document's text changes, in a transaction of its own.
func measure(tx *percolator.Tx, doc string) error {
	words.Put(tx, doc, len(strings.Fields(text.Get(tx, doc))))
	return nil
}

func main() {
	ctx := context.Background()
	st, err := pebblestore.Open("quickstart-data")
	check(err)
	defer st.Close()
	db, err := percolator.Open(ctx, st, percolator.Observer{Name: "measure", Watch: []percolator.Column{text.Column}, Run: measure})
	check(err)
	defer db.Close()

	for _, draft := range []string{"hello world", "hello again, wide world"} {
		check(db.Update(ctx, func(tx *percolator.Tx) error { text.Set(tx, "greeting", draft); return nil }))
		check(db.Settle(ctx)) // runs observers until nothing is left to do
		check(db.View(ctx, func(s *percolator.Snapshot) error {
			fmt.Println(words.Get(s, "greeting"), "words")
			return nil
		}))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
