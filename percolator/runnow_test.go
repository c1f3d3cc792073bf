package percolator_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"example.com/percolator/percolator"
)

func setAndRunNow(value string) func(*percolator.Tx) {
	return func(tx *percolator.Tx) {
		tx.Set(cellX, []byte(value))
		tx.RunNow("u", cellX.Row)
	}
}

func TestRunNowCommitsWithTheChange(t *testing.T) {
	on(t, everyPath, func(w *world) {
		p := w.open(copier("t", "u"), copier("u", "v"))
		p.update(setAndRunNow("1"))
		p.want(cellOf("u", "x"), "1")
		wantEqual(w, "the backlog of the observer that ran", statsOf(p, "u").Backlog, 0)
		p.update(setAndRunNow("1"))
		wantEqual(w, "runs after a write that changed nothing", statsOf(p, "u").Runs, 1)

		w.must(p.Settle(w.ctx))
		p.want(cellOf("v", "x"), "1")
		p.update(func(tx *percolator.Tx) { tx.Delete(cellX) })
		w.must(p.Settle(w.ctx))
		wantEqual(w, "copies left after a deletion", p.count("u")+p.count("v"), 0)
	})
}

func TestRunNowLeavesAFailedRunForLater(t *testing.T) {
	on(t, pebblePaths, func(w *world) {
		var calls atomic.Int32
		o := copier("t", "u")
		run := o.Run
		o.Run = func(tx *percolator.Tx, row string) error {
			if calls.Add(1) == 1 {
				tx.Set(cellOf("half", row), nil)
				return errors.New("it broke")
			}
			return run(tx, row)
		}
		p := w.open(o)
		p.update(setAndRunNow("1"))
		p.want(cellX, "1")
		wantEqual(w, "cells from the failed run", p.count("half")+p.count("u"), 0)
		w.must(p.Settle(w.ctx))
		p.want(cellOf("u", "x"), "1")
	})
}

func TestRunNowChecksItsReads(t *testing.T) {
	on(t, pebblePaths, func(w *world) {
		g, setting := newGate(w), cellOf("settings", "")
		p := w.open(g.after(percolator.Observer{Name: "u", UncheckedReads: true, Run: func(tx *percolator.Tx, row string) error {
			tx.Set(cellOf("u", row), tx.Get(setting))
			return nil
		}}))
		p.set(setting, "old")
		done := make(chan error)
		go func() {
			done <- p.Update(w.ctx, func(tx *percolator.Tx) error {
				tx.Notify("u", "x")
				tx.RunNow("u", "x")
				return nil
			})
		}()
		g.awaitArrival()
		p.set(setting, "new")
		g.open()
		w.must(<-done)
		w.must(p.Settle(w.ctx))
		p.want(cellOf("u", "x"), "new")
	})
}

func TestRunNowIsNotUndoneByAnEarlierRun(t *testing.T) {
	on(t, pebblePaths, func(w *world) {
		g, seen := newGate(w), cellOf("seen", "")
		p := w.open(percolator.Observer{Name: "u", Watch: []percolator.Column{{Table: "t"}}, Run: func(tx *percolator.Tx, row string) error {
			// The two runs write no cell in common.
			if value := tx.Get(at(row)); string(value) == "old" {
				tx.Set(cellOf("stale", row), value)
				g.pass()
			} else {
				tx.Set(seen, value)
			}
			return nil
		}}).start()
		p.set(cellX, "old")
		g.awaitArrival()
		p.update(setAndRunNow("new"))
		g.open()
		p.wait()
		p.want(seen, "new")
		wantEqual(w, "cells from the earlier run", p.count("stale"), 0)
	})
}
