package percolator

import (
	"bytes"
	"context"
	"iter"
)

// Snapshot reads the tables as they were at one timestamp. It is for one
// goroutine, and only until the function that was handed it returns.
//
// Reads return no error. After one fails, all find nothing, [Snapshot.Err] says
// why, nothing commits, and View or Update returns that error.
type Snapshot struct {
	db     *DB
	ctx    context.Context
	ts     Timestamp
	writes *writeSet // nil outside a transaction
	outbox *outbox   // likewise
	reads  *readSet  // nil unless they are checked
	err    error
	// inStore tells a panic of the store's from one of an observer's.
	inStore bool

	arena    arena
	key      []byte // scratch space, at first in shortKey
	shortKey [64]byte
	journal  map[string]journalPart

	// On the one-step path:
	generation *generation
	// On the two-phase path:
	open         *openSnapshot
	fetched      map[string]cellVersion
	fetchedBytes int
}

const (
	firstPage   = 64
	largestPage = 2048
)

func (s *Snapshot) begin(ctx context.Context, db *DB) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !db.inUse.TryRLock() {
		return ErrClosed
	}
	s.db, s.ctx, s.key = db, ctx, s.shortKey[:0]
	err := db.path.begin(s)
	if err != nil {
		db.inUse.RUnlock()
	}
	return err
}

func (s *Snapshot) end() {
	if s.inStore {
		s.db.storePanicked.Store(true)
	}
	s.db.path.end(s)
	s.err = ErrClosed
	s.db.inUse.RUnlock()
}

// verdict prefers a failed read to the caller's error, which it may have caused.
func (s *Snapshot) verdict(err error) error {
	if s.err == nil {
		s.err = s.db.path.confirm(s)
	}
	if s.err != nil {
		return s.err
	}
	return err
}

// Context returns the context that the snapshot was opened with.
func (s *Snapshot) Context() context.Context { return s.ctx }

// Timestamp returns the moment that the snapshot shows.
func (s *Snapshot) Timestamp() Timestamp { return s.ts }

// Err returns the first failure so far.
func (s *Snapshot) Err() error { return s.err }

// Fail records err, unless it is nil, as if a read had failed.
// It is for helpers that decode what they read.
func (s *Snapshot) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Get returns a copy of a cell's value, or nil if the cell is absent.
// A transaction sees its own writes.
func (s *Snapshot) Get(cell Cell) []byte { return s.get(cell, s.reads.checks(cell)) }

func (s *Snapshot) get(cell Cell, checked bool) []byte {
	key := s.keyOf(cell)
	if m := s.writes.find(key); m != nil && !m.readOnly() && s.err == nil {
		return s.arena.clone(m.value())
	}
	return s.stored(key, checked).value
}

// GetMany is [Snapshot.Get] for many cells, in one round trip.
func (s *Snapshot) GetMany(cells []Cell) [][]byte {
	s.Prefetch(cells...)
	values := make([][]byte, len(cells))
	for i, cell := range cells {
		values[i] = s.Get(cell)
	}
	return values
}

// Remote reports whether reads are round trips, so that prefetching pays.
func (s *Snapshot) Remote() bool { return s.db.shared }

// Prefetch reads cells in one round trip, so that getting them takes none.
// It costs nothing on an embedded store.
func (s *Snapshot) Prefetch(cells ...Cell) {
	if !s.Remote() {
		return
	}
	keys := make([]string, len(cells))
	for i, cell := range cells {
		keys[i] = cell.key()
	}
	s.fetch(keys)
}

// PrefetchRows is [Snapshot.Prefetch] for the same columns in many rows.
func (s *Snapshot) PrefetchRows(rows []string, columns ...Column) {
	if !s.Remote() {
		return
	}
	var keys []string
	for _, row := range rows {
		for _, column := range columns {
			keys = append(keys, column.At(row).key())
		}
	}
	s.fetch(keys)
}

// stored returns the committed version of a cell.
func (s *Snapshot) stored(key cellKey, checked bool) (v cellVersion) {
	if s.err == nil {
		s.inStore = true
		v, s.err = s.db.path.get(s, key, checked)
		s.inStore = false
	}
	return v
}

// Scan yields the cells of r, in order, with copies of their values.
// A transaction sees the writes that it made before the scan began.
func (s *Snapshot) Scan(r Range) iter.Seq2[Cell, []byte] {
	return func(yield func(Cell, []byte) bool) {
		own := s.writes.within(r)
		emit := func(key string, value []byte) bool {
			return s.err == nil && (value == nil || yield(cellOf(key), value))
		}
		for key, v := range s.scanStored(r) {
			replaced := false
			for ; len(own) > 0 && own[0].key <= key; own = own[1:] {
				replaced = own[0].key == key
				if !emit(own[0].key, bytes.Clone(own[0].value())) {
					return
				}
			}
			if !replaced && !emit(key, v.value) {
				return
			}
		}
		for _, m := range own {
			if !emit(m.key, bytes.Clone(m.value())) {
				return
			}
		}
	}
}

// scanStored yields the committed cells of r by key.
func (s *Snapshot) scanStored(r Range) iter.Seq2[string, cellVersion] {
	return func(yield func(string, cellVersion) bool) {
		for lo, limit := r.lo, firstPage; lo < r.hi && s.err == nil; limit = min(4*limit, largestPage) {
			records, more := s.page(lo, r.hi, limit)
			for key, v := range s.versions(records) {
				if v.value != nil && !yield(key, v) {
					return
				}
			}
			if !more {
				return
			}
			lo = records[len(records)-1].Key + "\x00"
		}
	}
}
