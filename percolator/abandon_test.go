package percolator_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"example.com/percolator/percolator"
)

const accounts = 12

func transfer(tx *percolator.Tx) {
	from := rand.N(accounts)
	addTo(tx, at(strconv.Itoa(from)), -7)
	addTo(tx, at(strconv.Itoa((from+1)%accounts)), 7)
}

func balance(s *percolator.Snapshot) (total int) {
	for _, value := range s.Scan(percolator.Table("t")) {
		n, _ := strconv.Atoi(string(value))
		total += n
	}
	return total
}

// whileTransferring calls do while other clients transfer and audit.
func whileTransferring(p *process, do func()) {
	ctx, stop := context.WithCancel(p.w.ctx)
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	for range 2 {
		others.Go(func() {
			for ctx.Err() == nil {
				_ = p.try(ctx, transfer) // whatever becomes of it, the total holds
				total := 0
				if p.View(ctx, func(s *percolator.Snapshot) error { total = balance(s); return nil }) == nil && total != 0 {
					p.w.Errorf("an audit found a total of %d", total)
				}
			}
		})
	}
	do()
}

func TestTransfersKeepTheirTotalWhileAClientIsAbandonedAtEveryStep(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.shortLease()
		a, b := w.pair()
		for _, backwards := range []bool{true, false}[:max(1, w.scaled(2))] {
			for records, abandoned := 0, true; abandoned; records++ {
				receipt := percolator.Cell{Table: "receipts", Row: fmt.Sprint(backwards, records)}
				err := percolator.ErrConflict
				whileTransferring(b, func() {
					for abandoned = false; !abandoned && (errors.Is(err, percolator.ErrConflict) || errors.Is(err, percolator.ErrExpired)); {
						c := abandonedAfter(records, backwards)
						err = a.try(c.in(w.ctx), func(tx *percolator.Tx) { transfer(tx); tx.Set(receipt, []byte("paid")) })
						abandoned = c.gone.Load()
					}
				})
				if w.name == large.name && errors.Is(err, percolator.ErrUnknownOutcome) { // that halts the DB
					a.close()
					a, b = w.pair()
				}
				var total int
				b.view(func(s *percolator.Snapshot) { total = balance(s) })
				wantEqual(w, "total", total, 0)
				if err == nil {
					b.want(receipt, "paid")
				} else if !errors.Is(err, percolator.ErrUnknownOutcome) {
					b.want(receipt, "")
				}
			}
		}
	})
}

// strand leaves locks on x and y, from a process that died at its commit point.
func strand(w *world, committed bool, observers ...percolator.Observer) {
	w.shortLease()
	w.options.CollectEvery = time.Hour
	p := w.open(observers...)
	p.update(setBoth("old"))
	if len(observers) > 0 {
		w.must(p.Settle(w.ctx))
	}
	if err := p.try(goneAtCommitPoint(committed).in(w.ctx), setBoth("new")); committed {
		w.must(err)
	} else {
		w.wantError(err, percolator.ErrUnknownOutcome)
	}
	p.kill()
}

func TestStrandedLocksAreShownAndThenResolved(t *testing.T) {
	t.Parallel()
	for want, committed := range map[string]bool{"old": false, "new": true} {
		for _, reopenTwoPhase := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, reopened with TwoPhase %t", want, reopenTwoPhase), func(t *testing.T) {
				paths := lockingPaths
				if !reopenTwoPhase {
					paths = []path{twoPhase, large}
				}
				on(t, paths, func(w *world) {
					strand(w, committed)
					w.options.TwoPhase, w.options.BatchBytes = reopenTwoPhase, 0
					p := w.open()
					wantLocked(p, cellX, cellY)
					row, err := p.Inspect(w.ctx, "t", "x")
					w.must(err)
					wantEqual(w, "locked data", string(row.Cells[0].Lock.Data.Inline), "new")
					wantEqual(w, "written data", string(row.Cells[0].Write.Data.Inline), "old")

					p.want(cellX, want)
					wantLocked(p, cellY)
					p.set(cellY, "overwritten")
					wantLocked(p)
					w.collectUntil(2, p)
					p.want(cellX, want)
					p.want(cellY, "overwritten")
				})
			})
		}
	}
}

func wantLocked(p *process, want ...percolator.Cell) {
	p.w.Helper()
	got, err := p.LockedCells(p.w.ctx)
	if p.w.must(err); !slices.Equal(got, want) {
		p.w.Fatalf("the locked cells are %v, want %v", got, want)
	}
}

func TestCloseDoesNotWaitForADeadOwner(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		strand(w, false)
		w.options.Lease = time.Hour
		p := w.open()
		began, ended := make(chan struct{}), make(chan error, 1)
		go func() {
			ended <- p.View(w.ctx, func(s *percolator.Snapshot) error { close(began); s.Get(cellX); return nil })
		}()
		<-began
		p.close()
		// The owner's last lease may already have disowned the lock.
		if err := <-ended; err != nil {
			w.wantError(err, percolator.ErrClosed)
		}
	})
}

func TestFailedOneStepCommitHaltsTheDB(t *testing.T) {
	on(t, []path{oneStep}, func(w *world) {
		p := w.open()
		p.set(cellX, "old") // now in the cache, unlike y
		stopped := make(chan error)
		go func() { stopped <- p.Run(w.ctx) }()
		p.onCommit.Store(new(func(commit func() error) error { return errors.Join(commit(), errInjected) }))
		w.wantError(p.try(w.ctx, setBoth("new")), percolator.ErrUnknownOutcome)
		p.onCommit.Store(nil)

		if err := p.try(w.ctx, setBoth("later")); err == nil || errors.Is(err, percolator.ErrUnknownOutcome) {
			w.Fatalf("the next transaction gave %v, want a refusal", err)
		}
		if <-stopped == nil {
			w.Fatal("Run gave no reason for stopping")
		}
		p.close()
		p = w.open()
		p.want(cellX, "new")
		p.want(cellY, "new")
	})
}
