package percolator

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// idleness tells a stalled snapshot from a slow one, at no cost to reads.
type idleness struct {
	used  atomic.Bool
	since time.Time // the collector's own
}

func (i *idleness) use() {
	if !i.used.Load() {
		i.used.Store(true)
	}
}

func (i *idleness) exceeds(age time.Duration) bool {
	if i.used.Swap(false) || i.since.IsZero() {
		i.since = time.Now()
	}
	return time.Since(i.since) > age
}

// openSnapshot is an open snapshot or transaction on the two-phase path.
type openSnapshot struct {
	floor Timestamp // at most start, and known before it
	start Timestamp
	idle  idleness
	ended chan struct{} // closed when it finishes or expires
}

// touch notes that the activity is alive, unless it is too late.
func (a *openSnapshot) touch() bool {
	select {
	case <-a.ended:
		return false
	default:
		a.idle.use()
		return true
	}
}

// openSet holds back the safe point, and tells live locks of this process from abandoned ones.
type openSet struct {
	mu      sync.Mutex
	all     map[*openSnapshot]struct{}
	byStart map[Timestamp]*openSnapshot
}

// begin registers before it takes a timestamp, or the safe point could pass it in between.
func (s *openSet) begin(ctx context.Context, o *oracle) (*openSnapshot, error) {
	a := &openSnapshot{floor: Timestamp(o.latest.Load()), ended: make(chan struct{})}
	s.mu.Lock()
	if s.all == nil {
		s.all, s.byStart = map[*openSnapshot]struct{}{}, map[Timestamp]*openSnapshot{}
	}
	s.all[a] = struct{}{}
	s.mu.Unlock()

	start, err := o.timestamp(ctx)
	if err != nil {
		s.end(a)
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, open := s.all[a]; open {
		s.byStart[start] = a
	}
	a.start = start
	return a, nil
}

func (s *openSet) end(a *openSnapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(a)
}

func (s *openSet) remove(a *openSnapshot) {
	if _, open := s.all[a]; open {
		delete(s.all, a)
		delete(s.byStart, a.start)
		close(a.ended)
	}
}

func (s *openSet) find(start Timestamp) *openSnapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byStart[start]
}

func (s *openSet) expire(age time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for a := range s.all {
		if a.idle.exceeds(age) {
			s.remove(a)
		}
	}
}

// floor returns a timestamp below which this process has nothing open, and never will.
func (s *openSet) floor(ctx context.Context, o *oracle) (Timestamp, error) {
	floor, err := o.timestamp(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	for a := range s.all {
		floor = min(floor, max(a.floor, a.start))
	}
	return floor, err
}
