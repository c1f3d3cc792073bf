package percolator

import (
	"context"
	"maps"
	"slices"
)

// readSet is the cells that an observer's transaction got, which must be unchanged when it commits.
//
// A change to a watched cell of the row being run is left out, since it brings another run.
type readSet struct {
	observer *observer
	row      string          // the one being run
	present  map[string]bool // by key
}

func (r *readSet) add(cell Cell, key string, present bool) {
	if r == nil || cell.Row == r.row && slices.Contains(r.observer.Watch, Column{cell.Table, cell.Column}) {
		return
	}
	r.present[key] = present
}

func (r *readSet) has(key string) bool {
	if r == nil {
		return false
	}
	_, read := r.present[key]
	return read
}

// checkReads is the read check of a two-phase commit. It must follow the choice
// of the commit timestamp: whoever commits below that has locked its cells by now.
func (c *twoPhase) checkReads(ctx context.Context) error {
	if len(c.reads) == 0 {
		return nil
	}
	records, err := getRecords(ctx, c.db.store, slices.Sorted(maps.Keys(c.reads)))
	if err != nil {
		return err
	}
	if err := c.db.cleanUp(ctx, records, ^Timestamp(0), leaveToOwner); err != nil {
		return err
	}
	for _, r := range records {
		// A deletion may have been collected, so presence is compared too.
		if r.locked() && !r.lock.ReadOnly || r.write.Commit > c.snapshot || r.write.Data.Present != c.reads[r.key] {
			return conflictOn(r.key)
		}
	}
	return nil
}

// onlyRead returns the cells that tx read and neither writes nor locks, and whether each was present.
func (tx *Tx) onlyRead() map[string]bool {
	if tx.reads == nil {
		return nil
	}
	maps.DeleteFunc(tx.reads.present, func(key string, _ bool) bool { return tx.writes.find(key) != nil })
	return tx.reads.present
}
