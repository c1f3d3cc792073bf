package percolator_test

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/percolator"
	"example.com/percolator/store"
)

func (w *world) putRaw(key, value string) {
	_, err := w.store.Apply(w.ctx, []store.Write{{Key: key, Value: []byte(value), Blind: true}})
	w.must(err)
}

func (w *world) stamp() string {
	values, err := w.store.Get(w.ctx, []string{store.FormatKey})
	w.must(err)
	return string(values[0])
}

// makeFormat1 gives the store the stamp of format 1, and the cell x.
func (w *world) makeFormat1() {
	w.putRaw(store.FormatKey, "1")
	w.putRaw("ct\x00x\x00\x01", "\x01\x00\x00\x00\x00\x00\x00\x00\x010")
}

// countTo adds 1 to x in each of so many steps, after asking before whether to go on.
func countTo(steps int, before func() error) percolator.Migration {
	return percolator.Migration{Version: 2, Name: "count", Step: func(tx *percolator.Tx, from string) (string, error) {
		addTo(tx, cellX, 1)
		done, _ := strconv.Atoi(from)
		if done+1 == steps {
			return "", before()
		}
		return strconv.Itoa(done + 1), before()
	}}
}

func goOn() error { return nil }

func TestMigrationResumesAndRunsOnce(t *testing.T) {
	on(t, everyPath, func(w *world) {
		w.makeFormat1()
		calls := 0
		w.options.Migrations = []percolator.Migration{countTo(5, func() error {
			wantEqual(w, "the stamp during a step", w.stamp(), "2")
			calls++
			if calls == 3 {
				return errInjected
			}
			return nil
		})}
		_, err := w.options.Open(w.ctx, w.store)
		w.wantError(err, errInjected)
		for range 2 {
			p := w.open()
			p.want(cellX, "5")
			p.close()
		}
	})
}

func TestMigrationFollowsTheFormatThatDataBeganIn(t *testing.T) {
	on(t, []path{oneStep, shared}, func(w *world) {
		for want, prepare := range map[string]func(*world){"0": func(*world) {}, "3": (*world).makeFormat1} {
			from, to := newWorld(w.T, w.path), newWorld(w.T, w.path)
			prepare(from)
			p := from.open()
			p.set(cellX, "0")
			w.must(to.restore(backupOf(p)))
			companion := runCounter(0)
			companion.Migrations = []percolator.Migration{countTo(3, goOn)}
			to.open(percolator.Observer{Name: "main", Run: companion.Run, With: []percolator.Observer{companion}}).want(cellX, want)
		}
	})
}

func TestTwoProcessesMigrateAtOnce(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		w.makeFormat1()
		w.options.Migrations = []percolator.Migration{countTo(10, goOn)}
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() { w.open().want(cellX, "10") })
		}
		both.Wait()
	})
}

func TestOlderProcessHoldsOffTheMigration(t *testing.T) {
	on(t, sharedPaths, func(w *world) {
		w.makeFormat1()
		owner, renewals := uuid.New(), byte(1)
		renew := func() { renewals++; w.putRaw("l"+string(owner[:]), string([]byte{renewals % 128, 1, 1})) }
		renew()
		refused := make(chan error)
		go func() { _, err := w.options.Open(w.ctx, &faults{Store: w.store}); refused <- err }()
		for waiting := true; waiting; {
			select {
			case err := <-refused:
				w.wantError(err, percolator.ErrOlderProcess)
				waiting = false
			case <-time.After(20 * time.Millisecond):
				renew()
			}
		}
		wantEqual(w, "stamp", w.stamp(), "1")
		w.shortLease()
		w.open()
		wantEqual(w, "stamp once the lease has lapsed", w.stamp(), "2")
	})
}

func TestDropObserver(t *testing.T) {
	on(t, []path{oneStep, shared}, func(w *world) {
		const rows = 1100 // with an ack and a note each, more than one step drops
		w.options.Attempts = 1
		gone := percolator.Observer{Name: "gone", Watch: []percolator.Column{{Table: "t"}}, Run: func(_ *percolator.Tx, row string) error {
			if row == "0" {
				return errors.New("parked")
			}
			return nil
		}}
		p := w.open(gone)
		write := func(tx *percolator.Tx) {
			for i := range rows {
				addTo(tx, at(fmt.Sprint(i)), 1)
			}
		}
		p.update(write)
		w.wantError(p.Settle(w.ctx), percolator.ErrParked)
		p.update(write)
		wantEqual(w, "an observer in use is refused", p.DropObserver(w.ctx, "gone") != nil, true)
		p.close()
		p = w.open()
		w.must(p.DropObserver(w.ctx, "gone"))
		w.collectUntil(rows, p)
	})
}
