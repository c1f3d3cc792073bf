package percolator

import (
	"context"
	"sync"
	"sync/atomic"

	"example.com/percolator/store"
)

// Timestamp orders snapshots and commits. It is a count, not a time.
type Timestamp uint64

// reservation is how many timestamps a store's sole owner takes at once.
const reservation = 1 << 24

// oracle hands out rising timestamps that never repeat, restarts included,
// because the store has durably reserved each before it is used.
//
// A sole owner reserves far ahead. On a shared store that would hand out numbers
// below another process's commits, so only callers that were already waiting
// when a round trip began may share it.
type oracle struct {
	store     store.Store
	exclusive bool
	arrived   atomic.Uint64 // numbers the callers
	latest    atomic.Uint64 // the highest timestamp handed out

	mu        sync.Mutex
	next, end uint64 // the reserved range
	covers    uint64 // the last caller that may draw on it
}

func (o *oracle) timestamp(ctx context.Context) (Timestamp, error) {
	caller := o.arrived.Add(1)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.next == o.end || !o.exclusive && caller > o.covers {
		waiting := o.arrived.Load()
		n := max(waiting-o.covers, 1)
		if o.exclusive {
			n = reservation
		}
		first, err := o.store.Timestamps(ctx, n)
		if err != nil {
			return 0, storeError{err}
		}
		o.next, o.end, o.covers = first, first+n, waiting
	}
	ts := o.next
	o.next++
	o.latest.Store(ts)
	return Timestamp(ts), nil
}
