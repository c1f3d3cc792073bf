package percolator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/percolator/store"
)

const (
	// historyCells bounds the writes remembered for conflict checks. A transaction
	// that stays open through more than these conflicts, and starts over.
	historyCells = 1 << 20
	// quickCommit is the most writes, and KiB, that new snapshots are made to wait for.
	quickCommit = 16
)

// oneStep commits a transaction as one atomic batch, on a store with no other owner.
//
// A snapshot is not a fresh timestamp but the current epoch, and the next epoch
// is published only once its batch is applied; otherwise a reader could be above
// a commit and yet look before it lands. Old versions live in the epochs' views,
// so a commit overwrites blindly and leaves no garbage. Conflicts are checked
// against the keys written since the transaction's epoch.
type oneStep struct {
	db    *DB
	store store.Exclusive
	cache *cellCache

	committing sync.Mutex
	history    []*epoch // the ended epochs, from the oldest with a writer
	remembered int      // the keys in history

	mu       sync.Mutex
	current  *epoch
	lingered map[*epoch]struct{} // ended epochs that still have readers
	halted   error               // set under both mutexes
}

func newOneStep(db *DB, st store.Exclusive, now Timestamp) *oneStep {
	l := &oneStep{db: db, store: st, cache: newCellCache(db.options.CacheBytes), lingered: map[*epoch]struct{}{}}
	l.current = &epoch{local: l, ts: now}
	return l
}

func (l *oneStep) join(writer bool) (*epoch, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.halted != nil {
		return nil, l.halted
	}
	l.current.readers++
	if writer {
		l.current.writers++
	}
	return l.current, nil
}

func (l *oneStep) leave(e *epoch, writer bool) {
	l.mu.Lock()
	if writer {
		e.writers--
	}
	e.readers--
	unused := e.readers == 0 && e != l.current
	if unused {
		delete(l.lingered, e)
	}
	l.mu.Unlock()
	if unused {
		e.release()
	}
}

// expire gives up the views of snapshots that have stalled.
func (l *oneStep) expire(age time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for e := range l.lingered {
		if e.idle.exceeds(age) {
			e.release()
		}
	}
}

func (l *oneStep) commit(tx *Tx) error {
	if tx.size() > l.db.options.BatchBytes {
		return l.commitLarge(tx)
	}
	if len(tx.outbox.notes) > 0 || len(tx.cleared) > 0 {
		id, err := l.db.oracle.timestamp(tx.ctx)
		if err != nil {
			return err
		}
		tx.sealNotes(id)
	}
	writes := tx.writes.sorted()
	records := make([]store.Record, 0, len(writes))
	for _, m := range writes {
		if m.readOnly() {
			continue
		}
		record := store.Record{Key: m.key}
		if m.record[0] == formValue {
			record.Value = m.record
		}
		records = append(records, record)
	}
	return l.advance(tx, func(Timestamp) error {
		if err := l.store.Commit(records); err != nil {
			return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
		}
		return nil
	})
}

// commitLarge takes both phases, with the primary's commit as its one step.
// A one-step commit may overwrite its locks, but is then in the history, and wins.
func (l *oneStep) commitLarge(tx *Tx) error {
	activity, err := l.db.active.begin(tx.ctx, &l.db.oracle)
	if err != nil {
		return err
	}
	defer l.db.active.end(activity)
	tx.sealNotes(activity.start)
	c := twoPhase{db: l.db, activity: activity, snapshot: tx.ts}
	return c.commit(tx.ctx, tx.writes.sorted(), func(ctx context.Context) error {
		return l.advance(tx, func(commit Timestamp) error { return c.replacePrimary(ctx, commit) })
	})
}

// advance checks tx for conflicts, has write put it in the store, and starts the next epoch.
func (l *oneStep) advance(tx *Tx, write func(commit Timestamp) error) error {
	l.committing.Lock()
	defer l.committing.Unlock()
	if err := l.check(tx); err != nil {
		return err
	}
	commit, err := l.db.oracle.timestamp(tx.ctx)
	if err != nil {
		return err
	}
	for _, m := range tx.writes.list {
		if !m.readOnly() {
			stamp(m.record, commit)
		}
	}

	// Whoever else is in the epoch, or joins it during the write, needs it pinned.
	// For a quick write it is cheaper to keep them out.
	l.mu.Lock()
	ended := l.current
	others := ended.readers
	if tx.epoch == ended {
		others--
	}
	open := others > 0 || len(tx.writes.list) > quickCommit || tx.size() > quickCommit<<10
	if open {
		ended.pin()
		l.mu.Unlock()
	}
	if err = write(commit); err == nil {
		for _, m := range tx.writes.list {
			if !m.private && !m.readOnly() {
				l.cache.update(m.key, m.record, commit)
			}
		}
	}
	if open {
		l.mu.Lock()
	}
	if err == nil {
		l.publish(tx, commit)
	} else if errors.Is(err, ErrUnknownOutcome) {
		l.halt(err)
	}
	l.mu.Unlock()
	if err == nil {
		l.db.backlog.committed(tx, commit)
	}
	return err
}

// halt refuses all further work, since the store may now hold a commit that the
// cache, the history and the backlog lack. It needs both mutexes.
func (l *oneStep) halt(cause error) {
	// Only the text is kept: what is refused from now on has a known outcome.
	l.halted = fmt.Errorf("%w: %s", errHalted, cause.Error())
	l.db.beginClose(l.halted)
}

func (l *oneStep) check(tx *Tx) error {
	if tx.epoch == l.current || l.halted != nil {
		return l.halted
	}
	first, found := slices.BinarySearchFunc(l.history, tx.ts, func(e *epoch, ts Timestamp) int { return int(int64(e.ts - ts)) })
	if !found {
		return conflictOn(tx.writes.list[0].key)
	}
	for _, e := range l.history[first:] {
		for _, key := range e.written {
			if tx.writes.find(key) != nil || tx.reads.has(key) {
				return conflictOn(key)
			}
		}
		for _, key := range e.locked {
			if tx.writes.find(key) != nil {
				return conflictOn(key)
			}
		}
	}
	return nil
}

// publish ends the current epoch, and takes tx out of its own. It needs both mutexes.
func (l *oneStep) publish(tx *Tx, commit Timestamp) {
	began, ended := tx.epoch, l.current
	l.current = &epoch{local: l, ts: commit}
	tx.epoch = nil
	began.readers--
	began.writers--
	for _, e := range [...]*epoch{began, ended} {
		if e.readers > 0 {
			l.lingered[e] = struct{}{}
		} else {
			delete(l.lingered, e)
			e.release()
		}
	}

	for len(l.history) > 0 && (l.history[0].writers == 0 || l.remembered > historyCells) {
		l.remembered -= len(l.history[0].written) + len(l.history[0].locked)
		l.history[0].written, l.history[0].locked, l.history[0] = nil, nil, nil
		l.history = l.history[1:]
	}
	if len(l.history) == 0 && ended.writers == 0 {
		return
	}
	ended.written = make([]string, 0, len(tx.writes.list))
	for _, m := range tx.writes.list {
		if m.readOnly() {
			ended.locked = append(ended.locked, m.key)
		} else if !m.private {
			ended.written = append(ended.written, m.key)
		}
	}
	l.history = append(l.history, ended)
	l.remembered += len(ended.written) + len(ended.locked)
}
