package percolator

import (
	"bytes"
	"slices"

	"example.com/percolator/percolator/wire"
)

// Ack is a row's ack column for one observer: what its last run saw.
type Ack struct {
	Version int
	// Seen has the commit of each watched column, or 0 where the cell was absent.
	Seen []Timestamp

	// columns tells one Watch from another, since one commit may have written both.
	columns uint32
}

// Wire implements the stored encoding.
func (a *Ack) Wire(c *wire.Codec) {
	wire.Int(c, &a.Version)
	wire.Slice(c, &a.Seen, wire.Int)
	wire.Int(c, &a.columns)
}

func (o *observer) ackCell(row string) Cell { return Cell{Table: o.ackTable, Row: row} }

// acknowledge reports whether the watched cells of row have changed since the
// last run, and if so writes the ack, on which two runs for one change conflict.
// A row with no watched cells has no ack, so acks never outlive their rows.
// It also returns the newest change to those cells, as far as that is known.
func (o *observer) acknowledge(tx *Tx, row string) (newest Timestamp, changed bool) {
	if len(o.Watch) == 0 {
		return 0, false
	}
	ack := Ack{Version: o.Version, Seen: make([]Timestamp, len(o.Watch)), columns: o.columns}
	for i, column := range o.Watch {
		v := tx.stored(tx.keyOf(column.At(row)), false)
		if newest = max(newest, v.commit); v.value != nil {
			ack.Seen[i] = v.commit
		}
	}
	var value []byte
	if slices.Max(ack.Seen) != 0 {
		tx.encoded = wire.Append(tx.encoded[:0], &ack)
		value = tx.encoded
	}
	if bytes.Equal(tx.get(o.ackCell(row), false), value) {
		return newest, false
	}
	tx.put(o.ackCell(row), value)
	return newest, true
}
