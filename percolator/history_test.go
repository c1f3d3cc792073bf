package percolator_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/store"
)

// The workload is lists, to which each transaction appends its own number, so
// that the final lists give the order of all writes. Beside each list is a cell
// that exists only while its length is odd, which keeps the collector busy with deletions.

func listOf(i int) percolator.Cell { return percolator.Cell{Table: "lists", Row: strconv.Itoa(i)} }

func oddOf(i int) percolator.Cell {
	return percolator.Cell{Table: "lists", Row: strconv.Itoa(i), Column: "odd"}
}

func readLists(s *percolator.Snapshot, scan bool) (values [lists][]byte, odd [lists]bool) {
	if scan {
		for c, value := range s.Scan(percolator.Table("lists")) {
			if i, _ := strconv.Atoi(c.Row); c == oddOf(i) {
				odd[i] = true
			} else {
				values[i] = value
			}
		}
		return values, odd
	}
	var cells []percolator.Cell
	for i := range lists {
		cells = append(cells, listOf(i), oddOf(i))
	}
	found := s.GetMany(cells)
	for i := range lists {
		values[i], odd[i] = found[2*i], found[2*i+1] != nil
	}
	return values, odd
}

// recorder is the workload, the faults that it meets, and its history.
type recorder struct {
	*world
	clock, runs atomic.Int64

	mu      sync.Mutex
	random  *rand.Rand
	history history
}

func (r *recorder) intN(n int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.random.IntN(n)
}

// witness records each of its runs in a cell of its own, so that only the engine keeps runs apart.
func (r *recorder) witness() percolator.Observer {
	return percolator.Observer{Name: "witness", Watch: []percolator.Column{{Table: "lists"}}, Run: func(tx *percolator.Tx, row string) error {
		length := len(tx.Get(cellOf("lists", row))) / idBytes
		tx.Set(cellOf("runs", fmt.Sprint(r.runs.Add(1))), fmt.Append(nil, row, " ", length))
		return nil
	}}
}

// climber reads every list's height, and sets its own to one above the highest. Its runs on
// two lists write no cell in common, so only the read check keeps them from the same height.
func (r *recorder) climber() percolator.Observer {
	return percolator.Observer{Name: "climber", Watch: []percolator.Column{{Table: "lists"}}, Batch: 1, Run: func(tx *percolator.Tx, row string) error {
		var heights []percolator.Cell
		for i := range lists {
			heights = append(heights, cellOf("heights", strconv.Itoa(i)))
		}
		tx.Prefetch(heights...)
		highest := 0
		for _, cell := range heights {
			highest = max(highest, numberIn(tx.Snapshot, cell))
		}
		runtime.Gosched()
		tx.Set(cellOf("heights", row), fmt.Append(nil, highest+1))
		tx.Set(cellOf("climbs", fmt.Sprint(r.runs.Add(1))), fmt.Append(nil, highest+1))
		return nil
	}}
}

// transact makes one transaction, which only reads if it has no lists to append to.
func (r *recorder) transact(p *process) {
	t := &transaction{began: r.clock.Add(1)}
	r.mu.Lock()
	id := uint32(len(r.history.transactions))
	r.history.transactions = append(r.history.transactions, t)
	t.appends = r.random.Perm(lists)[:r.random.IntN(3)]
	r.mu.Unlock()
	ctx := r.ctx
	if r.intN(60) == 0 {
		ctx = abandonedAfter(r.intN(12), r.intN(2) == 0).in(ctx)
	}
	t.err = p.try(ctx, func(tx *percolator.Tx) {
		if r.intN(40) == 0 {
			time.Sleep(time.Duration(r.intN(50)) * time.Millisecond)
		}
		values, odd := readLists(tx.Snapshot, r.intN(2) == 0)
		t.saw(tx.Timestamp(), values, odd)
		for _, i := range t.appends {
			if tx.Set(listOf(i), binary.BigEndian.AppendUint32(values[i], id)); odd[i] {
				tx.Delete(oddOf(i))
			} else {
				tx.Set(oddOf(i), nil)
			}
		}
	})
	t.ended = r.clock.Add(1)
}

