package percolator

import (
	"context"
	"encoding/binary"
	"slices"

	"example.com/percolator/percolator/wire"
	"example.com/percolator/store"
)

// RawRow is a row as it is stored, with no snapshot taken and no lock resolved.
type RawRow struct {
	Cells  []RawCell
	Notify []Notify
	Acks   map[string]Ack // by observer
}

// RawCell is the lock, write and data columns of a cell.
type RawCell struct {
	Column string
	Lock   *Lock
	Write  *Write // the newest
}

// Notify is one entry in a row's notify column.
type Notify struct {
	Observer string
	Writer   Timestamp
	Weak     bool
	Locked   bool // a transaction is setting or clearing it
	Messages int
}

// Inspect returns a row's raw columns. Notifications are by row name, so an
// observer that watches nothing shows its own under any table.
func (db *DB) Inspect(ctx context.Context, table, row string) (RawRow, error) {
	raw := RawRow{Acks: map[string]Ack{}}
	err := db.eachRecord(ctx, Row(table, row), func(r cellRecord) error {
		cell := RawCell{Column: cellOf(r.key).Column}
		if r.locked() {
			cell.Lock = &r.lock
		}
		if r.write.Commit != 0 {
			cell.Write = &r.write
		}
		raw.Cells = append(raw.Cells, cell)
		return nil
	})
	for _, o := range db.observers {
		if err == nil && (len(o.Watch) == 0 || slices.ContainsFunc(o.Watch, func(c Column) bool { return c.Table == table })) {
			err = db.inspectObserver(ctx, o, row, &raw)
		}
	}
	return raw, err
}

func (db *DB) inspectObserver(ctx context.Context, o *observer, row string, raw *RawRow) error {
	err := db.eachRecord(ctx, Row(o.notifyTable, o.notifyRow(row)), func(r cellRecord) error {
		data := r.write.Data
		if r.lock.Data.Present {
			data = r.lock.Data
		}
		if !data.Present {
			return nil
		}
		var n note
		if data.Chunks == 0 {
			if err := wire.DecodeExact(data.Inline, &n); err != nil {
				return err
			}
		}
		writer := Timestamp(binary.BigEndian.Uint64([]byte(cellOf(r.key).Column)))
		raw.Notify = append(raw.Notify, Notify{o.Name, writer, n.weak, r.locked(), n.messages})
		return nil
	})
	if err != nil {
		return err
	}
	return db.eachRecord(ctx, Row(o.ackTable, row), func(r cellRecord) error {
		if !r.write.Data.Present {
			return nil
		}
		var ack Ack
		err := wire.DecodeExact(r.write.Data.Inline, &ack)
		raw.Acks[o.Name] = ack
		return err
	})
}

func (db *DB) eachPage(ctx context.Context, lo, hi string, visit func([]store.Record) error) error {
	return db.whileOpen(func() error { return scanAll(ctx, db.store, lo, hi, visit) })
}

func (db *DB) eachRecord(ctx context.Context, r Range, visit func(cellRecord) error) error {
	return db.eachPage(ctx, r.lo, r.hi, func(raw []store.Record) error {
		records, err := decodeRecords(raw)
		for i := 0; i < len(records) && err == nil; i++ {
			err = visit(records[i])
		}
		return err
	})
}

// LockedCells lists the cells that hold a lock now, live or stranded.
func (db *DB) LockedCells(ctx context.Context) (cells []Cell, err error) {
	err = db.eachPage(ctx, journalPrefix, successor(journalPrefix), func(journal []store.Record) error {
		for _, r := range journal {
			start := startOf(r.Key)
			if r.Key == primaryKey(start) {
				continue
			}
			var part journalPart
			if err := wire.DecodeExact(r.Value, &part); err != nil {
				return err
			}
			keys := make([]string, len(part))
			for i, entry := range part {
				keys[i] = entry.key
			}
			records, err := getRecords(ctx, db.store, keys)
			if err != nil {
				return err
			}
			for _, record := range records {
				if record.lock.Primary == start {
					cells = append(cells, cellOf(record.key))
				}
			}
		}
		return nil
	})
	return cells, err
}
