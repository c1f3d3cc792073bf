package watch

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

const (
	lookEvery = time.Second / 2
	// longestDelay is how long jobs on a site can keep the daemon from telling its news.
	longestDelay = time.Hour
	// maxSenders bounds the requests of a command. The daemon has one for each watch.
	maxSenders = 64
)

func readWatches(ctx context.Context, ix page.Index) (all []watch, o occasion, err error) {
	err = ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		all = allWatches(s)
		return nil
	})
	if err == nil && len(all) > 0 {
		o.settled, err = settledJobs(ctx, ix)
	}
	return all, o, err
}

// afterJob composes before the job's outcome is given, so that the next job cannot share its message.
func afterJob(ctx context.Context, ix page.Index, job page.Settled) error {
	all, o, err := readWatches(ctx, ix)
	if err != nil {
		return err
	}
	for _, w := range all {
		o.afterJob = w.isAmong(job.Sites)
		if err := compose(ctx, ix, w, o); err != nil && !errors.Is(err, errBusy) {
			return err
		}
	}
	if job.Daemon {
		return nil
	}
	var senders errgroup.Group
	senders.SetLimit(maxSenders)
	for _, w := range all {
		senders.Go(func() error { return deliver(ctx, ix, w) })
	}
	return senders.Wait()
}

// daemon is what [serve] remembers between two looks at the watches.
type daemon struct {
	ix           page.Index
	delayedSince map[string]time.Time // by the jobs on its site
	sending      sync.Map             // has the ids of the watches that have a sender
	senders      sync.WaitGroup
}

const serveFailed = "could not serve the watches"

func serve(ctx context.Context, ix page.Index) error {
	d, starting := &daemon{ix: ix}, true
	defer d.senders.Wait()
	page.Repeat(ctx, ix, lookEvery, serveFailed, func() error {
		err := d.look(ctx, starting)
		starting = false
		return err
	})
	return nil
}

func (d *daemon) warn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, percolator.ErrClosed) {
		d.ix.Log().Warn(serveFailed, "error", err)
	}
}

// look composes what is due, and starts a sender for each watch that has a message. On starting, none waits for its next try.
func (d *daemon) look(ctx context.Context, starting bool) error {
	all, o, err := readWatches(ctx, d.ix)
	if err != nil || len(all) == 0 {
		return err
	}
	delayed, now := map[string]time.Time{}, time.Now()
	for _, w := range all {
		since, wasDelayed := d.delayedSince[w.ID]
		if !wasDelayed {
			since = now
		}
		o.overdue = now.Sub(since) > longestDelay
		if err := compose(ctx, d.ix, w, o); errors.Is(err, errBusy) {
			delayed[w.ID] = since
		} else {
			d.warn(ctx, err)
		}
	}
	d.delayedSince = delayed
	return d.ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		for _, w := range all {
			state := deliveries.Get(s, w.ID)
			if positions.Get(s, w.ID).Composed > state.Delivered && (starting || !state.NextTry.After(now)) {
				d.send(ctx, w)
			}
		}
		return nil
	})
}

func (d *daemon) send(ctx context.Context, w watch) {
	if _, busy := d.sending.LoadOrStore(w.ID, true); busy {
		return
	}
	d.senders.Go(func() {
		defer d.sending.Delete(w.ID)
		d.warn(ctx, deliver(ctx, d.ix, w))
	})
}
