package percolator_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/percolator/percolator"
)

func retry(p *process) int {
	rows, err := p.Retry(p.w.ctx)
	p.w.must(err)
	return rows
}

// sequence receives the numbers from 0 on, and fails on any that is out of turn.
func sequence(fails func(next int) bool) percolator.Observer {
	return percolator.Observer{Name: "sequence", Receive: func(tx *percolator.Tx, row string, messages [][]byte, more bool) error {
		next := numberIn(tx.Snapshot, cellOf("next", row))
		for i, message := range messages {
			if string(message) != strconv.Itoa(next+i) {
				return fmt.Errorf("got message %s, want %d", message, next+i)
			}
		}
		if len(messages) > 10_000 || fails(next) {
			return errInjected
		}
		addTo(tx, cellOf("next", row), len(messages))
		tx.Set(cellOf("more", row), []byte(strconv.FormatBool(more)))
		return nil
	}}
}

func sendNumbers(from, to int) func(*percolator.Tx) {
	return func(tx *percolator.Tx) {
		for i := from; i < to; i++ {
			tx.Send("sequence", "row", []byte(strconv.Itoa(i)))
		}
	}
}

func TestMessagesArriveOnceInOrderAndInChunks(t *testing.T) {
	t.Parallel()
	for _, backlog := range []int{0, 1 << 10} {
		t.Run(fmt.Sprint("BacklogBytes ", backlog), func(t *testing.T) {
			on(t, everyPath, func(w *world) {
				w.options.BacklogBytes = backlog
				a, b := w.pair(sequence(func(int) bool { return false }))
				a.update(sendNumbers(0, 25_000))
				a.start()
				b.start()
				for i := range 10 {
					[]*process{a, b}[i%2].update(sendNumbers(25_000+i*100, 25_100+i*100))
				}
				a.wait()
				a.want(cellOf("next", "row"), "26000")
				a.want(cellOf("more", "row"), "false")
			})
		})
	}
}

func TestParkedMessagesKeepTheirOrder(t *testing.T) {
	on(t, pebblePaths, func(w *world) {
		w.options.Attempts = 1
		var mended atomic.Bool
		p := w.open(sequence(func(next int) bool { return next > 0 && !mended.Load() }))
		p.update(sendNumbers(0, 20_000))
		w.wantError(p.Settle(w.ctx), percolator.ErrParked)
		mended.Store(true)
		p.update(sendNumbers(20_000, 20_010))
		w.wantError(p.Settle(w.ctx), percolator.ErrParked)
		wantEqual(w, "rows retried", retry(p), 1)
		w.must(p.Settle(w.ctx))
		p.want(cellOf("next", "row"), "20010")
		p.want(cellOf("more", "row"), "false")
	})
}

func TestRetryResumesEveryJobThatARowHeldUp(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.options.Attempts = 1
		var mended atomic.Bool
		p := w.open(sequence(func(int) bool { return !mended.Load() }))
		for job := range 2 {
			p.updateIn(percolator.WithTags(w.ctx, percolator.Tag(job)), sendNumbers(job, job+1))
		}
		w.wantError(p.Settle(w.ctx), percolator.ErrParked)
		mended.Store(true)
		retry(p)
		wantPending(p, true, 0)
		wantPending(p, true, 1)
		p.start().wait(1)
		p.want(cellOf("next", "row"), "2")
	})
}

func TestPerformRepeatsWhatACrashCutShort(t *testing.T) {
	on(t, everyPath, func(w *world) {
		var began atomic.Bool
		o := percolator.Observer{Name: "fetch", Perform: func(ctx context.Context, _ string, _ [][]byte) error {
			began.Store(true)
			<-ctx.Done()
			return nil
		}}
		w.shortLease()
		p := w.open(o).start()
		p.updateIn(percolator.WithTags(w.ctx, 1), func(tx *percolator.Tx) { tx.Send("fetch", "x", []byte("fetched")) })
		w.eventually("the call begins", began.Load)
		p.kill()

		o.Perform = func(ctx context.Context, row string, messages [][]byte) error {
			return p.try(ctx, func(tx *percolator.Tx) { tx.Set(at(row), messages[0]) })
		}
		p = w.open(o, copier("t", "u"))
		p.start().wait(1)
		p.want(cellOf("u", "x"), "fetched")
	})
}

func TestSlowPerformHoldsUpNoOtherRow(t *testing.T) {
	on(t, everyPath, func(w *world) {
		g := newGate(w)
		var done sync.Map
		p := w.open(percolator.Observer{Name: "fetch", Perform: func(_ context.Context, row string, messages [][]byte) error {
			if row == "slow" {
				g.pass()
			}
			for _, message := range messages {
				done.Store(string(message), true)
			}
			return nil
		}}).start()
		p.update(func(tx *percolator.Tx) {
			for i := range 6000 {
				tx.Send("fetch", "slow", []byte(strconv.Itoa(i)))
			}
		})
		g.awaitArrival()
		p.updateIn(percolator.WithTags(w.ctx, 1), func(tx *percolator.Tx) { tx.Send("fetch", "quick", []byte("quick")) })
		p.wait(1)
		g.open()
		p.wait()
		messages := 0
		for range done.Range {
			messages++
		}
		wantEqual(w, "messages", messages, 6001)
	})
}

func TestParkedPerformIsRetried(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.options.Attempts = 2
		var mended atomic.Bool
		var done sync.Map
		p := w.open(percolator.Observer{Name: "fetch", Perform: func(_ context.Context, row string, messages [][]byte) error {
			if !mended.Load() {
				panic("oops")
			}
			done.Store(fmt.Sprintf("%s %s", row, messages), true)
			return nil
		}}).start()
		p.update(func(tx *percolator.Tx) { tx.Send("fetch", "sent", []byte("m")); tx.Notify("fetch", "woken") })
		w.wantError(p.Wait(w.ctx), percolator.ErrParked)
		mended.Store(true)
		wantEqual(w, "rows retried", retry(p), 2)
		p.wait()
		for _, call := range []string{"sent [m]", "woken []"} {
			_, ok := done.Load(call)
			wantEqual(w, call, ok, true)
		}
	})
}
