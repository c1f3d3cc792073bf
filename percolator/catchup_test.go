package percolator_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"example.com/percolator/percolator"
)

func marker(name string, last bool) percolator.Observer {
	return percolator.Observer{Name: name, Last: last, Run: func(tx *percolator.Tx, row string) error {
		tx.Set(cellOf(name, row), fmt.Append(nil, tx.TagList()))
		return nil
	}}
}

func TestCatchUpLeavesPerformAlone(t *testing.T) {
	on(t, everyPath, func(w *world) {
		var performed atomic.Int32
		a, b := w.pair(marker("early", false), marker("last", true), percolator.Observer{Name: "fetch",
			Perform: func(context.Context, string, [][]byte) error { performed.Add(1); return nil }})
		for _, job := range []percolator.Tag{1, 2} {
			a.updateIn(percolator.WithTags(w.ctx, job), func(tx *percolator.Tx) {
				for _, name := range []string{"early", "last", "fetch"} {
					tx.Notify(name, fmt.Sprint(job))
				}
			})
		}
		w.must(a.CatchUp(w.ctx, 1))
		a.want(cellOf("early", "1"), "[1]")
		a.want(cellOf("last", "1"), "[1]")
		a.want(cellOf("last", "2"), "")
		wantEqual(w, "calls of Perform", performed.Load(), 0)
		tags, err := a.PendingTags(w.ctx)
		w.must(err)
		wantEqual(w, "pending tags", fmt.Sprint(tags), "[1 2]")

		b.start()
		w.must(a.CatchUp(w.ctx, 2))
		a.want(cellOf("last", "2"), "[2]")
		a.wait()
	})
}

func TestWaitTakesManyTags(t *testing.T) {
	on(t, []path{oneStep, shared}, func(w *world) {
		p := w.open(marker("mark", false))
		p.updateIn(percolator.WithTags(w.ctx, 100), func(tx *percolator.Tx) { tx.Notify("mark", "") })
		var others []percolator.Tag
		for tag := range percolator.Tag(100) {
			others = append(others, tag)
		}
		wantPending(p, false, others...)
		wantPending(p, true, append(others, 100)...)
	})
}

func TestLastPerformWaits(t *testing.T) {
	on(t, everyPath, func(w *world) {
		var steps, stepsSeen atomic.Int32
		p := w.open(
			percolator.Observer{Name: "report", Last: true, Perform: func(context.Context, string, [][]byte) error {
				stepsSeen.CompareAndSwap(0, 1+steps.Load())
				return nil
			}},
			percolator.Observer{Name: "step", Run: func(tx *percolator.Tx, row string) error {
				steps.Store(int32(len(row)))
				if len(row) < 5 {
					tx.Notify("step", row+".")
				}
				return nil
			}})
		p.update(func(tx *percolator.Tx) { tx.Notify("report", ""); tx.Notify("step", "") })
		w.must(p.Settle(w.ctx))
		wantEqual(w, "steps before the report", stepsSeen.Load()-1, 5)
	})
}

func TestMessagesShowsWhatWaits(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.options.Attempts = 1
		p := w.open(percolator.Observer{Name: "inbox", Receive: func(*percolator.Tx, string, [][]byte, bool) error { return errInjected }})
		p.update(func(tx *percolator.Tx) { tx.Send("inbox", "a", []byte("parked")) })
		w.wantError(p.Settle(w.ctx), percolator.ErrParked)
		p.update(func(tx *percolator.Tx) {
			tx.Send("inbox", "a", []byte("stored"))
			tx.Send("inbox", "b", []byte("other"))
		})
		p.update(func(tx *percolator.Tx) {
			tx.Send("inbox", "a", []byte("own"))
			wantEqual(w, "messages", fmt.Sprintf("%s", slices.Collect(tx.Messages("inbox", "a"))), "[parked stored own]")
		})
	})
}
