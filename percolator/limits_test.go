package percolator_test

import (
	"strconv"
	"strings"
	"testing"

	"example.com/percolator/percolator"
	"example.com/percolator/store"
)

func TestValuesAndMessagesLargerThanAChunk(t *testing.T) {
	on(t, everyPath, func(w *world) {
		huge := bigValue
		if long {
			huge = strings.Repeat(bigValue, 3*store.MaxRecord/len(bigValue))
		}
		p := w.open(percolator.Observer{Name: "keep", Receive: func(tx *percolator.Tx, row string, messages [][]byte, _ bool) error {
			tx.Set(at(row), messages[0])
			return nil
		}})
		p.update(func(tx *percolator.Tx) { tx.Send("keep", "x", []byte(huge)) })
		w.must(p.Settle(w.ctx))
		p.want(cellX, huge)
	})
}

func TestTransactionLargerThanOneCallToTheStore(t *testing.T) {
	on(t, everyPath, func(w *world) {
		rows := w.scaled(4500)
		w.options.Lease = 0
		p := w.open()
		p.update(fillRows(rows))
		p.view(func(s *percolator.Snapshot) {
			p.update(func(tx *percolator.Tx) { tx.Delete(at("7")) })
			wantEqual(w, "cells", cellsIn(s, "t"), rows)
		})
	})
}

func TestGetManyTakesFewRoundTripsHoweverMany(t *testing.T) {
	on(t, []path{shared}, func(w *world) {
		p := w.open()
		cells := make([]percolator.Cell, 70_000)
		for i := range cells {
			cells[i] = at(strconv.Itoa(i))
		}
		p.view(func(s *percolator.Snapshot) { s.GetMany(cells) })
		if calls := p.calls.Load(); calls > 1000 {
			w.Fatal(calls, "calls to the store")
		}
	})
}

func TestLongestNameWorks(t *testing.T) {
	on(t, everyPath, func(w *world) {
		p := w.open(copier("t", "u"))
		row := strings.Repeat("\x00", percolator.MaxName-1)
		p.set(at(row), "1")
		w.must(p.Settle(w.ctx))
		p.want(cellOf("u", row), "1")
	})
}

func TestPastALimitNothingCommits(t *testing.T) {
	on(t, []path{oneStep}, func(w *world) {
		p := w.open(sequence(nil))
		tooMuch := make([]byte, percolator.MaxValue+1)
		changes := []func(*percolator.Tx){
			func(tx *percolator.Tx) { tx.Set(at(strings.Repeat("r", percolator.MaxName)), nil) },
			func(tx *percolator.Tx) { tx.Set(cellY, tooMuch) },
			func(tx *percolator.Tx) { tx.Send("sequence", "", tooMuch) },
		}
		if long { // it takes a gigabyte
			changes = append(changes, func(tx *percolator.Tx) {
				for i := range percolator.MaxTransaction / percolator.MaxValue {
					tx.Set(at(strconv.Itoa(i)), tooMuch[1:])
				}
			})
		}
		for _, change := range changes {
			w.wantError(p.try(w.ctx, func(tx *percolator.Tx) { tx.Set(cellX, nil); change(tx) }), percolator.ErrTooLarge)
		}
		for _, table := range []string{"", "_ack.sequence", "a\x00b"} {
			err := p.try(w.ctx, func(tx *percolator.Tx) { tx.Set(cellX, nil); tx.Delete(cellOf(table, "")) })
			wantEqual(w, "the table is named", err != nil && strings.Contains(err.Error(), strconv.Quote(table)), true)
		}
		wantEqual(w, "cells", p.count("t"), 0)
	})
}
