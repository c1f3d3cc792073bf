package rig

import (
	"context"
	"sync/atomic"

	"example.com/percolator/store"
)

// metered returns the rig's store with its records counted. In mode Shared it is no [store.Exclusive].
func (r *Rig) metered() store.Store {
	shared := meteredStore{unmetered{r.store}, meteredReader{r.store, &r.Touched}}
	if r.mode == Shared {
		return shared
	}
	return meteredExclusive{shared, r.store}
}

type meteredReader struct {
	reader  store.Reader
	touched *atomic.Int64
}

func (m meteredReader) Get(ctx context.Context, keys []string) ([][]byte, error) {
	m.touched.Add(int64(len(keys)))
	return m.reader.Get(ctx, keys)
}

func (m meteredReader) Scan(ctx context.Context, lo, hi string, limit int) ([]store.Record, bool, error) {
	records, more, err := m.reader.Scan(ctx, lo, hi, limit)
	m.touched.Add(1 + int64(len(records)))
	return records, more, err
}

// unmetered sits one level down, so that the meter's methods are the ones promoted.
type unmetered struct{ store.Store }

type meteredStore struct {
	unmetered
	meteredReader
}

func (m meteredStore) Apply(ctx context.Context, writes []store.Write) ([]store.Outcome, error) {
	m.touched.Add(int64(len(writes)))
	return m.Store.Apply(ctx, writes)
}

type meteredExclusive struct {
	meteredStore
	sole store.Exclusive
}

func (m meteredExclusive) Commit(records []store.Record) error {
	m.touched.Add(int64(len(records)))
	return m.sole.Commit(records)
}

func (m meteredExclusive) Pin() store.View {
	view := m.sole.Pin()
	return meteredView{meteredReader{view, m.touched}, view}
}

type meteredView struct {
	meteredReader
	view store.View
}

func (m meteredView) Lookup(key string) ([]byte, error) {
	m.touched.Add(1)
	return m.view.Lookup(key)
}

func (m meteredView) Close() error { return m.view.Close() }
