package percolator_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/internal/scratch"
	"example.com/percolator/store/pebblestore"
)

// An observer keeps a column of titles in upper case.
func Example() {
	title := percolator.Column{Table: "books", Name: "title"}
	loud := percolator.Column{Table: "books", Name: "loud"}
	shout := func(tx *percolator.Tx, book string) error {
		if value := tx.Get(title.At(book)); value != nil {
			tx.Set(loud.At(book), []byte(strings.ToUpper(string(value))))
		} else {
			tx.Delete(loud.At(book))
		}
		return nil
	}

	ctx := context.Background()
	dir, err := os.MkdirTemp("", "books")
	scratch.Must(err)
	defer os.RemoveAll(dir)
	st, err := pebblestore.Open(dir)
	scratch.Must(err)
	defer st.Close()
	db, err := percolator.Open(ctx, st, percolator.Observer{Name: "shout", Watch: []percolator.Column{title}, Run: shout})
	scratch.Must(err)
	defer db.Close()

	scratch.Must(db.Update(ctx, func(tx *percolator.Tx) error {
		tx.Set(title.At("1"), []byte("Emma"))
		return nil
	}))
	scratch.Must(db.Settle(ctx))
	scratch.Must(db.View(ctx, func(s *percolator.Snapshot) error {
		for cell, value := range s.Scan(percolator.Row("books", "1")) {
			fmt.Printf("%s: %s\n", cell.Column, value)
		}
		return nil
	}))
	// Output:
	// loud: EMMA
	// title: Emma
}

// Two doctors each leave if the other stays. Without Lock, both would commit.
func ExampleTx_Lock() {
	away := percolator.Column{Table: "doctors", Name: "away"}
	leave := func(tx *percolator.Tx, me, other string) error {
		if tx.Lock(away.At(other)); tx.Get(away.At(other)) == nil {
			tx.Set(away.At(me), nil)
		}
		return nil
	}

	ctx := context.Background()
	db, closeAll := scratch.Open(percolator.Options{})
	defer closeAll()
	err := db.Try(ctx, func(slow *percolator.Tx) error {
		scratch.Must(db.Update(ctx, func(fast *percolator.Tx) error { return leave(fast, "day", "night") }))
		return leave(slow, "night", "day")
	})
	fmt.Println(errors.Is(err, percolator.ErrConflict))
	// Output: true
}

// A row on which an observer keeps failing is parked until it is retried.
func ExampleDB_Retry() {
	outage := errors.New("out of paper")
	printer := percolator.Observer{Name: "print", Run: func(*percolator.Tx, string) error { return outage }}

	ctx := context.Background()
	db, closeAll := scratch.Open(percolator.Options{Attempts: 2, Log: slog.New(slog.DiscardHandler)}, printer)
	defer closeAll()
	scratch.Must(db.Update(ctx, func(tx *percolator.Tx) error {
		tx.Notify("print", "letter")
		return nil
	}))
	fmt.Println(db.Settle(ctx))

	outage = nil
	rows, err := db.Retry(ctx)
	scratch.Must(err)
	fmt.Println(rows, db.Settle(ctx))
	// Output:
	// an observer keeps failing: print parked row "letter": out of paper
	// 1 <nil>
}
