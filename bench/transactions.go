package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const syncedWriters = 64

// ledger is accounts whose balances sum to zero. A value is a balance and random padding.
type ledger struct {
	keys      []string
	valueSize int
}

func newLedger(cells, valueSize int) ledger {
	l := ledger{valueSize: valueSize}
	for i := range cells {
		l.keys = append(l.keys, fmt.Sprintf("account%08d", i))
	}
	return l
}

func (l ledger) any() string { return l.keys[rand.N(len(l.keys))] }

func (l ledger) blank() []byte {
	value := make([]byte, 8, l.valueSize+8)
	for len(value) < l.valueSize {
		value = binary.BigEndian.AppendUint64(value, rand.Uint64())
	}
	return value
}

// prepare fills an engine and closes it, so that each side starts from disk.
func (l ledger) prepare(e engine) {
	defer e.close()
	for keys := range slices.Chunk(l.keys, 1000) {
		e.update(func(c cells) {
			for _, key := range keys {
				c.set(key, l.blank())
			}
		})
	}
}

func (l ledger) transfer(e engine) {
	from, to := l.any(), l.any()
	e.update(func(c cells) {
		add(c, from, -1)
		add(c, to, +1)
	})
}

func add(c cells, key string, amount int64) {
	value := c.get(key)
	binary.BigEndian.PutUint64(value, binary.BigEndian.Uint64(value)+uint64(amount))
	c.set(key, value)
}

func (l ledger) audit(e engine) {
	var total uint64
	e.view(func(c cells) {
		for _, key := range l.keys {
			total += binary.BigEndian.Uint64(c.get(key))
		}
	})
	expect(total == 0, "the transfers changed the total by %d", int64(total))
}

// throughput repeats an operation on so many goroutines for a fixed time, after warming up.
func (b *bench) throughput(goroutines int, operation func()) rate {
	var done atomic.Int64
	var stop atomic.Bool
	var all sync.WaitGroup
	for range goroutines {
		all.Go(func() {
			for !stop.Load() {
				operation()
				done.Add(1)
			}
		})
	}
	span := pick(b, 1200*time.Millisecond, 300*time.Millisecond)
	time.Sleep(span)
	began, cpu, before := time.Now(), cpuTime(), done.Load()
	time.Sleep(span)
	n, wall, cpu := done.Load()-before, time.Since(began), cpuTime()-cpu
	stop.Store(true)
	all.Wait()
	return rate{perSecond: float64(n) / wall.Seconds(), cpu: cpu / time.Duration(max(n, 1))}
}

func (b *bench) transactions() {
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	b.ledgerRows("100,000 cells", newLedger(100_000, 8))
	if !b.quick {
		b.ledgerRows("data 10× the cache", newLedger(10*cacheBytes>>10, 1<<10))
	}
}

func (b *bench) ledgerRows(name string, l ledger) {
	ours, theirs, bare := b.empty("percolator-cells"), b.empty("badger"), b.empty("pebble")
	l.prepare(openPercolator(ours, false, false))
	l.prepare(openBadger(theirs, false))
	l.prepare(openPebble(bare))
	// Each side is open only while it is measured, so that none compacts on another's time.
	side := func(open func() engine, goroutines int, operation func(engine)) func() rate {
		return func() rate {
			e := open()
			defer e.close()
			r := b.throughput(goroutines, func() { operation(e) })
			if p, ok := e.(percolatorEngine); ok {
				stats := must(p.db.Stats(context.Background()))
				r.conflicts = float64(stats.Conflicts) / float64(max(stats.Commits, 1))
			}
			return r
		}
	}
	percolator := func(synced, twoPhase bool) func() engine {
		return func() engine { return openPercolator(ours, synced, twoPhase) }
	}
	cpus := runtime.GOMAXPROCS(0)
	// These come first, while the two trees have the same history.
	value := l.blank()
	againstPebble := func(work string, target float64, operation func(engine)) {
		rates := b.rates(side(percolator(false, false), cpus, operation), side(func() engine { return openPebble(bare) }, cpus, operation))
		compareRates(work+", "+name, rates[0], "bare Pebble", rates[1], target)
	}
	againstPebble("Reads", 0.95, func(e engine) {
		e.view(func(c cells) { expect(len(c.get(l.any())) >= l.valueSize, "a short value") })
	})
	againstPebble("Writes", 0.7, func(e engine) { e.update(func(c cells) { c.set(l.any(), value) }) })

	for _, synced := range []bool{false, true} {
		work, writers := "Transfers, unsynced, "+name, cpus
		if synced {
			work, writers = fmt.Sprintf("Transfers, synced, %d writers, %s", syncedWriters, name), syncedWriters
		}
		rates := b.rates(
			side(percolator(synced, false), writers, l.transfer),
			side(func() engine { return openBadger(theirs, synced) }, writers, l.transfer),
			side(percolator(synced, true), writers, l.transfer),
		)
		compareRates(work, rates[0], "Badger", rates[1], 2)
		compareRates(work+", two-phase", rates[2], "Badger", rates[1], 0)
	}
	for _, e := range []engine{percolator(false, false)(), openBadger(theirs, false)} {
		l.audit(e)
		e.close()
	}
}
