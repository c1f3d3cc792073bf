package percolator

import (
	"context"
	"sync"
	"sync/atomic"

	"example.com/percolator/store"
)

// generation is the state of an exclusive store between two commits. The snapshots
// that begin in it share one view, which is pinned only when one is needed.
type generation struct {
	path *oneStepPath
	ts   Timestamp
	idle idleness

	// Guarded by path.mu.
	readers int // snapshots that may still read
	writers int // transactions that may still commit
	// The hashes of the keys that the commit which ended it wrote, and of those that it only locked.
	written, locked []uint64

	// committing counts the readers that have done their reading and wait to commit.
	committing atomic.Int32

	pinned atomic.Bool
	mu     sync.RWMutex // keeps the view open under a read
	view   store.View
}

// pin needs path.mu.
func (g *generation) pin() {
	if !g.pinned.Load() {
		g.view = g.path.store.Pin()
		g.pinned.Store(true)
	}
}

func (g *generation) release() {
	if !g.pinned.Load() {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.view != nil {
		g.path.db.report("release a snapshot", g.view.Close())
		g.view = nil
	}
}

// acquire read-locks g.mu unless it fails.
func (g *generation) acquire() error {
	if !g.pinned.Load() {
		g.path.mu.Lock()
		g.pin()
		g.path.mu.Unlock()
	}
	g.idle.use()
	g.mu.RLock()
	if g.view == nil {
		g.mu.RUnlock()
		return ErrExpired
	}
	return nil
}

func (g *generation) Lookup(key string) ([]byte, error) {
	if err := g.acquire(); err != nil {
		return nil, err
	}
	defer g.mu.RUnlock()
	value, err := g.view.Lookup(key)
	if err != nil {
		return nil, storeError{err}
	}
	return value, nil
}

func (g *generation) Get(ctx context.Context, keys []string) ([][]byte, error) {
	if err := g.acquire(); err != nil {
		return nil, err
	}
	defer g.mu.RUnlock()
	return g.view.Get(ctx, keys)
}

func (g *generation) Scan(ctx context.Context, lo, hi string, limit int) ([]store.Record, bool, error) {
	if err := g.acquire(); err != nil {
		return nil, false, err
	}
	defer g.mu.RUnlock()
	return g.view.Scan(ctx, lo, hi, limit)
}
