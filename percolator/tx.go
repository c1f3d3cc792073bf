package percolator

import (
	"bytes"
	"context"
	"fmt"
	"strings"
)

// Tx is a snapshot that can also write. Its writes take effect together when the
// function that was handed it returns nil. Like reads, they keep their errors
// for that moment.
type Tx struct {
	*Snapshot
	tags     tagSet
	watched  []watchedWrite
	depth    int
	cleared  []*note
	byWorker bool   // a worker runs it, and will look for more work right after
	encoded  []byte // scratch space for typed columns

	// For [Tx.RunNow].
	firstTry bool
	urgent   []address
	served   []*observer // one for each run that was made

	// Held here so that a small transaction is one allocation.
	snapshot Snapshot
	writeSet writeSet
	sent     outbox
	few      [2]mutation
}

// watchedWrite is a write to a watched cell, and the depth of the run that made it.
type watchedWrite struct {
	Cell
	depth int
}

func newTx(ctx context.Context) *Tx {
	tx := &Tx{tags: tagsOf(ctx)}
	tx.Snapshot = &tx.snapshot
	tx.writes, tx.outbox = &tx.writeSet, &tx.sent
	tx.writes.list = tx.few[:0]
	return tx
}

// Set stores a copy of value, which may be empty, in a cell.
func (tx *Tx) Set(cell Cell, value []byte) {
	if value == nil {
		value = []byte{}
	}
	if tx.allowed(cell, len(value)) {
		tx.put(cell, value)
	}
}

// Delete removes a cell, if it is there.
func (tx *Tx) Delete(cell Cell) {
	if tx.allowed(cell, 0) {
		tx.put(cell, nil)
	}
}

// Lock makes the transaction conflict with any other that writes or locks the
// cell, without changing it. Snapshot isolation checks writes only, so lock a
// cell that a decision rests on to rule out write skew.
func (tx *Tx) Lock(cell Cell) {
	if tx.allowed(cell, 0) {
		tx.noteWatched(cell, tx.writes.put(&tx.arena, tx.keyOf(cell), nil))
	}
}

// GetCommitted is like [Snapshot.Get], but ignores the transaction's own writes.
func (tx *Tx) GetCommitted(cell Cell) []byte {
	return tx.stored(tx.keyOf(cell), tx.reads.checks(cell)).value
}

// Depth returns how many changes of watched cells, each causing the next, led to
// this run. It is 0 outside an observer, and grows without end only in a cycle.
func (tx *Tx) Depth() int { return tx.depth }

// put writes to any table, the engine's own included. A nil value deletes.
func (tx *Tx) put(cell Cell, value []byte) {
	tx.noteWatched(cell, tx.writes.put(&tx.arena, tx.keyOf(cell), encodePlain(&tx.arena, value)))
}

func (tx *Tx) noteWatched(cell Cell, first bool) {
	if (first || tx.served != nil) && tx.db.watchers[Column{cell.Table, cell.Column}] != nil {
		tx.watched = append(tx.watched, watchedWrite{cell, tx.depth})
	}
}

func (tx *Tx) allowed(cell Cell, size int) bool {
	if cell.Table == "" || cell.Table[0] == '_' || strings.IndexByte(cell.Table, 0) >= 0 {
		tx.Fail(fmt.Errorf("table %q: a name must not be empty, begin with an underscore or hold a zero byte", cell.Table))
	}
	return tx.fits(len(cell.Table)+len(cell.Row)+len(cell.Column), size)
}

func (tx *Tx) fits(name, value int) bool {
	switch {
	case name > MaxName:
		tx.Fail(fmt.Errorf("a name of %d bytes is %w: the limit is %d", name, ErrTooLarge, MaxName))
	case value > MaxValue:
		tx.Fail(fmt.Errorf("a value of %d bytes is %w: the limit is %d", value, ErrTooLarge, MaxValue))
	case tx.size()+name+value > MaxTransaction:
		tx.Fail(fmt.Errorf("the transaction is %w: the limit is %d bytes", ErrTooLarge, MaxTransaction))
	}
	return tx.err == nil
}

func (tx *Tx) size() int { return tx.writes.bytes + tx.outbox.bytes }

func (tx *Tx) empty() bool {
	return len(tx.writes.list) == 0 && len(tx.outbox.notes) == 0 && len(tx.cleared) == 0
}

func (tx *Tx) commit() error {
	tx.notifyWatchers()
	if tx.urgent != nil {
		tx.runUrgent()
		tx.notifyWatchers()
	}
	tx.Fail(tx.usable())
	if tx.err != nil {
		return tx.err
	}
	tx.inStore = true
	return tx.db.path.commit(tx)
}

// notifyWatchers notifies the observers of each watched cell that really changes.
// Writing a cell's present value is only a lock, unless a run has seen another in between.
func (tx *Tx) notifyWatchers() {
	if tx.Remote() {
		keys := make([]string, len(tx.watched))
		for i, cell := range tx.watched {
			keys[i] = cell.key()
		}
		tx.fetch(keys)
	}
	for _, cell := range tx.watched {
		key := tx.keyOf(cell.Cell)
		m := tx.writes.find(key)
		if m.readOnly() {
			continue
		}
		before, after := tx.stored(key, false).value, m.value()
		if tx.served == nil && (before == nil) == (after == nil) && bytes.Equal(before, after) {
			m.record = nil
			continue
		}
		for _, o := range tx.db.watchers[Column{cell.Table, cell.Column}] {
			n := tx.outbox.open(o, cell.Row, cell.depth+1)
			n.weak = n.weak || after == nil && o.RunOnDelete
		}
	}
}
