package percolator_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/store"
)

// These are the mistakes that other implementations of Percolator have made.

func TestTrapNotificationLostInACrashAfterTheCommitPoint(t *testing.T) {
	on(t, lockingPaths, func(w *world) {
		strand(w, true, copier("t", "copy"))
		p := w.open(copier("t", "copy")).start()
		p.wait()
		p.want(cellOf("copy", "x"), "new")
		p.want(cellOf("copy", "y"), "new")
	})
}

func TestTrapClearingNotifyErasesANewerOne(t *testing.T) {
	on(t, everyPath, func(w *world) {
		g := newGate(w)
		p := w.open(g.after(copier("t", "copy"))).start()
		p.set(cellX, "first")
		g.awaitArrival()
		p.set(cellX, "second")
		g.open()
		p.wait()
		p.want(cellOf("copy", "x"), "second")
	})
}

func TestTrapClearingNotifyErasesOneThatIsStillLocked(t *testing.T) {
	on(t, stampedPaths, func(w *world) {
		g := newGate(w)
		p := w.open(g.after(copier("t", "copy"))).start()
		p.set(cellX, "first")
		g.awaitArrival()
		c := atStep(commitPoint, inParts(noWrite, func() {
			g.open()
			w.eventually("the first run commits", func() bool {
				row, err := p.Inspect(w.ctx, "t", "x")
				return err == nil && len(row.Acks) == 1
			})
		}))
		w.must(p.try(c.in(w.ctx), func(tx *percolator.Tx) { tx.Set(cellX, []byte("second")) }))
		p.wait()
		p.want(cellOf("copy", "x"), "second")
	})
}

func lockOnX(write store.Write) bool { return strings.HasPrefix(write.Key, "ct\x00x") }

func TestTrapRolledBackTransactionPrewritesLate(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		w.shortLease()
		w.options.CollectEvery = time.Hour
		a, b := w.pair()
		// Only the lock on x lands before a stalls. The reader finds no primary at all.
		c := atStep(prewrite, inParts(lockOnX, func() {
			a.whileStopped(func() { b.want(cellX, "") })
		}))
		w.wantError(a.try(c.in(w.ctx), setBoth("late")), percolator.ErrConflict)
		b.want(cellY, "")
	})
}

func TestTrapPrewriteLandsAfterItsRollbackMarkIsCollected(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		w.shortLease()
		a, b := w.pair()
		c := atStep(prewrite, inParts(lockOnX, func() {
			a.whileStopped(func() {
				b.want(cellX, "")
				w.collectUntil(0, b)
			})
		}))
		w.wantError(a.try(c.in(w.ctx), setBoth("late")), percolator.ErrExpired)
		b.want(cellY, "")
		w.collectUntil(0, a, b)
	})
}

func TestTrapReaderLooksBeforeAOneStepBatchIsApplied(t *testing.T) {
	on(t, []path{oneStep}, func(w *world) {
		p := w.open()
		// New snapshots wait for a small commit and pass a large one.
		for _, value := range []string{"small", strings.Repeat("large", 10_000)} {
			var reader sync.WaitGroup
			var first, second string
			looked, committed := make(chan struct{}), make(chan struct{})
			p.onCommit.Store(new(func(commit func() error) error {
				reader.Go(func() {
					_ = p.View(w.ctx, func(s *percolator.Snapshot) error {
						first = string(s.Get(cellX))
						close(looked)
						<-committed
						second = string(s.Get(cellY))
						return nil
					})
				})
				select {
				case <-looked:
				case <-time.After(100 * time.Millisecond):
				}
				return commit()
			}))
			p.update(setBoth(value))
			close(committed)
			reader.Wait()
			wantEqual(w, "the snapshot is whole", first == second, true)
		}
	})
}

func TestTrapCollectorRemovesAPrimaryWhileASecondaryIsLocked(t *testing.T) {
	on(t, lockingPaths, func(w *world) {
		strand(w, true)
		p := w.open()
		w.collectUntil(2, p)
		p.want(cellX, "new")
		p.want(cellY, "new")
	})
}

func TestTrapCollectorRemovesAVersionThatASnapshotNeeds(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		old := strings.Repeat("old", 10_000)
		a.update(setBoth(old))
		w.must(a.View(w.ctx, func(s *percolator.Snapshot) error {
			b.update(func(tx *percolator.Tx) { tx.Set(cellX, []byte("new")); tx.Delete(cellY) })
			for range 3 {
				time.Sleep(w.options.Lease / 20)
				w.must(errors.Join(a.Collect(w.ctx), b.Collect(w.ctx)))
			}
			wantEqual(w, "both are as they were", string(s.Get(cellX)) == old && string(s.Get(cellY)) == old, true)
			return nil
		}))
	})
}

