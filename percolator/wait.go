package percolator

import (
	"cmp"
	"context"
	"time"
)

// Wait returns once no work is left that carries one of tags, or none at all if
// no tags are given, and all that it did is durable. [DB.Run] must be running, here
// or in another process. If some of that work is parked, the error is [ErrParked].
func (db *DB) Wait(ctx context.Context, tags ...Tag) error {
	open, cancel := db.untilClosed(ctx)
	defer cancel()
	err := db.wait(open, tags)
	if err != nil && ctx.Err() == nil && db.closing.Err() != nil {
		return context.Cause(db.closing)
	}
	return err
}

func (db *DB) wait(ctx context.Context, tags []Tag) error {
	for {
		db.backlog.mu.Lock()
		progress := db.backlog.progress
		db.backlog.mu.Unlock()
		began := time.Now()
		pending, err := db.Pending(ctx, tags...)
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
	return db.View(ctx, func(s *Snapshot) error { return s.checkParked(matcher(tags)) })
}

func (db *DB) awaitProgress(ctx context.Context, progress <-chan struct{}, lookTook time.Duration) error {
	var poll <-chan time.Time
	if db.local == nil {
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
	ctx, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		cancel(cmp.Or(db.Run(ctx), ErrClosed))
	}()
	err := db.Wait(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel(nil)
	<-stopped
	return err
}

// Pending reports whether [DB.Wait] would have to wait.
func (db *DB) Pending(ctx context.Context, tags ...Tag) (pending bool, err error) {
	match := matcher(tags)
	if db.local == nil {
		// A run clears its notes and sends the next in one transaction, so a snapshot cannot miss both.
		err := db.View(ctx, func(s *Snapshot) error {
			pending = s.anyNote(func(n *note) bool { return match(n.tags) })
			return nil
		})
		return pending, err
	}
	b := db.backlog
	if err := b.load(ctx); err != nil {
		return false, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for set := range b.pending {
		if match(set) {
			return true, nil
		}
	}
	return false, nil
}

// HasWork reports whether the snapshot has rows that wait for the named observer, parked ones included.
func (s *Snapshot) HasWork(observer string) bool {
	o := s.db.named[observer]
	if o == nil {
		return false
	}
	for range s.notes(Table(o.notifyTable)) {
		return true
	}
	return o.anyParked(s)
}

func matcher(tags []Tag) func(tagSet) bool {
	if len(tags) == 0 {
		return func(tagSet) bool { return true }
	}
	return newTagSet(tags).overlaps
}
