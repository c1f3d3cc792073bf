// Package pebblestore keeps a store in a directory, on embedded Pebble.
package pebblestore

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"example.com/percolator/store"
)

// ceilingKey holds the highest timestamp reserved so far.
const ceilingKey = "\x00timestamps"

// Store is a [store.Exclusive].
type Store struct {
	reader
	db   *pebble.DB
	held []io.Closer // in the order of opening

	// Conditional writes hold writing alone, so that nothing lands between
	// their look and their write.
	writing  sync.RWMutex
	reserved sync.Mutex
}

var _ store.Exclusive = (*Store)(nil)

// Apply implements [store.Store].
func (s *Store) Apply(_ context.Context, writes []store.Write) ([]store.Outcome, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	outcomes := make([]store.Outcome, len(writes))
	accepted := make([]store.Record, 0, len(writes))
	for i, w := range writes {
		if !w.Blind {
			current, err := s.Lookup(w.Key)
			if err != nil {
				return make([]store.Outcome, len(writes)), err
			}
			if !bytes.Equal(current, w.Expect) {
				outcomes[i] = store.Conflict
				continue
			}
		}
		outcomes[i] = store.Applied
		accepted = append(accepted, store.Record{Key: w.Key, Value: w.Value})
	}
	if err := s.write(accepted); err != nil {
		return make([]store.Outcome, len(writes)), err
	}
	return outcomes, nil
}

// Commit implements [store.Exclusive].
func (s *Store) Commit(records []store.Record) error {
	s.writing.RLock()
	defer s.writing.RUnlock()
	return s.write(records)
}

func (s *Store) write(records []store.Record) error {
	const header, framing = 12, 2*binary.MaxVarintLen32 + 1
	size := header
	for _, r := range records {
		size += framing + len(r.Key) + len(r.Value)
	}
	if uint64(size) >= math.MaxUint32 {
		return pebble.ErrBatchTooLarge // Pebble would panic with it
	}
	batch := s.db.NewBatchWithSize(size)
	for _, r := range records {
		var op *pebble.DeferredBatchOp
		if r.Value == nil {
			op = batch.DeleteDeferred(len(r.Key))
		} else {
			op = batch.SetDeferred(len(r.Key), len(r.Value))
		}
		copy(op.Key, r.Key)
		copy(op.Value, r.Value)
		_ = op.Finish() // only an indexed batch can fail here
	}
	if err := batch.Commit(pebble.NoSync); err != nil {
		return err
	}
	return batch.Close()
}

// Pin implements [store.Exclusive].
func (s *Store) Pin() store.View {
	return &view{reader: reader{s.db.NewSnapshot(), s.halt}}
}

// Timestamps implements [store.Store].
func (s *Store) Timestamps(_ context.Context, n uint64) (uint64, error) {
	s.reserved.Lock()
	defer s.reserved.Unlock()
	stored, err := s.Lookup(ceilingKey)
	if err != nil {
		return 0, err
	}
	ceiling, _ := binary.Uvarint(stored)
	if n > math.MaxInt64-ceiling {
		return 0, fmt.Errorf("reserve %d timestamps: %w", n, store.ErrTimestampsSpent)
	}
	return ceiling + 1, s.db.Set([]byte(ceilingKey), binary.AppendUvarint(nil, ceiling+n), pebble.Sync)
}

// Sync implements [store.Store].
func (s *Store) Sync(context.Context) error {
	// An empty batch never reaches the log, so it would be no barrier.
	return s.db.LogData(nil, pebble.Sync)
}

// DiskUsage returns the bytes that the store's files take.
func (s *Store) DiskUsage() uint64 {
	return s.db.Metrics().DiskSpaceUsage()
}
