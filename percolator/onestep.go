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

// oneStepPath commits a transaction as one atomic batch, on a store with no other owner.
//
// A snapshot is not a fresh timestamp but the current generation, and the next generation
// is published only once its batch is applied; otherwise a reader could be above
// a commit and yet look before it lands. Old versions live in the generations' views,
// so a commit overwrites blindly and leaves no garbage. Conflicts are checked
// against the keys written since the transaction's generation.
type oneStepPath struct {
	db       *DB
	store    store.Exclusive
	cache    *cellCache
	keyScans keyScans

	committing sync.Mutex
	history    []*generation // the ended generations, from the oldest with a writer
	remembered int           // the keys in history

	mu       sync.Mutex
	current  *generation
	lingered map[*generation]struct{} // ended generations that still have readers
	halted   error                    // set under both mutexes
}

func newOneStepPath(db *DB, st store.Exclusive, now Timestamp) *oneStepPath {
	p := &oneStepPath{db: db, store: st, cache: newCellCache(db.options.CacheBytes), lingered: map[*generation]struct{}{}}
	p.keyScans.tables = map[string]*keyScan{}
	p.current = &generation{path: p, ts: now}
	return p
}

func (p *oneStepPath) begin(s *Snapshot) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.halted != nil {
		return p.halted
	}
	s.generation, s.ts = p.current, p.current.ts
	p.current.readers++
	if s.writes != nil {
		p.current.writers++
	}
	return nil
}

func (p *oneStepPath) end(s *Snapshot) {
	g := s.generation
	if g == nil {
		return // it left when it committed
	}
	p.mu.Lock()
	if s.writes != nil {
		g.writers--
	}
	g.readers--
	unused := g.readers == 0 && g != p.current
	if unused {
		delete(p.lingered, g)
	}
	p.mu.Unlock()
	if unused {
		g.release()
	}
}

func (p *oneStepPath) expire(age time.Duration) {
	p.db.open.expire(age)
	p.mu.Lock()
	defer p.mu.Unlock()
	for g := range p.lingered {
		if g.idle.exceeds(age) {
			g.release()
		}
	}
}

func (p *oneStepPath) close() { p.current.release() }

func (p *oneStepPath) loadBacklog(ctx context.Context) error {
	if p.db.backlog.counted.Load() {
		return nil
	}
	p.committing.Lock()
	defer p.committing.Unlock()
	return p.db.backlog.load(ctx)
}

func (p *oneStepPath) surelyIdle(s *Snapshot, o *observer) bool { return p.db.backlog.idleAt(o, s.ts) }

func (p *oneStepPath) commit(tx *Tx) error {
	if tx.size() > p.db.options.BatchBytes {
		return p.commitLarge(tx)
	}
	if len(tx.outbox.notes) > 0 || len(tx.cleared) > 0 {
		id, err := p.db.oracle.timestamp(tx.ctx)
		if err != nil {
			return err
		}
		tx.sealNotes(id)
	}
	records := tx.writes.records()
	return p.advance(tx, func(Timestamp) error {
		if err := p.store.Commit(records); err != nil {
			return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
		}
		return nil
	})
}

// commitLarge takes both phases, with the primary's commit as its one step.
// A one-step commit may overwrite its locks, but is then in the history, and wins.
func (p *oneStepPath) commitLarge(tx *Tx) error {
	open, err := p.db.open.begin(tx.ctx, &p.db.oracle)
	if err != nil {
		return err
	}
	defer p.db.open.end(open)
	tx.sealNotes(open.start)
	c := twoPhase{db: p.db, open: open, snapshot: tx.ts}
	return c.commit(tx.ctx, tx.writes.sorted(), func(ctx context.Context) error {
		return p.advance(tx, func(commit Timestamp) error { return c.replacePrimary(ctx, commit) })
	})
}

