package observers

import (
	"bytes"
	"fmt"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

type stored[T any] interface {
	*T
	wire.Value
}

// column is a column whose cells hold a T. An absent cell reads as the zero T.
type column[T any, P stored[T]] struct{ percolator.Column }

func newColumn[T any, P stored[T]](table, name string) column[T, P] {
	return column[T, P]{percolator.Column{Table: table, Name: name}}
}

func (c column[T, P]) get(s *percolator.Snapshot, row string) T {
	return c.decode(s, row, s.Get(c.At(row)))
}

func (c column[T, P]) find(s *percolator.Snapshot, row string) (T, bool) {
	value := s.Get(c.At(row))
	return c.decode(s, row, value), value != nil
}

func (c column[T, P]) decode(s *percolator.Snapshot, row string, value []byte) (v T) {
	if value == nil {
		return v
	}
	if err := wire.Decode(value, P(&v)); err != nil {
		s.Fail(fmt.Errorf("%v: %w", c.At(row), err))
	}
	return v
}

// encode returns nil for the zero T.
func (c column[T, P]) encode(v T) []byte {
	// Every field's zero value is encoded as zero bytes, and nothing else is.
	if value := wire.Encode(P(&v)); len(bytes.TrimLeft(value, "\x00")) > 0 {
		return value
	}
	return nil
}

// set stores v, or deletes the cell for the zero T.
func (c column[T, P]) set(tx *percolator.Tx, row string, v T) { put(tx, c.At(row), c.encode(v)) }

// replace is like set, but writes nothing, and reports false, if v equals old.
func (c column[T, P]) replace(tx *percolator.Tx, row string, old, v T) bool {
	value := c.encode(v)
	if bytes.Equal(c.encode(old), value) {
		return false
	}
	put(tx, c.At(row), value)
	return true
}

func put(tx *percolator.Tx, cell percolator.Cell, value []byte) {
	if value == nil {
		tx.Delete(cell)
	} else {
		tx.Set(cell, value)
	}
}

// mark keeps an empty cell that lists its row in a report.
func mark(tx *percolator.Tx, cell percolator.Cell, was, is bool) {
	if is && !was {
		tx.Set(cell, nil)
	} else if was && !is {
		tx.Delete(cell)
	}
}

// count is a number in a cell.
type count int

func (n *count) Wire(c *wire.Codec) { wire.Int(c, n) }

// names is a list of strings in a cell.
type names []string

func (n *names) Wire(c *wire.Codec) { wire.Slice(c, (*[]string)(n), wire.String) }
