package percolator_test

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/percolator/percolator"
)

func cellOf(table, row string) percolator.Cell { return percolator.Cell{Table: table, Row: row} }

func doNothing(*percolator.Tx, string) error { return nil }

// copier keeps one table equal to another, and is named after the copy.
func copier(from, to string) percolator.Observer {
	return percolator.Observer{Name: to, Watch: []percolator.Column{{Table: from}}, Run: func(tx *percolator.Tx, row string) error {
		if value := tx.Get(cellOf(from, row)); value != nil {
			tx.Set(cellOf(to, row), value)
		} else {
			tx.Delete(cellOf(to, row))
		}
		return nil
	}}
}

// runCounter counts its committed runs on each row of t, in the table "runs".
func runCounter(version int) percolator.Observer {
	runs := percolator.Column{Table: "runs"}
	return percolator.Observer{
		Name: "runs", Version: version, Watch: []percolator.Column{{Table: "t"}}, Reads: []percolator.Column{runs},
		Run: func(tx *percolator.Tx, row string) error { addTo(tx, runs.At(row), 1); return nil },
	}
}

func wantRuns(p *process, rows, each int) {
	p.w.Helper()
	wantEqual(p.w, "rows that ran", p.count("runs"), rows)
	p.view(func(s *percolator.Snapshot) {
		for c, value := range s.Scan(percolator.Table("runs")) {
			wantEqual(p.w, c.String(), string(value), strconv.Itoa(each))
		}
	})
}

func fillRows(n int) func(*percolator.Tx) {
	return func(tx *percolator.Tx) {
		for i := range n {
			tx.Set(at(strconv.Itoa(i)), []byte("value"))
		}
	}
}

func statsOf(p *process, observer string) (found percolator.ObserverStats) {
	stats, err := p.Stats(p.w.ctx)
	p.w.must(err)
	for _, o := range stats.Observers {
		if o.Name == observer {
			found = o
		}
	}
	return found
}

func wantPending(p *process, want bool, tags ...percolator.Tag) {
	p.w.Helper()
	pending, err := p.Pending(p.w.ctx, tags...)
	p.w.must(err)
	wantEqual(p.w, "pending", pending, want)
}

// gate holds up whoever passes it until it is opened.
type gate struct {
	w       *world
	arrived atomic.Bool
	opened  chan struct{}
	open    func()
}

func newGate(w *world) *gate {
	g := &gate{w: w, opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	return g
}

func (g *gate) pass() {
	g.arrived.Store(true)
	select {
	case <-g.opened:
	case <-g.w.ctx.Done():
	}
}

func (g *gate) awaitArrival() { g.w.eventually("the gate is reached", g.arrived.Load) }

// after puts the gate between o's runs and their commits.
func (g *gate) after(o percolator.Observer) percolator.Observer {
	run := o.Run
	o.Run = func(tx *percolator.Tx, row string) error { defer g.pass(); return run(tx, row) }
	return o
}

func TestObserversFollowChangesDownAChain(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair(copier("t", "u"), copier("u", "v"))
		a.update(setBoth("1"))
		w.must(b.Settle(w.ctx))
		a.want(cellOf("v", "x"), "1")
		b.start()
		a.update(func(tx *percolator.Tx) { tx.Set(cellX, []byte("2")); tx.Delete(cellY) })
		a.wait()
		a.want(cellOf("v", "x"), "2")
		a.want(cellOf("v", "y"), "")
	})
}

func TestChangesThatComeTogetherShareARun(t *testing.T) {
	on(t, everyPath, func(w *world) {
		p := w.open(runCounter(0))
		for i := range 3 {
			p.set(cellX, strconv.Itoa(i))
		}
		row, err := p.Inspect(w.ctx, "t", "x")
		w.must(err)
		wantEqual(w, "notes", len(row.Notify), 3)
		wantEqual(w, "backlog", statsOf(p, "runs").Backlog, 3)
		w.must(p.Settle(w.ctx))
		wantRuns(p, 1, 1)
		row, err = p.Inspect(w.ctx, "t", "x")
		w.must(err)
		wantEqual(w, "notes", len(row.Notify), 0)
		wantEqual(w, "ack", row.Acks["runs"].Seen[0], row.Cells[0].Write.Commit)
	})
}

func TestUnchangedWriteWakesNoOne(t *testing.T) {
	on(t, everyPath, func(w *world) {
		p := w.open(runCounter(0))
		p.set(cellX, "same")
		w.must(p.Settle(w.ctx))
		p.update(func(tx *percolator.Tx) { tx.Delete(cellX); tx.Set(cellX, []byte("same")); tx.Delete(cellY) })
		wantPending(p, false)
		p.set(cellY, "") // empty is not absent
		wantPending(p, true)
	})
}

