package percolator_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/percolator/percolator"
)

// bigValue is kept in two chunks on a shared store.
var bigValue = strings.Repeat("0123456789", 110_000)

func TestCollectorLeavesOnlyWhatIsLive(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair(copier("t", "copy"))
		before := len(w.keys("c"))
		for i := range 5 {
			a.update(setBoth(strconv.Itoa(i)))
		}
		a.set(cellX, bigValue)
		b.set(cellX, bigValue+"!")
		a.update(func(tx *percolator.Tx) { tx.Lock(at("absent")) })
		// This one is abandoned in its prewrite, and leaves a rollback mark.
		_ = a.try(abandonedAfter(4, false).in(w.ctx), func(tx *percolator.Tx) { setBoth("lost")(tx); tx.Set(at("z"), []byte(bigValue)) })
		a.set(cellY, "last")
		w.must(a.Settle(w.ctx))
		a.update(func(tx *percolator.Tx) { tx.Delete(cellX); tx.Delete(at("z")) })
		w.must(a.Settle(w.ctx))
		w.collectUntil(before+3, a, b) // y, its copy and its ack
		a.want(cellOf("copy", "y"), "last")
	})
}

func TestStalledSnapshotExpires(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.options.SnapshotAge = 300 * time.Millisecond
		a, b := w.pair()
		a.update(setBoth("old"))
		for _, write := range []bool{false, true} {
			w.wantError(a.try(w.ctx, func(tx *percolator.Tx) {
				b.update(setBoth("new"))
				// Old versions on the one-step path are in a view, which is no record.
				w.must(a.Collect(w.ctx))
				time.Sleep(w.options.SnapshotAge)
				w.collectUntil(2, a, b)
				wantEqual(w, "x is absent", tx.Get(cellX) == nil, true)
				if write {
					tx.Set(at("z"), nil)
				}
			}), percolator.ErrExpired)
		}
		wantEqual(w, "cells", a.count("t"), 2)
	})
}

func TestSlowSnapshotThatKeepsReadingStays(t *testing.T) {
	on(t, pebblePaths, func(w *world) {
		w.options.SnapshotAge = 100 * time.Millisecond
		w.options.CollectEvery = time.Hour
		p := w.open()
		p.set(cellX, "old")
		w.must(p.View(w.ctx, func(s *percolator.Snapshot) error {
			for range 3 {
				p.set(cellX, "new")
				time.Sleep(w.options.SnapshotAge)
				wantEqual(w, "x", string(s.Get(cellX)), "old")
				w.must(p.Collect(w.ctx))
			}
			return nil
		}))
	})
}

func TestChunksThatLandAfterTheirJournalIsCollectedAreRemoved(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		w.shortLease()
		a, b := w.pair()
		c := atStep(chunkWrite, inParts(noWrite, func() { a.whileStopped(func() { w.collectUntil(0, b) }) }))
		w.wantError(a.try(c.in(w.ctx), setBoth(bigValue)), percolator.ErrExpired)
		w.collectUntil(0, a, b)
	})
}
