package percolator_test

import (
	"context"
	"sync/atomic"
	"testing"

	"example.com/percolator/percolator"
)

func TestProcessesShareTheWork(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		processes := []*process{w.open(runCounter(0)).start(), w.open(runCounter(0)).start(), w.open(runCounter(0)).start()}
		rows := 0
		w.eventually("each has run some rows", func() bool {
			rows += 15
			processes[0].update(fillRows(rows))
			processes[0].wait()
			return statsOf(processes[0], "runs").Runs > 0 && statsOf(processes[1], "runs").Runs > 0 && statsOf(processes[2], "runs").Runs > 0
		})
		wantRuns(processes[0], rows, 1)
	})
}

// stuckMidCommit returns a process whose run on some of rows has locks and stands at the gate, and a second one.
func stuckMidCommit(w *world, rows int, g *gate) (stuck, other *process) {
	w.shortLease()
	stuck, other = w.pair(runCounter(0))
	other.update(fillRows(rows))
	stuck.onApply.Store(&atStep(commitPoint, inParts(noWrite, g.pass)).apply)
	stuck.start()
	g.awaitArrival()
	return stuck, other
}

func TestWorkOfADeadProcessIsTakenOver(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		stuck, other := stuckMidCommit(w, 12, newGate(w))
		stuck.dead.Store(true)
		other.start().wait()
		wantRuns(other, 12, 1)
	})
}

func TestProcessStalledPastItsLeaseCommitsNothingTwiceAndRejoins(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		g := newGate(w)
		stuck, other := stuckMidCommit(w, 12, g)
		stuck.whileStopped(func() { other.start().wait() })
		g.open()
		other.close()
		stuck.update(fillRows(16))
		stuck.wait()
		wantRuns(stuck, 16, 1)
	})
}

func TestPerformIsCancelledWhenItsProcessLosesTheRow(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		w.shortLease()
		var calls, ended atomic.Int32
		hanging := percolator.Observer{Name: "fetch", Perform: func(ctx context.Context, _ string, _ [][]byte) error {
			calls.Add(1)
			<-ctx.Done()
			ended.Add(1)
			return ctx.Err()
		}}
		stalled := w.open(hanging).start()
		stalled.update(func(tx *percolator.Tx) { tx.Send("fetch", "host", nil) })
		w.eventually("the call begins", func() bool { return calls.Load() > 0 })
		stalled.whileStopped(func() {
			w.open(percolator.Observer{Name: "fetch", Perform: func(context.Context, string, [][]byte) error {
				if calls.Load() > ended.Load() {
					w.Error("two processes perform one row at once")
				}
				return nil
			}}).start().wait()
		})
	})
}