func TestWeakNotificationsNeverConflict(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair(percolator.Observer{Name: "size", Run: func(tx *percolator.Tx, row string) error {
			tx.Set(cellOf("size", row), []byte(strconv.Itoa(cellsIn(tx.Snapshot, "t"))))
			return nil
		}})
		a.start()
		var writers sync.WaitGroup
		for i := range 20 {
			writers.Go(func() {
				if err := b.try(w.ctx, func(tx *percolator.Tx) { tx.Set(at(strconv.Itoa(i)), nil); tx.Notify("size", "hot") }); err != nil {
					w.Error(err)
				}
			})
		}
		writers.Wait()
		a.wait()
		a.want(cellOf("size", "hot"), "20")
	})
}

func TestSerialObserverRunsAlone(t *testing.T) {
	on(t, everyPath, func(w *world) {
		var running atomic.Int32
		o := percolator.Observer{Name: "serial", Watch: []percolator.Column{{Table: "t"}}, Serial: true, Batch: 2}
		o.Run = func(tx *percolator.Tx, _ string) error {
			defer running.Add(-1)
			if running.Add(1) > 1 {
				w.Error("two runs overlap")
			}
			time.Sleep(time.Millisecond)
			addTo(tx, cellOf("total", ""), 1)
			return nil
		}
		p := w.open(o).start()
		p.update(fillRows(12))
		p.wait()
		p.want(cellOf("total", ""), "12")
	})
}

func TestLastObserverWaitsForTheRestOfItsJob(t *testing.T) {
	on(t, everyPath, func(w *world) {
		last := percolator.Observer{Name: "last", Last: true, Run: func(tx *percolator.Tx, row string) error {
			addTo(tx, cellOf("seen", row), cellsIn(tx.Snapshot, "v"))
			return nil
		}}
		g := newGate(w)
		p := w.open(last, g.after(copier("t", "u")), copier("u", "v")).start()
		p.updateIn(percolator.WithTags(w.ctx, 1), func(tx *percolator.Tx) { fillRows(5)(tx); tx.Notify("last", "held") })
		p.updateIn(percolator.WithTags(w.ctx, 2), func(tx *percolator.Tx) { tx.Notify("last", "free") })
		p.wait(2)
		p.want(cellOf("seen", "free"), "0")
		g.open()
		p.wait()
		p.want(cellOf("seen", "held"), "5")
	})
}

func TestPatientObserverGivesWayButNotForEver(t *testing.T) {
	on(t, []path{oneStep}, func(w *world) {
		ran := make(chan string, 3)
		waiting := func(name string, patience time.Duration) percolator.Observer {
			return percolator.Observer{Name: name, Patience: patience, Run: func(*percolator.Tx, string) error { ran <- name; return nil }}
		}
		g := newGate(w)
		p := w.open(waiting("long", time.Hour), waiting("short", 10*time.Millisecond), g.after(copier("t", "u"))).start()
		p.update(func(tx *percolator.Tx) { fillRows(1)(tx); tx.Notify("long", "x"); tx.Notify("short", "x") })
		wantEqual(w, "the run beside other work", <-ran, "short")
		wantEqual(w, "further runs", len(ran), 0)
		g.open()
		p.wait()
		wantEqual(w, "the run after it", <-ran, "long")
	})
}

func TestPatienceOutlastsAnotherQueueThatFillsTheMemory(t *testing.T) {
	on(t, []path{oneStep}, func(w *world) {
		w.options.BacklogBytes = 32 << 10
		var patientRuns atomic.Int32
		patient := percolator.Observer{Name: "patient", Patience: time.Hour, Run: func(*percolator.Tx, string) error { patientRuns.Add(1); return nil }}
		g := newGate(w)
		heavy := g.after(percolator.Observer{Name: "heavy", Serial: true, Batch: 1, Run: doNothing})
		p := w.open(patient, heavy, percolator.Observer{Name: "probe", Run: doNothing}).start()
		p.update(func(tx *percolator.Tx) {
			for i := range 100 {
				tx.Notify("heavy", strconv.Itoa(i))
			}
		})
		g.awaitArrival()
		// Each run of the probe shows that the idle workers have looked for work.
		p.update(func(tx *percolator.Tx) { tx.Notify("patient", "x"); tx.Notify("probe", "x") })
		for i := range 3 {
			w.eventually("the probe has run", func() bool { return statsOf(p, "probe").Runs > uint64(i) })
			p.update(func(tx *percolator.Tx) { tx.Notify("probe", "x") })
		}
		wantEqual(w, "runs beside other work", patientRuns.Load(), 0)
		g.open()
		p.wait()
		wantEqual(w, "runs after it", patientRuns.Load(), 1)
	})
}

