package percolator

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Wait returns once no work is left that carries one of tags, or none at all if
// no tags are given, and all that it did is durable. [DB.Run] must be running, here
// or in another process. If some of that work is parked, the error is [ErrParked].
func (db *DB) Wait(ctx context.Context, tags ...Tag) error {
	return db.waitFor(ctx, workFilter{anyObserver, newTagQuery(tags).matches})
}

// workFilter selects notes.
type workFilter struct {
	observer func(*observer) bool
	tags     func(tagSet) bool
}

func anyObserver(*observer) bool { return true }

func transactional(o *observer) bool { return o.Perform == nil }

func (db *DB) waitFor(ctx context.Context, f workFilter) error {
	open, cancel := db.untilClosed(ctx)
	defer cancel()
	err := db.wait(open, f)
	if err != nil && ctx.Err() == nil && db.closing.Err() != nil {
		return context.Cause(db.closing)
	}
	return err
}

func (db *DB) wait(ctx context.Context, f workFilter) error {
	for {
		db.backlog.mu.Lock()
		progress := db.backlog.progress
		db.backlog.mu.Unlock()
		began := time.Now()
		pending, err := db.pending(ctx, f)
		if err != nil {
			return err
		}
		if !pending {
			break
		}
		if err := db.awaitProgress(ctx, progress, time.Since(began)); err != nil {
			return err
		}
	}
	if err := db.Sync(ctx); err != nil {
		return err
	}
	return db.View(ctx, func(s *Snapshot) error { return s.checkParked(f) })
}

func (db *DB) awaitProgress(ctx context.Context, progress <-chan struct{}, lookTook time.Duration) error {
	var poll <-chan time.Time
	if !db.backlog.counted.Load() {
		// Each look is a scan, so keep looking to a small share of the time.
		if err := sleep(ctx, 4*lookTook); err != nil {
			return err
		}
		poll = time.After(2 * busyPoll)
	}
	select {
	case <-progress:
	case <-poll:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Settle runs the observers until nothing is left to do. It is [DB.Run] and
// [DB.Wait] for a program that is no daemon.
func (db *DB) Settle(ctx context.Context) error {
	return runDuring(ctx, db.Run, func(ctx context.Context) error { return db.Wait(ctx) })
}

// CatchUp runs the observers, except those with Perform, until none of them has
// work that carries one of tags, or any work if no tags are given. All that they
// did is then durable. It may be called whether or not [DB.Run] is running, here
// or elsewhere. If it is not, Last rows with these tags do not wait for Perform.
func (db *DB) CatchUp(ctx context.Context, tags ...Tag) error {
	f := workFilter{transactional, newTagQuery(tags).matches}
	return runDuring(ctx,
		func(ctx context.Context) error { return db.run(ctx, &f) },
		func(ctx context.Context) error { return db.waitFor(ctx, f) })
}

// runDuring has run go on until wait returns.
func runDuring(ctx context.Context, run, wait func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		cancel(cmp.Or(run(ctx), ErrClosed))
	}()
	err := wait(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel(nil)
	<-stopped
	return err
}

// Pending reports whether [DB.Wait] would have to wait.
func (db *DB) Pending(ctx context.Context, tags ...Tag) (bool, error) {
	return db.pending(ctx, workFilter{anyObserver, newTagQuery(tags).matches})
}

// PendingTags returns, in order, the tags on all the work that [DB.Wait] would wait for.
func (db *DB) PendingTags(ctx context.Context) ([]Tag, error) {
	sets := map[tagSet]bool{}
	_, err := db.pending(ctx, workFilter{anyObserver, func(set tagSet) bool { sets[set] = true; return false }})
	var tags []Tag
	for set := range sets {
		tags = append(tags, set.list()...)
	}
	slices.Sort(tags)
	return slices.Compact(tags), err
}

func (db *DB) pending(ctx context.Context, f workFilter) (pending bool, err error) {
	if err := db.path.loadBacklog(ctx); err != nil {
		return false, err
	}
	b := db.backlog
	if !b.counted.Load() {
		// A run clears its notes and sends the next in one transaction, so a snapshot cannot miss both.
		err := db.View(ctx, func(s *Snapshot) error {
			pending = s.anyNote(f)
			return nil
		})
		return pending, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.anyCounted(f), nil
}

// HasWork reports whether the snapshot has rows that wait for the named observer, parked ones included.
func (s *Snapshot) HasWork(observer string) bool {
	o := s.db.named[observer]
	if o == nil {
		return false
	}
	for range s.notesOf(o, Table(o.notifyTable)) {
		return true
	}
	return o.anyParked(s)
}
