package percolator

import (
	"context"
	"sync"
	"sync/atomic"

	"example.com/percolator/store"
)

// epoch is the state of an exclusive store between two commits. The snapshots
// that begin in it share one view, which is pinned only when one is needed.
type epoch struct {
	local *oneStep
	ts    Timestamp
	idle  idleness

	// Guarded by local.mu.
	readers int // snapshots that may still read
	writers int // transactions that may still commit
	// What the commit that ended the epoch wrote, and what it only locked.
	written, locked []string

	pinned atomic.Bool
	mu     sync.RWMutex // keeps the view open under a read
	view   store.View
}

// pin needs local.mu.
func (e *epoch) pin() {
	if !e.pinned.Load() {
		e.view = e.local.store.Pin()
		e.pinned.Store(true)
	}
}

func (e *epoch) release() {
	if !e.pinned.Load() {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.view != nil {
		e.local.db.report("release a snapshot", e.view.Close())
		e.view = nil
	}
}

// acquire read-locks e.mu unless it fails.
func (e *epoch) acquire() error {
	if !e.pinned.Load() {
		e.local.mu.Lock()
		e.pin()
		e.local.mu.Unlock()
	}
	e.idle.use()
	e.mu.RLock()
	if e.view == nil {
		e.mu.RUnlock()
		return ErrExpired
	}
	return nil
}

func (e *epoch) Lookup(key string) ([]byte, error) {
	if err := e.acquire(); err != nil {
		return nil, err
	}
	defer e.mu.RUnlock()
	value, err := e.view.Lookup(key)
	if err != nil {
		return nil, storeError{err}
	}
	return value, nil
}

func (e *epoch) Get(ctx context.Context, keys []string) ([][]byte, error) {
	if err := e.acquire(); err != nil {
		return nil, err
	}
	defer e.mu.RUnlock()
	return e.view.Get(ctx, keys)
}

func (e *epoch) Scan(ctx context.Context, lo, hi string, limit int) ([]store.Record, bool, error) {
	if err := e.acquire(); err != nil {
		return nil, false, err
	}
	defer e.mu.RUnlock()
	return e.view.Scan(ctx, lo, hi, limit)
}
