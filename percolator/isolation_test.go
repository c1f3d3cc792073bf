package percolator_test

import (
	"context"
	"errors"
	"testing"

	"example.com/percolator/percolator"
)

// The tests interleave two transactions by running one inside the other's function.

func TestNoDirtyWrite(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		err := a.try(w.ctx, func(tx *percolator.Tx) {
			tx.Set(cellX, []byte("a"))
			b.update(setBoth("b"))
			tx.Set(cellY, []byte("a"))
		})
		w.wantError(err, percolator.ErrConflict)
		a.want(cellX, "b")
		a.want(cellY, "b")
	})
}

func TestNoAbortedRead(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		a.set(cellX, "kept")
		w.wantError(a.Update(w.ctx, func(tx *percolator.Tx) error {
			tx.Set(cellX, []byte("aborted"))
			b.want(cellX, "kept")
			return errInjected
		}), errInjected)
		func() {
			defer func() { wantEqual(w, "panic", recover(), "oops") }()
			a.update(func(tx *percolator.Tx) { tx.Set(cellX, []byte("panicked")); panic("oops") })
		}()
		ctx, cancel := context.WithCancel(w.ctx)
		defer cancel()
		w.wantError(a.try(ctx, func(tx *percolator.Tx) { tx.Set(cellX, []byte("cancelled")); cancel() }), context.Canceled)
		b.want(cellX, "kept")
	})
}

func TestNoIntermediateRead(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		a.update(func(tx *percolator.Tx) {
			tx.Set(cellX, []byte("draft"))
			b.want(cellX, "")
			tx.Set(cellX, []byte("final"))
		})
		b.want(cellX, "final")
	})
}

func TestNoLostUpdate(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		tries := 0
		a.update(func(tx *percolator.Tx) {
			addTo(tx, cellX, 1)
			if tries++; tries == 1 {
				b.update(func(tx *percolator.Tx) { addTo(tx, cellX, 10) })
			}
		})
		a.want(cellX, "11")
	})
}

func TestNoReadSkew(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		a.update(setBoth("old"))
		a.view(func(s *percolator.Snapshot) {
			wantEqual(w, "x", string(s.Get(cellX)), "old")
			b.update(setBoth("new"))
			b.update(func(tx *percolator.Tx) { tx.Delete(cellY) })
			b.update(setBoth("newer"))
			wantEqual(w, "y", string(s.Get(cellY)), "old")
		})
	})
}

func TestNoPhantom(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		a.set(cellX, "1")
		a.view(func(s *percolator.Snapshot) {
			wantEqual(w, "cells before", cellsIn(s, "t"), 1)
			b.update(func(tx *percolator.Tx) { tx.Delete(cellX); tx.Set(cellY, nil); tx.Set(at("z"), nil) })
			wantEqual(w, "cells after", cellsIn(s, "t"), 1)
		})
	})
}

// skew runs two transactions that each set one cell if the other is absent.
func skew(w *world, lock bool) error {
	claim := func(tx *percolator.Tx, mine, theirs percolator.Cell) {
		if lock {
			tx.Lock(theirs)
		}
		if tx.Get(theirs) == nil {
			tx.Set(mine, []byte("claimed"))
		}
	}
	a, b := w.pair()
	return a.try(w.ctx, func(tx *percolator.Tx) {
		claim(tx, cellX, cellY)
		b.update(func(tx *percolator.Tx) { claim(tx, cellY, cellX) })
	})
}

func TestWriteSkewIsPossible(t *testing.T) {
	on(t, everyPath, func(w *world) { w.must(skew(w, false)) })
}

func TestLockPreventsWriteSkew(t *testing.T) {
	on(t, everyPath, func(w *world) { w.wantError(skew(w, true), percolator.ErrConflict) })
}

func TestLockConflictsWithALaterWriterAndKeepsTheValue(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		a.set(cellX, "kept")
		w.wantError(a.try(w.ctx, func(tx *percolator.Tx) {
			b.update(func(tx *percolator.Tx) { tx.Lock(cellX) })
			tx.Delete(cellX)
		}), percolator.ErrConflict)
		a.want(cellX, "kept")
	})
}

func TestUseAfterTheEndIsAnError(t *testing.T) {
	on(t, everyPath, func(w *world) {
		p := w.open(percolator.Observer{Name: "idle", Run: doNothing})
		var kept *percolator.Snapshot
		p.update(func(tx *percolator.Tx) { kept = tx.Snapshot; tx.Set(cellX, nil); tx.Notify("idle", "") })
		if kept.Get(cellX) != nil || !errors.Is(kept.Err(), percolator.ErrClosed) {
			w.Fatal("a snapshot still reads after its end")
		}
		waited := make(chan error)
		go func() { waited <- p.Wait(w.ctx) }()
		p.want(cellY, "")
		p.close()
		w.wantError(<-waited, percolator.ErrClosed)
		w.wantError(p.try(w.ctx, setBoth("late")), percolator.ErrClosed)
	})
}
