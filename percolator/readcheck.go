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
	row      string // the one being run

	hashes  map[uint64]struct{} // on the one-step path
	present map[string]bool     // on the other: by key, whether the cell was there
}

func (r *readSet) checks(cell Cell) bool {
	return r != nil && (cell.Row != r.row || !slices.Contains(r.observer.Watch, Column{cell.Table, cell.Column}))
}

func (r *readSet) addHash(hash uint64) {
	if r.hashes == nil {
		r.hashes = map[uint64]struct{}{}
	}
	r.hashes[hash] = struct{}{}
}

func (r *readSet) hasHash(hash uint64) bool {
	_, read := r.hashes[hash]
	return read
}

func (r *readSet) addKey(key string, present bool) {
	if r.present == nil {
		r.present = map[string]bool{}
	}
	r.present[key] = present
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
			return errStaleRead
		}
	}
	return nil
}

// onlyRead returns the cells that tx read and neither writes nor locks, and whether each was present.
func (tx *Tx) onlyRead() map[string]bool {
	if tx.reads == nil {
		return nil
	}
	for _, m := range tx.writes.list {
		delete(tx.reads.present, m.key)
	}
	return tx.reads.present
}