func TestTrapCancelledCommitIsReportedAsFailedThoughItTookEffect(t *testing.T) {
	on(t, lockingPaths, func(w *world) {
		w.shortLease()
		p := w.open(copier("t", "copy")).start()
		p.wait()
		commit := func(value string, landed, gone bool) error {
			ctx, cancel := context.WithCancel(w.ctx)
			defer cancel()
			var c *client
			c = atStep(commitPoint, func(ctx context.Context, to store.Store, writes []store.Write) ([]store.Outcome, error) {
				if landed {
					_, _ = to.Apply(ctx, writes)
				}
				cancel()
				c.gone.Store(gone)
				return make([]store.Outcome, 1), ctx.Err()
			})
			return p.try(c.in(ctx), setBoth(value))
		}
		w.must(commit("landed", true, false))
		p.wait()
		if err := commit("lost", false, false); !errors.Is(err, context.Canceled) || errors.Is(err, percolator.ErrUnknownOutcome) {
			w.Fatalf("a commit that did not land gave %v", err)
		}
		p.want(cellX, "landed")
		w.wantError(commit("in doubt", true, true), percolator.ErrUnknownOutcome)
		if w.name == large.name {
			p.close()
			p = w.open(copier("t", "copy")).start()
		}
		p.wait()
		p.want(cellOf("copy", "x"), "in doubt")
	})
}

func TestTrapWriteSkewBetweenObservers(t *testing.T) {
	on(t, everyPath, func(w *world) {
		// Each takes the one seat if the other has not, and both look before either commits.
		var looked sync.WaitGroup
		looked.Add(2)
		claimant := func(mine, theirs string) percolator.Observer {
			var once sync.Once
			return percolator.Observer{Name: mine, Run: func(tx *percolator.Tx, _ string) error {
				if tx.Lock(at(theirs)); tx.Get(at(theirs)) == nil {
					tx.Set(at(mine), nil)
				}
				once.Do(func() { looked.Done(); looked.Wait() })
				return nil
			}}
		}
		p := w.open(claimant("x", "y"), claimant("y", "x")).start()
		p.update(func(tx *percolator.Tx) { tx.Notify("x", ""); tx.Notify("y", "") })
		p.wait()
		wantEqual(w, "seats taken", p.count("t"), 1)
	})
}

func TestTrapFailingObserverRetriesForEver(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.options.Attempts = 3
		var broken atomic.Bool
		broken.Store(true)
		o := copier("t", "copy")
		copyRow := o.Run
		o.Run = func(tx *percolator.Tx, row string) error {
			err := copyRow(tx, row)
			if broken.Load() && row == "x" {
				return errInjected
			} else if broken.Load() && row == "y" {
				panic("oops")
			}
			return err
		}
		p := w.open(o).start()
		began := time.Now()
		p.update(func(tx *percolator.Tx) { setBoth("1")(tx); tx.Set(at("z"), []byte("1")) })
		w.wantError(p.Wait(w.ctx), percolator.ErrParked)
		wantEqual(w, "it backed off", time.Since(began) >= 250*time.Millisecond, true)
		wantEqual(w, "copies", p.count("copy"), 1)
		wantEqual(w, "stats", statsOf(p, "copy"), percolator.ObserverStats{Name: "copy", Runs: 1, Failures: 6, Parked: 2})
		parked, err := p.Parked(w.ctx, 10)
		w.must(err)
		wantEqual(w, "parked", [2]percolator.Parked(parked), [2]percolator.Parked{
			{Observer: "copy", Row: "x", Error: "injected fault"}, {Observer: "copy", Row: "y", Error: "panic: oops"}})

		broken.Store(false)
		p.set(cellX, "2") // a change is another try
		w.wantError(p.Wait(w.ctx), percolator.ErrParked)
		p.want(cellOf("copy", "x"), "2")
		wantEqual(w, "rows retried", retry(p), 1)
		p.wait()
		p.want(cellOf("copy", "y"), "1")
	})
}

func TestTrapConflictErrorDoesNotNameTheCell(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		contended := percolator.Cell{Table: "t", Row: "r\x00w", Column: "c"}
		err := a.try(w.ctx, func(tx *percolator.Tx) {
			setBoth("a")(tx)
			tx.Set(contended, nil)
			b.set(contended, "b")
		})
		conflict, ok := errors.AsType[*percolator.ConflictError](err)
		if !ok || conflict.Cell != contended || !strings.Contains(err.Error(), `t["r\x00w"]["c"]`) {
			w.Fatalf("got %v", err)
		}
	})
}

func TestTrapTimestampsRepeatAfterARestart(t *testing.T) {
	on(t, everyPath, func(w *world) {
		var last percolator.Timestamp
		for range 3 {
			p := w.open()
			for range 2 {
				p.view(func(s *percolator.Snapshot) {
					wantEqual(w, "the timestamp rose", s.Timestamp() > last, true)
					last = s.Timestamp()
				})
				p.set(cellX, "")
			}
			p.kill()
		}
	})
}