// advance checks tx for conflicts, has write put it in the store, and starts the next generation.
func (p *oneStepPath) advance(tx *Tx, write func(commit Timestamp) error) error {
	began := tx.generation
	began.committing.Add(1)
	p.committing.Lock()
	defer p.committing.Unlock()
	defer began.committing.Add(-1)
	if err := p.check(tx); err != nil {
		return err
	}
	commit, err := p.db.oracle.timestamp(tx.ctx)
	if err != nil {
		return err
	}
	for _, m := range tx.writes.list {
		if !m.readOnly() {
			stamp(m.record, commit)
		}
	}

	// Whoever still reads in the generation, or joins it during the write, needs it pinned.
	// For a quick write it is cheaper to keep them out.
	p.mu.Lock()
	ended := p.current
	open := ended.readers > int(ended.committing.Load()) || len(tx.writes.list) > quickCommit || tx.size() > quickCommit<<10
	if open {
		ended.pin()
		p.mu.Unlock()
	}
	err = write(commit)
	if err == nil {
		p.cacheWrites(tx)
		p.db.backlog.expect(tx, commit)
	}
	if open {
		p.mu.Lock()
	}
	if err == nil {
		p.publish(tx, commit)
	} else if errors.Is(err, ErrUnknownOutcome) {
		p.halt(err)
	}
	p.mu.Unlock()
	if err == nil {
		p.db.backlog.committed(tx, commit)
	}
	return err
}

func (p *oneStepPath) cacheWrites(tx *Tx) {
	for _, m := range tx.writes.list {
		if !m.private && !m.readOnly() {
			tx.key = append(tx.key[:0], m.key...)
			p.cache.update(cellKey{tx.key, m.hash}, m.record)
		}
	}
}

// halt refuses all further work, since the store may now hold a commit that the
// cache, the history and the backlog lack. It needs both mutexes.
func (p *oneStepPath) halt(cause error) {
	// Only the text is kept: what is refused from now on has a known outcome.
	p.halted = fmt.Errorf("%w: %s", errHalted, cause.Error())
	p.db.beginClose(p.halted)
}

func (p *oneStepPath) check(tx *Tx) error {
	if tx.generation == p.current || p.halted != nil {
		return p.halted
	}
	first, found := slices.BinarySearchFunc(p.history, tx.ts, func(g *generation, ts Timestamp) int { return int(int64(g.ts - ts)) })
	if !found {
		return conflictOn(tx.writes.list[0].key)
	}
	for _, g := range p.history[first:] {
		for _, hashes := range [...][]uint64{g.written, g.locked} {
			for _, hash := range hashes {
				if m := tx.writes.findHash(hash); m != nil {
					return conflictOn(m.key)
				}
			}
		}
		if tx.reads != nil && slices.ContainsFunc(g.written, tx.reads.hasHash) {
			return errStaleRead
		}
	}
	return nil
}

// publish ends the current generation, and takes tx out of its own. It needs both mutexes.
func (p *oneStepPath) publish(tx *Tx, commit Timestamp) {
	began, ended := tx.generation, p.current
	p.current = &generation{path: p, ts: commit}
	tx.generation = nil
	began.readers--
	began.writers--
	for _, g := range [...]*generation{began, ended} {
		if g.readers > 0 {
			p.lingered[g] = struct{}{}
		} else {
			delete(p.lingered, g)
			g.release()
		}
	}

	for len(p.history) > 0 && (p.history[0].writers == 0 || p.remembered > historyCells) {
		p.remembered -= len(p.history[0].written) + len(p.history[0].locked)
		p.history[0].written, p.history[0].locked, p.history[0] = nil, nil, nil
		p.history = p.history[1:]
	}
	if len(p.history) == 0 && ended.writers == 0 {
		return
	}
	ended.written = make([]uint64, 0, len(tx.writes.list))
	for _, m := range tx.writes.list {
		if m.readOnly() {
			ended.locked = append(ended.locked, m.hash)
		} else if !m.private {
			ended.written = append(ended.written, m.hash)
		}
	}
	p.history = append(p.history, ended)
	p.remembered += len(ended.written) + len(ended.locked)
}