// disturb returns an Apply that now and then loses writes or their replies, delays them, or stalls p.
func (r *recorder) disturb(p *process, mayStop bool) applier {
	stopEvery := 12
	if long { // little else happens during a stop
		stopEvery = 60
	}
	return func(ctx context.Context, to store.Store, writes []store.Write) ([]store.Outcome, error) {
		stops := mayStop && prewrite(writes) && r.intN(stopEvery) == 0
		if len(writes) == 0 || !stops && r.intN(25) > 0 {
			return to.Apply(ctx, writes)
		}
		// The writes fall into two parts at random, or with the primary alone in the later.
		early, primaryAlone := map[string]bool{}, r.intN(2) == 0 && prewrite(writes)
		for _, write := range writes {
			early[write.Key] = primaryAlone && !isPrimary(write) || !primaryAlone && r.intN(2) == 0
		}
		isEarly := func(write store.Write) bool { return early[write.Key] }
		pause := time.Duration(r.intN(60)) * time.Millisecond
		if stops {
			return inParts(isEarly, func() { p.whileStopped(func() { time.Sleep(2 * r.options.Lease) }) })(ctx, to, writes)
		}
		switch r.intN(4) {
		case 0: // some are lost
			_, _ = to.Apply(ctx, slices.DeleteFunc(slices.Clone(writes), isEarly))
		case 1: // some land long after the call has failed
			p.late.Go(func() { _, _ = inParts(isEarly, func() { time.Sleep(pause) })(r.ctx, to, writes) })
		case 2: // the reply is lost
			_, _ = to.Apply(ctx, writes)
		default: // it stalls halfway
			return inParts(isEarly, func() { time.Sleep(pause) })(ctx, to, writes)
		}
		return unknown(writes)
	}
}

// session opens the store and has clients work for a while, or until a failed commit halts the DB.
func (r *recorder) session(length time.Duration) {
	a, b := r.pair(r.witness(), r.climber())
	a.onApply.Store(new(r.disturb(a, r.shared)))
	b.onApply.Store(new(r.disturb(b, false)))
	a.onCommit.Store(new(func(commit func() error) error {
		switch r.intN(1000) {
		case 0:
			return errInjected
		case 1:
			return errors.Join(commit(), errInjected)
		}
		return commit()
	}))
	ctx, stop := context.WithTimeout(r.ctx, length)
	defer stop()
	var clients sync.WaitGroup
	for _, p := range []*process{a, b} {
		clients.Go(func() { _ = p.Run(ctx); stop() })
		for range 2 {
			clients.Go(func() {
				for ctx.Err() == nil {
					r.transact(p)
				}
			})
		}
	}
	clients.Wait()
	a.close()
	b.close()
}

// finish lets the observer catch up, and reads the final state.
func (r *recorder) finish() {
	r.options.Lease = 2 * time.Second
	p := r.open(r.witness(), r.climber()).start()
	p.wait()
	p.view(func(s *percolator.Snapshot) {
		r.history.final, _ = readLists(s, true)
		r.history.runs, r.history.climbs = nil, nil
		for _, value := range s.Scan(percolator.Table("climbs")) {
			height, err := strconv.Atoi(string(value))
			s.Fail(err)
			r.history.climbs = append(r.history.climbs, height)
		}
		for _, value := range s.Scan(percolator.Table("runs")) {
			var seen run
			_, err := fmt.Sscan(string(value), &seen.list, &seen.length)
			s.Fail(err)
			r.history.runs = append(r.history.runs, seen)
		}
	})
}

func TestHistory(t *testing.T) {
	on(t, everyPath, func(w *world) {
		length, enough := time.Second, w.scaled(100)
		if long {
			length = 90 * time.Second
		}
		w.shortLease()
		w.options.Lease /= 2
		r := &recorder{world: w, random: rand.New(rand.NewPCG(3, 3))}
		for i, began := 0, time.Now(); i < 2 || time.Since(began) < length || r.history.count(nil) < enough; i++ {
			// A slow collector leaves rollback marks to do the fencing; a prompt one races everything.
			w.options.CollectEvery = []time.Duration{4 * w.options.Lease, w.options.Lease / 15}[i%2]
			r.session(5 * w.options.Lease)
			w.must(w.ctx.Err())
		}
		r.finish()
		h := r.history
		w.Logf("transactions: %d succeeded, %d conflicted, %d expired, %d unknown; %d observer runs",
			h.count(nil), h.count(percolator.ErrConflict), h.count(percolator.ErrExpired), h.count(percolator.ErrUnknownOutcome), len(h.runs))
		w.must(h.check())
	})
}
