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
	// It is empty after a run that shared the change's transaction.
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

// nextAck returns the ack that a run on row writes, on which two runs for one
// change conflict, and whether it differs from the last. A row with no watched
// cells has a nil ack, so acks never outlive their rows. It also returns the
// newest change to those cells, as far as that is known.
func (o *observer) nextAck(tx *Tx, row string) (value []byte, newest Timestamp, changed bool) {
	ack := &Ack{Version: o.Version, Seen: make([]Timestamp, 0, len(o.Watch)), columns: o.columns}
	for _, column := range o.Watch {
		v := tx.stored(tx.keyOf(column.At(row)), false)
		newest = max(newest, v.commit)
		if v.value == nil {
			v.commit = 0
		}
		ack.Seen = append(ack.Seen, v.commit)
	}
	if slices.Max(ack.Seen) != 0 {
		tx.encoded = wire.Append(tx.encoded[:0], ack)
		value = tx.arena.clone(tx.encoded)
	}
	return value, newest, !bytes.Equal(tx.get(o.ackCell(row), false), value)
}
