package percolator

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
)

// places is the size of the notify range: a row's place in it is a hash.
const places = 1 << 24

// shares divides the notify range equally among the working processes, so that
// they seldom meet. It is advisory: transactions keep a row's runs apart.
type shares struct {
	workers, previous []uuid.UUID
	changed           time.Time
}

func (s *shares) update(workers []uuid.UUID, self uuid.UUID) {
	if slices.Equal(workers, s.workers) {
		return
	}
	if !slices.Contains(s.workers, self) {
		s.workers = slices.DeleteFunc(slices.Clone(workers), func(w uuid.UUID) bool { return w == self })
	}
	s.previous, s.workers, s.changed = s.workers, workers, time.Now()
}

func workerAt(workers []uuid.UUID, place int) uuid.UUID {
	if len(workers) == 0 {
		return uuid.Nil
	}
	return workers[place*len(workers)/places]
}

// share gives a process that only catches up nothing if others work, and otherwise all.
func (r *membership) share() (lo, hi int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, n := slices.Index(r.shares.workers, r.db.owner), len(r.shares.workers)
	if n == 0 {
		return 0, places
	}
	if i < 0 {
		return 0, 0
	}
	return (i*places + n - 1) / n, ((i+1)*places + n - 1) / n
}

// holds reports whether no other process should be performing work at place:
// it is in this one's share, its lease is fresh, and the previous holder has
// left or has since renewed its lease, which is when it notices.
func (r *membership) holds(place int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, self := &r.shares, r.db.owner
	if workerAt(s.workers, place) != self || time.Since(r.renewed) > r.db.options.Lease/2 {
		return false
	}
	previous := workerAt(s.previous, place)
	return previous == self || !slices.Contains(s.workers, previous) || r.members[previous].since.Sub(s.changed) > 2*r.db.heartbeat()
}

func (r *membership) whileHolding(ctx context.Context, place int) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if !r.holds(place) {
		cancel()
	}
	go func() {
		defer cancel()
		for sleep(ctx, r.db.heartbeat()/4) == nil && r.holds(place) {
		}
	}()
	return ctx, cancel
}
