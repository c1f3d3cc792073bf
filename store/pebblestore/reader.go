package pebblestore

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"example.com/percolator/store"
)

// scanBytes ends a page of a scan early.
const scanBytes = 4 << 20

// reader reads the live database or a snapshot of it.
type reader struct {
	source pebble.Reader
	halt   *halt
}

func (r reader) Lookup(key string) (_ []byte, err error) {
	defer r.halt.afterRead(&err)
	value, closer, err := r.source.Get([]byte(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return bytes.Clone(value), closer.Close()
}

func (r reader) Get(_ context.Context, keys []string) (values [][]byte, err error) {
	values = make([][]byte, len(keys))
	for i, key := range keys {
		if values[i], err = r.Lookup(key); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (r reader) Scan(_ context.Context, lo, hi string, limit int) (records []store.Record, more bool, err error) {
	if lo >= hi {
		return nil, false, nil
	}
	defer r.halt.afterRead(&err)
	it, err := r.source.NewIter(&pebble.IterOptions{LowerBound: []byte(lo), UpperBound: []byte(hi)})
	if err != nil {
		return nil, false, err
	}
	var copies slab
	size := 0
	for valid := it.First(); valid; valid = it.Next() {
		value, err := it.ValueAndErr()
		if err != nil {
			return nil, false, errors.Join(err, it.Close())
		}
		records = append(records, copies.record(it.Key(), value))
		size += len(it.Key()) + len(value)
		// Stepping once more to be sure could cross any number of deleted keys.
		more = len(records) == limit || size >= scanBytes
		if more {
			break
		}
	}
	return records, more, it.Close()
}

func (r reader) Close() error { return r.source.Close() }

// slab cuts the records of a scan from a few allocations, each as large as all before it, up to a limit.
type slab struct {
	keys   strings.Builder
	values []byte
	used   int
}

func (s *slab) record(key, value []byte) store.Record {
	const largest = 16 << 10 // what one record, if it is kept, may hold in memory
	s.used = min(s.used+len(key)+len(value), largest)
	if len(key) > s.keys.Cap()-s.keys.Len() {
		s.keys.Reset()
		s.keys.Grow(max(len(key), s.used/4))
	}
	if len(value) >= len(s.values) {
		s.values = make([]byte, max(len(value), s.used))
	}
	s.keys.Write(key)
	n := copy(s.values, value)
	record := store.Record{Key: s.keys.String()[s.keys.Len()-len(key):], Value: s.values[:n:n]}
	s.values = s.values[n:]
	return record
}
