// Package scratch gives the documentation's examples a DB to throw away.
package scratch

import (
	"context"
	"errors"
	"os"

	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// Open opens a DB in a temporary directory, which closeAll removes.
func Open(options percolator.Options, observers ...percolator.Observer) (db *percolator.DB, closeAll func()) {
	dir, err := os.MkdirTemp("", "percolator-example")
	Must(err)
	st, err := pebblestore.Open(dir)
	Must(err)
	db, err = options.Open(context.Background(), st, observers...)
	Must(err)
	return db, func() { Must(errors.Join(db.Close(), st.Close(), os.RemoveAll(dir))) }
}

// Must panics on an error.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}
