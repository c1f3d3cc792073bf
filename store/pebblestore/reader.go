package pebblestore

import (
	"bytes"
	"context"
	"errors"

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
	size := 0
	for valid := it.First(); valid; valid = it.Next() {
		value, err := it.ValueAndErr()
		if err != nil {
			return nil, false, errors.Join(err, it.Close())
		}
		records = append(records, store.Record{Key: string(it.Key()), Value: bytes.Clone(value)})
		size += len(it.Key()) + len(value)
		// Stepping once more to be sure could cross any number of deleted keys.
		if more = len(records) == limit || size >= scanBytes; more {
			break
		}
	}
	return records, more, it.Close()
}

func (r reader) Close() error { return r.source.Close() }
