package page

import (
	"bytes"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Extract keeps a value from each page's document in a column, with the key as
// the row. The index stores it, backfills it, verifies it, and deletes it when
// the page leaves. A page whose value is the zero T has no cell.
type Extract[T any] struct {
	Column percolator.TypedColumn[T]
	// From must depend on the document alone. It is called for every answer of a
	// crawled page, so the body may be empty, or no HTML.
	From func(*Document) T
	// Changed, if set, is called in the transaction that stores another value.
	Changed func(tx *percolator.Tx, key string, before, after T)
}

// Extractor is an [Extract] of any type.
type Extractor interface {
	// Target returns the column that holds the values.
	Target() percolator.Column
	// Value returns a document's encoded value, or nil for none.
	Value(*Document) []byte
	// Store puts a result of Value into effect.
	Store(tx *percolator.Tx, key string, value []byte)
}

// Target implements [Extractor].
func (e Extract[T]) Target() percolator.Column { return e.Column.Column }

// Value implements [Extractor].
func (e Extract[T]) Value(d *Document) []byte { return e.Column.Encode(e.From(d)) }

// Store implements [Extractor].
func (e Extract[T]) Store(tx *percolator.Tx, key string, value []byte) {
	cell := e.Column.At(key)
	old := tx.Get(cell)
	switch {
	case bytes.Equal(old, value):
		return
	case value == nil:
		tx.Delete(cell)
	default:
		tx.Set(cell, value)
	}
	if e.Changed != nil {
		e.Changed(tx, key, e.Column.Decode(tx, key, old), e.Column.Decode(tx, key, value))
	}
}

// Track follows a small part of each page's state. The index remembers the last
// value beside that state, at the cost of no record, and calls Changed with each
// difference. So every page goes from the zero T, through its values, to the
// zero T again when it leaves, whenever the feature was added.
type Track[T any] struct {
	// Of must depend on the page alone.
	Of      func(*Page) T
	Changed func(tx *percolator.Tx, p *Page, before, after T)
	// AllKinds takes in assets and sitemaps besides pages.
	AllKinds bool
}

// Tracker is a [Track] of any type.
type Tracker interface {
	// Value returns a page's encoded value, or nil for none.
	Value(*Page) []byte
	// Tell passes on the change between two results of Value.
	Tell(tx *percolator.Tx, p *Page, before, after []byte)
}

// Value implements [Tracker].
func (t Track[T]) Value(p *Page) []byte {
	if p.State == "" || !t.AllKinds && !IsPage(p.Node) {
		return nil
	}
	if value := wire.AppendValue(make([]byte, 0, 64), t.Of(p)); !wire.IsZero(value) {
		return value
	}
	return nil
}

// Tell implements [Tracker].
func (t Track[T]) Tell(tx *percolator.Tx, p *Page, before, after []byte) {
	decode := func(value []byte) (v T) {
		if value == nil {
			return v
		}
		v, err := wire.UnmarshalValue[T](value)
		tx.Fail(err)
		return v
	}
	t.Changed(tx, p, decode(before), decode(after))
}

// Mark keeps an empty cell for as long as something is so.
func Mark(tx *percolator.Tx, cell percolator.Cell, was, is bool) {
	if is && !was {
		tx.Set(cell, nil)
	} else if was && !is {
		tx.Delete(cell)
	}
}
