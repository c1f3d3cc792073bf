package percolator_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/percolator/percolator"
)

// The large job takes 40 s, in rows that are many times what a scan takes.
func TestSmallJobPassesAStoredBacklog(t *testing.T) {
	on(t, []path{oneStep, twoPhase, shared}, func(w *world) {
		const large, small, rows, hops = percolator.Tag(1), percolator.Tag(2), 6000, 3
		var smallRuns, largeRuns atomic.Int64
		w.options.BacklogBytes = 200 << 10
		a, b := w.pair(percolator.Observer{Name: "work", Batch: 4, Run: func(tx *percolator.Tx, row string) error {
			if tx.TagList()[0] == large {
				largeRuns.Add(1)
				time.Sleep(20 * time.Millisecond)
				return nil
			}
			smallRuns.Add(1)
			if len(row) < hops {
				tx.Notify("work", row+"+")
			}
			return nil
		}})
		a.updateIn(percolator.WithTags(w.ctx, large), func(tx *percolator.Tx) {
			for i := range rows {
				tx.Notify("work", fmt.Sprint(i))
			}
		})
		b.start()
		w.eventually("the large job runs", func() bool { return largeRuns.Load() > 0 })
		a.updateIn(percolator.WithTags(w.ctx, small), func(tx *percolator.Tx) { tx.Notify("work", "+") })
		w.eventually("the small job has run", func() bool { return smallRuns.Load() >= hops })
		wantEqual(w, "most of the large job is left", largeRuns.Load() < rows/2, true)
	})
}

func TestBatchKeepsJobsApart(t *testing.T) {
	on(t, []path{twoPhase}, func(w *world) {
		w.options.Workers = 1
		var p *process
		var second atomic.Bool
		write := func(job percolator.Tag, rows ...string) {
			p.updateIn(percolator.WithTags(w.ctx, job), func(tx *percolator.Tx) {
				for _, row := range rows {
					addTo(tx, at(row), 1)
				}
			})
		}
		p = w.open(percolator.Observer{Name: "first", Watch: []percolator.Column{{Table: "t"}}, Run: func(tx *percolator.Tx, row string) error {
			// Another job changes b after its note was taken, and the batch starts over.
			if !second.Swap(true) {
				write(2, "b")
				p.update(func(tx *percolator.Tx) { tx.Set(cellOf("other", ""), nil) })
				tx.Lock(cellOf("other", ""))
			}
			tx.Notify("mark", row)
			return nil
		}}, marker("mark", false))
		rows := []string{"a", "b", "c", "d", "e", "f"}
		write(1, rows...)
		w.must(p.Settle(w.ctx))
		for _, row := range rows {
			p.want(cellOf("mark", row), map[bool]string{true: "[1 2]", false: "[1]"}[row == "b"])
		}
	})
}

// The order's observer reads its customer, and the customer's scans for its orders. Neither locks.
func TestJoinNeedsNoLock(t *testing.T) {
	on(t, everyPath, func(w *world) {
		regions, customers := percolator.ColumnOf[int]("customers", ""), percolator.ColumnOf[string]("orders", "")
		joined := percolator.ColumnOf[int]("joined", "")
		a, b := w.pair(
			percolator.Observer{Name: "order", Watch: []percolator.Column{customers.Column}, Run: func(tx *percolator.Tx, order string) error {
				customer := customers.Get(tx, order)
				joined.Set(tx, customer+"/"+order, regions.Get(tx, customer))
				time.Sleep(time.Millisecond)
				return nil
			}},
			percolator.Observer{Name: "customer", Watch: []percolator.Column{regions.Column}, RunOnDelete: true, Run: func(tx *percolator.Tx, customer string) error {
				for row := range joined.Scan(tx, percolator.RowPrefix("joined", customer+"/")) {
					joined.Set(tx, row, regions.Get(tx, customer))
				}
				return nil
			}})
		a.start()
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := range w.scaled(30) {
					customer := fmt.Sprint(writer, ".", i)
					b.update(func(tx *percolator.Tx) { customers.Set(tx, customer, customer) })
					time.Sleep(500 * time.Microsecond)
					b.update(func(tx *percolator.Tx) { regions.Set(tx, customer, 7) })
				}
			})
		}
		writers.Wait()
		b.wait()
		wantEqual(w, "orders joined", b.count("joined"), 4*w.scaled(30))
		b.view(func(s *percolator.Snapshot) {
			for row, region := range joined.Scan(s, percolator.Table("joined")) {
				wantEqual(w, "the joined region of "+row, region, 7)
			}
		})
	})
}
