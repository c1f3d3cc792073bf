package percolator_test

import (
	"testing"

	"example.com/percolator/percolator"
)

// settleWith opens the store with observers, runs them until nothing is left, and closes it.
func settleWith(w *world, check func(*process), observers ...percolator.Observer) {
	p := w.open(observers...)
	defer p.close()
	w.must(p.Settle(w.ctx))
	check(p)
}

func TestBackfillRunsNewObserversAndVersionsOnce(t *testing.T) {
	on(t, everyPath, func(w *world) {
		settleWith(w, func(p *process) { p.update(fillRows(30)) })
		settleWith(w, func(p *process) { wantRuns(p, 30, 1) }, runCounter(0))
		settleWith(w, func(p *process) { wantRuns(p, 30, 1) }, runCounter(0))
		settleWith(w, func(p *process) { wantRuns(p, 30, 2) }, runCounter(1))
	})
}

func TestBackfillRunsOnANewColumnThatTheSameCommitWrote(t *testing.T) {
	on(t, everyPath, func(w *world) {
		settleWith(w, func(p *process) {
			p.update(func(tx *percolator.Tx) {
				tx.Set(cellOf("old", "x"), []byte("1"))
				tx.Set(cellOf("new", "x"), []byte("2"))
			})
		})
		settleWith(w, func(p *process) { p.want(cellOf("copy", "x"), "1") }, copier("old", "copy"))
		settleWith(w, func(p *process) { p.want(cellOf("copy", "x"), "2") }, copier("new", "copy"))
	})
}

func TestBackfillCatchesUpAnObserverThatWasLeftOut(t *testing.T) {
	on(t, everyPath, func(w *world) {
		settleWith(w, func(p *process) { p.update(setBoth("1")) })
		settleWith(w, func(p *process) { p.want(cellOf("copy", "y"), "1") }, copier("t", "copy"))
		settleWith(w, func(p *process) { p.update(func(tx *percolator.Tx) { tx.Set(cellX, []byte("2")); tx.Delete(cellY) }) })
		settleWith(w, func(p *process) {
			p.want(cellOf("copy", "x"), "2")
			p.want(cellOf("copy", "y"), "")
		}, copier("t", "copy"))
	})
}

func TestBackfillResumesAfterACrash(t *testing.T) {
	on(t, pebblePaths, func(w *world) {
		const rows = 1300
		settleWith(w, func(p *process) { p.update(fillRows(rows)) })
		w.shortLease()
		w.options.Workers = 1
		o, g, runs := runCounter(0), newGate(w), 0
		count := o.Run
		o.Run = func(tx *percolator.Tx, row string) error {
			if runs++; runs == 600 {
				g.pass()
			}
			return count(tx, row)
		}
		p := w.open(o).start()
		g.awaitArrival()
		p.dead.Store(true)
		g.open()
		p.kill()

		w.options.Lease *= 5
		p = w.open(runCounter(0))
		done := p.count("runs")
		wantEqual(w, "it was cut short", 0 < done && done < rows, true)
		w.must(p.Settle(w.ctx))
		wantRuns(p, rows, 1)
	})
}
