package percolator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/percolator/percolator/wire"
	"example.com/percolator/store"
)

// twoPhase is one run of the Percolator commit protocol, in a fixed number of
// batched round trips.
//
// Prewrite locks every cell and names a primary. Replacing the primary's lock
// with a write record is the commit point; from then on anyone can finish the
// rest. The primary is a record of the transaction's own, not one of its cells,
// so no later write can hide its outcome, and one look-up finds it.
//
// A writer never waits for a lock, so there are no deadlocks. No write is ever
// sent twice: a prewrite in doubt aborts, and a commit in doubt races a rollback
// to learn which of them holds.
type twoPhase struct {
	db       *DB
	open     *openSnapshot
	snapshot Timestamp       // what the transaction read at
	reads    map[string]bool // to be checked: by key, whether the cell was present

	primary  cellRecord   // as prewritten
	locks    []cellRecord // likewise
	chunks   []store.Write
	commitAt Timestamp // set at the commit point
}

// commit prewrites, calls commitPoint, and replaces the locks whichever way that went.
func (c *twoPhase) commit(ctx context.Context, writes []mutation, commitPoint func(context.Context) error) error {
	records, err := c.checkCells(ctx, writes)
	if err != nil {
		return err
	}
	if err = c.prewrite(ctx, writes, records); err == nil {
		err = commitPoint(ctx)
	}
	if errors.Is(err, ErrUnknownOutcome) {
		return err
	}
	// A lock that this leaves behind is cleaned up by whoever meets it.
	ctx, cancel := c.detach(ctx)
	defer cancel()
	unlocks := make([]store.Write, 0, len(c.locks)+1)
	if err != nil {
		unlocks = append(unlocks, c.primary.replaceWith(head{rolledBack: true}))
		// After a stall, the collector may already have been through the journal.
		for _, chunk := range c.chunks {
			unlocks = append(unlocks, store.Write{Key: chunk.Key, Blind: true})
		}
	}
	for _, record := range c.locks {
		unlocks = append(unlocks, record.replaceWith(record.unlock(c.commitAt)))
	}
	_, _ = apply(ctx, c.db.store, unlocks)
	return err
}

// detach gives a cancelled commit time to tidy up.
func (c *twoPhase) detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 3*c.db.options.Lease)
}

// checkCells returns the present record of each written cell, or a conflict.
func (c *twoPhase) checkCells(ctx context.Context, writes []mutation) ([]cellRecord, error) {
	keys := make([]string, len(writes))
	for i, m := range writes {
		keys[i] = m.key
	}
	records, err := getRecords(ctx, c.db.store, keys)
	if err != nil {
		return nil, err
	}
	if err := c.db.cleanUp(ctx, records, ^Timestamp(0), leaveToOwner); err != nil {
		return nil, err
	}
	for _, record := range records {
		if record.locked() || max(record.write.Commit, record.readLocked) > c.snapshot {
			return nil, conflictOn(record.key)
		}
	}
	return records, nil
}

func (c *twoPhase) prewrite(ctx context.Context, writes []mutation, records []cellRecord) error {
	start := c.open.start
	chunks := chunker{start: start, shared: c.db.shared}
	var journal, locks []store.Write
	var part journalPart
	partBytes := 0
	for i, record := range records {
		lock := Lock{Primary: start, Owner: c.db.owner, ReadOnly: writes[i].readOnly()}
		entry := journalEntry{key: record.key}
		if !lock.ReadOnly {
			lock.Data = chunks.data(writes[i].value())
			entry.chunks = Data{Chunks: lock.Data.Chunks, first: lock.Data.first}
			entry.replaced = record.write
			if record.write.Commit != 0 {
				lock.undo = len(journal) + 1
			}
		}
		part = append(part, entry)
		partBytes += len(entry.key) + len(entry.replaced.Data.Inline)
		if partBytes >= journalBytes || i == len(records)-1 {
			journal = append(journal, store.Write{Key: journalKey(start, len(journal)+1), Value: wire.Encode(&part)})
			part, partBytes = nil, 0
		}
		record.lock = lock
		write := record.replaceWith(record.head)
		locks = append(locks, write)
		c.locks = append(c.locks, cellRecord{record.key, write.Value, record.head})
	}
	c.primary = cellRecord{key: primaryKey(start), head: head{lock: Lock{Primary: start, Owner: c.db.owner}}}
	c.primary.raw = c.primary.encode()
	journal = append(journal, store.Write{Key: c.primary.key, Value: c.primary.raw})

	if chunks.count == 0 {
		return c.applyAll(ctx, append(journal, locks...))
	}
	// Only the journal leads the collector to the chunks, so it must land first.
	if err := c.applyAll(ctx, journal); err != nil {
		return err
	}
	c.chunks = chunks.writes
	return c.applyAll(ctx, append(chunks.writes, locks...))
}

func (c *twoPhase) applyAll(ctx context.Context, writes []store.Write) error {
	outcomes, err := apply(ctx, c.db.store, writes)
	if err != nil {
		return err
	}
	if i := slices.Index(outcomes, store.Conflict); i >= 0 {
		if key := writes[i].Key; key[:len(cellPrefix)] == cellPrefix {
			return conflictOn(key)
		}
		return c.rolledBack()
	}
	return nil
}

// rolledBack is the error for a transaction that another took for dead.
func (c *twoPhase) rolledBack() error { return conflictOn(c.locks[0].key) }

// commitPrimary is the commit point on the two-phase path.
func (c *twoPhase) commitPrimary(ctx context.Context) error {
	var commit Timestamp
	var both errgroup.Group
	both.Go(func() (err error) {
		commit, err = c.db.oracle.timestamp(ctx)
		if err != nil {
			return err
		}
		return c.checkReads(ctx)
	})
	// This must follow the prewrite, which may have landed only because the
	// collector had taken a rollback mark or a deletion out of its way.
	expired := c.db.checkSafePoint(ctx, c.open.start)
	if err := errors.Join(both.Wait(), expired); err != nil {
		return err
	}
	return c.replacePrimary(ctx, commit)
}

func (c *twoPhase) replacePrimary(ctx context.Context, commit Timestamp) error {
	outcomes, err := apply(ctx, c.db.store, []store.Write{c.primary.replaceWith(c.primary.unlock(commit))})
	switch outcomes[0] {
	case store.Applied:
		c.commitAt = commit
		return nil
	case store.Conflict:
		return c.rolledBack()
	default:
		return c.resolveDoubt(ctx, err)
	}
}

// resolveDoubt finds out whether a commit point that failed with cause took effect.
func (c *twoPhase) resolveDoubt(ctx context.Context, cause error) error {
	ctx, cancel := c.detach(ctx)
	defer cancel()
	start := c.open.start
	for tries := 0; backOff(ctx, 2*tries) == nil; tries++ {
		outcomes, err := c.db.decide(ctx, map[Timestamp]bool{start: true})
		if err != nil {
			continue
		}
		c.commitAt = outcomes[start]
		if c.commitAt != 0 {
			return nil
		}
		// Below the safe point, a missing commit may only have been collected.
		if err := c.db.checkSafePoint(ctx, start); err == nil {
			return cause
		} else if errors.Is(err, ErrExpired) {
			break
		}
	}
	return fmt.Errorf("%w: %w", ErrUnknownOutcome, cause)
}
