package percolator

import (
	"bytes"
	"context"
	"slices"

	"example.com/percolator/percolator/wire"
)

const (
	// registryTable has the version and columns of each watching observer, as last opened.
	registryTable = "_observers"
	backfillName  = "_backfill"
	backfillRows  = 1024
)

// BackfillTag is on all the work of backfills.
const BackfillTag = ^Tag(0)

type registration struct {
	version int
	watch   []Column
}

func (r *registration) Wire(c *wire.Codec) {
	wire.Int(c, &r.version)
	wire.Slice(c, &r.watch, func(c *wire.Codec, column *Column) {
		wire.String(c, &column.Table)
		wire.String(c, &column.Name)
	})
}

// backfill is how far one observer's backfill has got in one table. It travels
// as a message that each step sends to the next, so a crash resumes it.
type backfill struct{ table, from string }

func (b *backfill) Wire(c *wire.Codec) {
	wire.String(c, &b.table)
	wire.String(c, &b.from)
}

// startBackfills begins one for each observer that is new or changed. An observer
// that is left out is struck off, since it misses changes from now on.
func (db *DB) startBackfills(ctx context.Context) error {
	return db.UpdateNoSync(WithTags(ctx, BackfillTag), func(tx *Tx) error {
		known := map[string][]byte{}
		for cell, value := range tx.Scan(Table(registryTable)) {
			known[cell.Row] = value
			if db.named[cell.Row] == nil || len(db.named[cell.Row].Watch) == 0 {
				tx.put(cell, nil)
			}
		}
		for _, o := range db.observers {
			current := wire.Encode(&registration{o.Version, o.Watch})
			if len(o.Watch) == 0 || bytes.Equal(known[o.Name], current) {
				continue
			}
			tx.put(Cell{Table: registryTable, Row: o.Name}, current)
			// The acks lead to rows that were deleted while the observer was away.
			tables := []string{o.ackTable}
			for _, column := range o.Watch {
				tables = append(tables, column.Table)
			}
			for _, table := range slices.Compact(slices.Sorted(slices.Values(tables))) {
				for range tx.Scan(Table(table)) {
					tx.Send(backfillName, o.Name, wire.Encode(&backfill{table: table}))
					break
				}
			}
		}
		return nil
	})
}

// backfiller notifies existing rows. Their acks keep it from running anything twice.
func (db *DB) backfiller() Observer {
	return Observer{Name: backfillName, Receive: func(tx *Tx, name string, messages [][]byte, _ bool) error {
		for _, message := range messages {
			var b backfill
			if err := wire.DecodeExact(message, &b); err != nil {
				return err
			}
			if o := db.named[name]; o != nil {
				b.step(tx, o)
			}
		}
		return nil
	}}
}

func (b backfill) step(tx *Tx, o *observer) {
	rows, previous := 0, b.from
	for cell := range tx.Scan(Table(b.table).From(b.from)) {
		if cell.Row != previous {
			rows++
			if rows == backfillRows {
				tx.Send(backfillName, o.Name, wire.Encode(&backfill{b.table, cell.Row}))
				return
			}
			previous = cell.Row
		}
		if b.table == o.ackTable || slices.Contains(o.Watch, Column{cell.Table, cell.Column}) {
			tx.outbox.open(o, cell.Row, 0)
		}
	}
}