func TestSmallJobEndsWhileALargeOneGoesOn(t *testing.T) {
	on(t, everyPath, func(w *world) {
		// The large job is rows that wake themselves until they are told to stop.
		var stop atomic.Bool
		endless := percolator.Observer{Name: "endless", Batch: 4, Run: func(tx *percolator.Tx, row string) error {
			if !stop.Load() {
				tx.Notify("endless", row)
			}
			return nil
		}}
		p := w.open(endless, copier("t", "u"), copier("u", "v")).start()
		p.updateIn(percolator.WithTags(w.ctx, 1), func(tx *percolator.Tx) {
			for i := range 20 {
				tx.Notify("endless", strconv.Itoa(i))
			}
		})
		p.updateIn(percolator.WithTags(w.ctx, 2), setBoth("small"))
		p.wait(2)
		wantEqual(w, "copies", p.count("v"), 2)
		wantPending(p, true, 1)
		stop.Store(true)
		p.wait(1)
		wantPending(p, false)
	})
}

func TestJobWaitsForWorkThatAnotherJobsRunDidForIt(t *testing.T) {
	on(t, everyPath, func(w *world) {
		// The first run conflicts, so its second try sees job 2's change with only job 1's note.
		first, second := newGate(w), newGate(w)
		p := w.open(first.after(copier("t", "u")), second.after(copier("u", "v"))).start()
		p.updateIn(percolator.WithTags(w.ctx, 1), func(tx *percolator.Tx) { tx.Set(cellX, []byte("1")) })
		first.awaitArrival()
		p.updateIn(percolator.WithTags(w.ctx, 2), func(tx *percolator.Tx) { tx.Set(cellX, []byte("2")); tx.Lock(cellOf("u", "x")) })
		first.open()
		second.awaitArrival()
		w.eventually("both notes are cleared", func() bool { return statsOf(p, "u").Backlog == 0 })
		wantEqual(w, "runs", statsOf(p, "u").Runs <= 1, true)
		wantPending(p, true, 2)
		second.open()
		p.wait(2)
		p.want(cellOf("v", "x"), "2")
	})
}

func TestBacklogLargerThanMemoryDrainsByScans(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.options.BacklogBytes = 4 << 10
		rows := w.scaled(700)
		p := w.open(runCounter(0))
		p.update(fillRows(rows / 2))
		p.start().update(fillRows(rows))
		p.wait()
		wantRuns(p, rows, 1)
		wantEqual(w, "backlog", statsOf(p, "runs").Backlog, 0)
	})
}

func TestRestingRowHoldsUpNoOther(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.options.Attempts = 1000
		p := w.open(percolator.Observer{Name: "picky", Run: func(_ *percolator.Tx, row string) error {
			if row == "bad" {
				return errInjected
			}
			return nil
		}}).start()
		p.update(func(tx *percolator.Tx) { tx.Notify("picky", "bad") })
		// Were each to wait for the bad row's next try, the pauses would outgrow any patience.
		for range max(2, w.scaled(10)) {
			p.updateIn(percolator.WithTags(w.ctx, 1), func(tx *percolator.Tx) { tx.Notify("picky", "good") })
			p.wait(1)
		}
		wantPending(p, true)
	})
}

func TestIdleDBLeavesTheStoreAlone(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.options.Lease = 0
		p := w.open(copier("t", "u")).start()
		p.update(setBoth("1"))
		p.wait()
		w.eventually("the journal is collected", func() bool { return len(w.keys("t")) == 0 })
		before, began := p.calls.Load(), time.Now()
		time.Sleep(time.Second)
		// The collector looks once a second. A shared store adds the lease and the poll.
		perSecond := 1
		if w.shared {
			perSecond = 10
		}
		if calls := int(p.calls.Load() - before); calls > perSecond*int(1+time.Since(began).Seconds()) {
			w.Fatalf("%d calls to the store in %v", calls, time.Since(began))
		}
	})
}

func TestBadObserversAreRefused(t *testing.T) {
	on(t, []path{oneStep}, func(w *world) {
		for i, observers := range [][]percolator.Observer{
			{{Run: doNothing}},
			{{Name: "_mine", Run: doNothing}},
			{{Name: "idle"}},
			{{Name: "twin", Run: doNothing}, {Name: "twin", Run: doNothing}},
		} {
			_, err := percolator.Open(w.ctx, w.store, observers...)
			wantEqual(w, fmt.Sprint("refusal ", i), err != nil, true)
		}
		p := w.open(copier("t", "u"))
		wantEqual(w, "unknown observer", p.try(w.ctx, func(tx *percolator.Tx) { tx.Notify("nobody", "") }) != nil, true)
		wantEqual(w, "message to Run", p.try(w.ctx, func(tx *percolator.Tx) { tx.Send("u", "", nil) }) != nil, true)
	})
}
