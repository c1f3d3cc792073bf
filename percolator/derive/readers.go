package derive

import (
	"fmt"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const (
	// wakeRows is how many readers of one cell a transaction wakes, and wakeCells of how many cells.
	wakeRows  = 512
	wakeCells = 32
)

// readerIndex lists, under each cell that a rule has read, the rows that read it.
type readerIndex struct{ rule string }

// name is that of the index's table, and of the observer that goes on with a cell's many readers.
func (x readerIndex) name() string { return x.rule + ".readers" }

func (x readerIndex) update(tx *percolator.Tx, row string, old, now []percolator.Cell) {
	entry := func(read percolator.Cell) percolator.Cell {
		return percolator.Cell{Table: x.name(), Row: cellPrefix(read) + row}
	}
	difference(old, now, compareCells,
		func(read percolator.Cell) { tx.Delete(entry(read)) },
		func(read percolator.Cell) { tx.Set(entry(read), nil) })
}

func (x readerIndex) observers(uses []percolator.Column) (observers []percolator.Observer) {
	for _, column := range uses {
		observers = append(observers, percolator.Observer{
			Name: fmt.Sprintf("%s.uses.%s.%s", x.rule, column.Table, column.Name), Watch: []percolator.Column{column},
			RunOnDelete: true, Batch: wakeCells,
			Run: func(tx *percolator.Tx, row string) error {
				x.wake(tx, position{Cell: cellPrefix(column.At(row))})
				return nil
			},
		})
	}
	return append(observers, percolator.Observer{Name: x.name(), Receive: x.resume, Batch: wakeCells})
}

// position is how far the waking of one cell's readers has got.
type position struct{ Cell, From string }

func (x readerIndex) wake(tx *percolator.Tx, at position) {
	woken := 0
	for entry := range tx.Scan(percolator.RowPrefix(x.name(), at.Cell).From(at.Cell + at.From)) {
		row := entry.Row[len(at.Cell):]
		if woken == wakeRows {
			tx.Send(x.name(), at.Cell+row, wire.Marshal(&position{at.Cell, row}))
			return
		}
		tx.Notify(x.rule, row)
		woken++
	}
}

// resume reads one message, since all that are sent to a row are the same.
func (x readerIndex) resume(tx *percolator.Tx, _ string, messages [][]byte, _ bool) error {
	if len(messages) == 0 {
		return nil
	}
	var at position
	if err := wire.Unmarshal(messages[0], &at); err != nil {
		return err
	}
	x.wake(tx, at)
	return nil
}
