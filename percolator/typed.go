package percolator

import (
	"bytes"
	"context"
	"fmt"
	"iter"

	"example.com/percolator/percolator/wire"
)

// Reader is what a [TypedColumn] reads from: a [*Snapshot] or a [*Tx].
type Reader interface {
	Get(Cell) []byte
	Scan(Range) iter.Seq2[Cell, []byte]
	Prefetch(...Cell)
	PrefetchRows(rows []string, columns ...Column)
	Context() context.Context
	Fail(error)
	Err() error
}

// TypedColumn is a column whose cells each hold a T, encoded by [wire.Marshal].
// A cell that does not decode fails the snapshot, as any failed read does.
type TypedColumn[T any] struct{ Column }

// ColumnOf declares a typed column. It panics if [wire.Marshal] cannot store a T.
func ColumnOf[T any](table, name string) TypedColumn[T] {
	if err := wire.Check[T](); err != nil {
		panic(err)
	}
	return TypedColumn[T]{Column{table, name}}
}

// Get returns a row's value, or the zero T if it has none.
func (c TypedColumn[T]) Get(r Reader, row string) T { return c.Decode(r, row, r.Get(c.At(row))) }

// Find returns a row's value, and whether it has one.
func (c TypedColumn[T]) Find(r Reader, row string) (T, bool) {
	value := r.Get(c.At(row))
	return c.Decode(r, row, value), value != nil
}

// Scan yields the column's values within a range of its table, by row.
func (c TypedColumn[T]) Scan(r Reader, within Range) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		if within.table != c.Table {
			r.Fail(fmt.Errorf("a column of table %q cannot scan a range of table %q", c.Table, within.table))
		}
		for cell, value := range r.Scan(within) {
			if cell.Column != c.Name {
				continue
			}
			if v := c.Decode(r, cell.Row, value); r.Err() != nil || !yield(cell.Row, v) {
				return
			}
		}
	}
}

// Set stores v, even if it is the zero T.
func (c TypedColumn[T]) Set(tx *Tx, row string, v T) {
	tx.encoded = wire.AppendValue(tx.encoded[:0], v)
	tx.Set(c.At(row), tx.encoded)
}

// Delete removes a row's value, if it has one.
func (c TypedColumn[T]) Delete(tx *Tx, row string) { tx.Delete(c.At(row)) }

// Put stores v, or deletes the cell if v is the zero T. It suits counts and lists.
func (c TypedColumn[T]) Put(tx *Tx, row string, v T) {
	tx.encoded = wire.AppendValue(tx.encoded[:0], v)
	c.put(tx, row, tx.encoded)
}

// Replace is like [TypedColumn.Put], but writes nothing, and reports false, if v equals old.
func (c TypedColumn[T]) Replace(tx *Tx, row string, old, v T) bool {
	tx.encoded = wire.AppendValue(tx.encoded[:0], old)
	split := len(tx.encoded)
	tx.encoded = wire.AppendValue(tx.encoded, v)
	before, after := tx.encoded[:split], tx.encoded[split:]
	if bytes.Equal(before, after) {
		return false
	}
	c.put(tx, row, after)
	return true
}

func (c TypedColumn[T]) put(tx *Tx, row string, value []byte) {
	if wire.IsZero(value) {
		tx.Delete(c.At(row))
	} else {
		tx.Set(c.At(row), value)
	}
}

// Encode returns the bytes that [TypedColumn.Put] stores for v: nil for the zero T.
func (c TypedColumn[T]) Encode(v T) []byte {
	if value := wire.Marshal(&v); !wire.IsZero(value) {
		return value
	}
	return nil
}

// Decode returns the T in a value that was read from a row. Nil gives the zero T.
func (c TypedColumn[T]) Decode(r Reader, row string, value []byte) (zero T) {
	if value == nil {
		return zero
	}
	v, err := wire.UnmarshalValue[T](value)
	if err != nil {
		r.Fail(fmt.Errorf("%v: %w", c.At(row), err))
		return zero
	}
	return v
}
