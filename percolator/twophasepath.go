package percolator

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/percolator/store"
)

// rememberedBytes bounds what a snapshot keeps to save round trips, beyond its last fetch.
const rememberedBytes = 32 << 20

// twoPhasePath reads at a fresh timestamp, and commits by [twoPhase].
type twoPhasePath struct{ db *DB }

func (p twoPhasePath) begin(s *Snapshot) (err error) {
	s.open, err = p.db.open.begin(s.ctx, &p.db.oracle)
	if err == nil {
		s.ts = s.open.start
	}
	return err
}

func (p twoPhasePath) end(s *Snapshot) { p.db.open.end(s.open) }

func (p twoPhasePath) get(s *Snapshot, key cellKey, checked bool) (cellVersion, error) {
	name := string(key.bytes)
	s.fetch([]string{name})
	v := s.fetched[name]
	if checked {
		s.reads.addKey(name, v.value != nil)
	}
	return cellVersion{v.commit, bytes.Clone(v.value)}, s.err
}

func (p twoPhasePath) records(*Snapshot) store.Reader { return p.db.store }

func (p twoPhasePath) resolveLocks(s *Snapshot, records []cellRecord) error {
	return p.db.cleanUp(s.ctx, records, s.ts, waitForOwner)
}

func (p twoPhasePath) confirm(s *Snapshot) error { return p.db.checkSafePoint(s.ctx, s.ts) }

func (p twoPhasePath) commit(tx *Tx) error {
	tx.sealNotes(tx.ts)
	c := twoPhase{db: p.db, open: tx.open, snapshot: tx.ts, reads: tx.onlyRead()}
	err := c.commit(tx.ctx, tx.writes.sorted(), c.commitPrimary)
	// A commit in doubt may have left notes, and only a scan can tell.
	if err == nil || errors.Is(err, ErrUnknownOutcome) {
		p.db.backlog.committed(tx, c.commitAt)
	}
	return err
}

func (twoPhasePath) loadBacklog(context.Context) error    { return nil }
func (twoPhasePath) surelyIdle(*Snapshot, *observer) bool { return false }
func (p twoPhasePath) expire(age time.Duration)           { p.db.open.expire(age) }
func (twoPhasePath) close()                               {}

// fetch reads cells into s.fetched, in one round trip.
func (s *Snapshot) fetch(keys []string) {
	missing := func(key string) bool { _, ok := s.fetched[key]; return !ok }
	s.Fail(s.usable())
	if s.err != nil || !slices.ContainsFunc(keys, missing) {
		return
	}
	if s.fetched == nil || s.fetchedBytes > rememberedBytes {
		s.fetched, s.fetchedBytes = make(map[string]cellVersion, len(keys)), 0
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return !missing(key) })
	slices.Sort(keys)
	s.inStore = true
	raw, err := get(s.ctx, s.db.store, slices.Compact(keys))
	s.inStore = false
	s.Fail(err)
	for key, v := range s.versions(raw) {
		const overhead = 100
		s.fetched[key] = v
		s.fetchedBytes += overhead + len(key) + len(v.value)
	}
}
