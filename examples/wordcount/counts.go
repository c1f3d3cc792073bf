package main

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/reduce"
)

const (
	// files has a row for each file and a column for each of its words: what it added to totals.
	files = "files"
	// batchWords is how many words one transaction takes.
	batchWords = 2000
)

var (
	// known has a cell for each file, even one without words.
	known  = percolator.Column{Table: "known"}
	totals = reduce.Reducer{Name: "totals", Fold: sum}
)

func sum(_ *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
	total := decode(chunk.State)
	for _, v := range chunk.Values {
		if v.Retracted {
			total -= decode(v.Data)
		} else {
			total += decode(v.Data)
		}
	}
	if total == 0 {
		return nil, nil
	}
	return encode(total), nil
}

func encode(n uint64) []byte { return binary.AppendUvarint(nil, n) }

// decode takes an absent cell for 0.
func decode(value []byte) uint64 {
	n, _ := binary.Uvarint(value)
	return n
}

// replace makes counts a file's words. Only the differences reach totals. Each
// batch leaves files and totals in step, so an interrupted call can be repeated.
func replace(ctx context.Context, db *percolator.DB, file string, counts map[string]uint64) error {
	words := slices.Sorted(maps.Keys(counts))
	err := db.View(ctx, func(s *percolator.Snapshot) error {
		for cell := range s.Scan(percolator.Row(files, file)) {
			if counts[cell.Column] == 0 {
				words = append(words, cell.Column)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(words, batchWords) {
		err := db.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
			for _, word := range batch {
				recount(tx, file, word, counts[word])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func recount(tx *percolator.Tx, file, word string, n uint64) {
	cell := percolator.Cell{Table: files, Row: file, Column: word}
	old := tx.Get(cell)
	if decode(old) == n {
		return
	}
	if old != nil {
		totals.Retract(tx, word, old)
		tx.Delete(cell)
	}
	if n > 0 {
		totals.Add(tx, word, encode(n))
		tx.Set(cell, encode(n))
	}
}
