package percolator

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/percolator/percolator/wire"
)

// parkedTable holds the notes of rows on which an observer kept failing, by
// observer and row, in the order that they had in the notify range.
const parkedTable = "_parked"

// Parked is a row that waits for [DB.Retry]. A new change to a watched column
// also gives it another try. Messages sent to it are kept, in order.
type Parked struct {
	Observer, Row, Error string
}

type parkedNote struct {
	*note
	cause string
}

func (p *parkedNote) Wire(c *wire.Codec) {
	p.note.Wire(c)
	wire.String(c, &p.cause)
}

func (o *observer) parkedRow(row string) string { return o.Name + "\x00" + row }

func (s *Snapshot) parkedNotes(r Range) iter.Seq2[Cell, parkedNote] {
	return func(yield func(Cell, parkedNote) bool) {
		for cell, value := range s.Scan(r) {
			name, row, _ := strings.Cut(cell.Row, "\x00")
			p := parkedNote{note: &note{observer: s.db.named[name], row: row}}
			s.Fail(wire.DecodeExact(value, &p))
			if p.observer != nil && !yield(cell, p) {
				return
			}
		}
	}
}

// anyParked stops looking where this process is the only one that could park a row, and has not.
func (o *observer) anyParked(s *Snapshot) bool {
	if o.foundUnparked.Load() && !o.hasParked.Load() {
		return false
	}
	for range s.Scan(RowPrefix(parkedTable, o.parkedRow(""))) {
		o.hasParked.Store(true)
		return true
	}
	o.foundUnparked.Store(!s.Remote() && s.err == nil)
	return false
}

func (tx *Tx) park(notes []*note, cause string) {
	for _, n := range notes {
		tx.put(Cell{parkedTable, n.observer.parkedRow(n.row), cellOf(n.key).Column}, wire.Encode(&parkedNote{n, cause}))
	}
}

// setAside has a failed task rest, or parks it once it has had all its attempts.
func (db *DB) setAside(ctx context.Context, q *queue, t task, cause error) {
	q.failures.Add(1)
	if db.backlog.rest(q, t) {
		return
	}
	db.options.Log.Error("parked a row", "observer", q.Name, "row", t.name, "error", cause)
	q.hasParked.Store(true)
	summary, _, _ := strings.Cut(cause.Error(), "\n")
	err := db.UpdateNoSync(ctx, func(tx *Tx) error {
		tx.cleared = tx.present(t.taken)
		tx.park(tx.cleared, summary)
		return nil
	})
	db.report("park a row", err)
	b := db.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	markUnsure(t.taken)
	if err == nil {
		t.taken, t.failures = nil, 0
	}
	b.putBack(q, t)
	b.work.Broadcast()
}

// unpark returns the notes to run on, for a row that may be parked. New messages
// must not overtake parked ones, so they join them until a retry is asked for.
func (o *observer) unpark(tx *Tx, row string, fresh []*note, more bool) ([]*note, bool) {
	parked := Row(parkedTable, o.parkedRow(row))
	for _, first := range tx.parkedNotes(parked) {
		tx.park(fresh, first.cause)
		if o.Receive != nil && !slices.ContainsFunc(fresh, isWeak) {
			return nil, false
		}
		var c chunk
		for cell, p := range tx.parkedNotes(parked) {
			if o.Receive != nil && c.full(o) {
				return c.notes, true
			}
			c.add(p.note)
			tx.put(cell, nil)
		}
		return c.notes, more
	}
	return fresh, more
}

// Parked lists the parked rows, up to limit of them.
func (db *DB) Parked(ctx context.Context, limit int) (rows []Parked, err error) {
	err = db.View(ctx, func(s *Snapshot) error {
		for p := range s.parkedRows() {
			if len(rows) == limit {
				break
			}
			rows = append(rows, Parked{p.observer.Name, p.row, p.cause})
		}
		return nil
	})
	return rows, err
}

// parkedRows yields the first note of each parked row.
func (s *Snapshot) parkedRows() iter.Seq[parkedNote] {
	return func(yield func(parkedNote) bool) {
		previous := ""
		for cell, p := range s.parkedNotes(Table(parkedTable)) {
			if cell.Row != previous && !yield(p) {
				return
			}
			previous = cell.Row
		}
	}
}

// Retry gives every parked row a fresh set of attempts, and returns how many there were.
func (db *DB) Retry(ctx context.Context) (rows int, err error) {
	err = db.View(ctx, func(s *Snapshot) error {
		for p := range s.parkedRows() {
			rows++
			if err := db.UpdateNoSync(ctx, p.retry); err != nil {
				return err
			}
		}
		return nil
	})
	return rows, db.durable(ctx, err)
}

// retry wakes the row, as work of every job that it has held up.
func (p parkedNote) retry(tx *Tx) error {
	o := p.observer
	if o.Perform == nil {
		tx.Notify(o.Name, p.row)
	}
	for cell, n := range tx.parkedNotes(Row(parkedTable, o.parkedRow(p.row))) {
		tx.tags = tx.tags.union(n.tags)
		if o.Perform == nil {
			continue
		}
		tx.put(cell, nil)
		if n.weak {
			tx.Notify(o.Name, p.row)
		}
		for message := range n.all {
			tx.Send(o.Name, p.row, message)
		}
	}
	return nil
}

// checkParked returns an [ErrParked] if a parked note matches.
func (s *Snapshot) checkParked(f workFilter) error {
	for _, p := range s.parkedNotes(Table(parkedTable)) {
		if f.observer(p.observer) && f.tags(p.tags) {
			return fmt.Errorf("%w: %s parked row %q: %s", ErrParked, p.observer.Name, p.row, p.cause)
		}
	}
	return nil
}
