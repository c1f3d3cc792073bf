package percolator

import (
	"errors"
	"fmt"
	"slices"

	"example.com/percolator/percolator/wire"
)

// errRunNow starts a transaction over, since a failed run may have left half its writes in it.
var errRunNow = fmt.Errorf("%w: an observer that ran in the transaction failed", ErrConflict)

// RunNow asks that the run which this transaction causes on a row, by [Tx.Notify] or by a
// watched cell, be made at the transaction's end and commit with it. That spares the notification
// and a commit. The run's reads are always checked, so it does what it would have done afterwards.
//
// It is only a hint. The run comes later, as usual, if it fails or the transaction
// conflicts or has grown large. It needs an observer with Run.
func (tx *Tx) RunNow(observer, row string) {
	switch o := tx.observerNamed(observer); {
	case o == nil:
	case o.Run == nil:
		tx.Fail(fmt.Errorf("observer %q has no Run", observer))
	case tx.firstTry:
		tx.urgent = append(tx.urgent, address{o, row})
	}
}

// runUrgent makes the runs that [Tx.RunNow] asked for, and drops their notes.
func (tx *Tx) runUrgent() {
	urgent := slices.DeleteFunc(tx.urgent, func(a address) bool { return tx.outbox.latest[a] == nil })
	tx.urgent, tx.firstTry, tx.watched = nil, false, nil
	if tx.Remote() {
		var keys []string
		for _, a := range urgent {
			keys = a.observer.appendReads(keys, a.row)
		}
		tx.fetch(keys)
	}
	if tx.reads == nil {
		tx.reads = &readSet{}
	}
	parked, limit := map[*observer]bool{}, tx.size()+batchBytes
	for _, a := range urgent {
		o, n := a.observer, tx.outbox.latest[a]
		if _, known := parked[o]; !known {
			parked[o] = o.anyParked(tx.Snapshot)
		}
		// Only a worker's run takes a row out of the parked ones.
		if n == nil || parked[o] || tx.size() > limit || tx.err != nil {
			continue
		}
		delete(tx.outbox.latest, a)
		n.served, tx.served = true, append(tx.served, o)
		tx.runFor(n)
	}
	tx.outbox.notes = slices.DeleteFunc(tx.outbox.notes, func(n *note) bool { return n.served })
}

func (tx *Tx) runFor(n *note) {
	o := n.observer
	tx.depth, tx.reads.observer, tx.reads.row = n.depth, o, n.row
	if len(o.Watch) > 0 {
		// The commit is not known yet, so this ack turns no note away. It still conflicts with an earlier run.
		tx.put(o.ackCell(n.row), wire.Encode(&Ack{Version: o.Version}))
	}
	err := catchPanic(tx.Snapshot, func() error { return o.Run(tx, n.row) })
	if (err != nil || tx.err != nil) && !isStoreError(tx.err) && !errors.Is(tx.err, ErrExpired) {
		tx.err = errRunNow
	}
}
