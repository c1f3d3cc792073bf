package derive

import (
	"bytes"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Set gives a cell as an output of the run. Only rules may write the column.
// Where several rows give the same cell, it has the value of the first, in order
// of rule name and then row.
func Set[T any](run *Run, column percolator.TypedColumn[T], row string, value T) {
	if run.sets == nil {
		run.sets = map[percolator.Cell][]byte{}
	}
	run.sets[column.At(row)] = wire.Marshal(&value)
}

// owner says whose value an output holds. A source is a rule and a row.
type owner struct {
	Source string
	Others int // how many more sources give the cell
}

// These tables are common to all rules, by output cell. The second holds the values of the other sources.
var (
	owners = percolator.ColumnOf[owner]("derive.owners", "")
	others = percolator.Column{Table: "derive.others"}
)

func updateOutputs(tx *percolator.Tx, source string, old []percolator.Cell, now map[percolator.Cell][]byte) {
	if tx.Remote() {
		var cells []percolator.Cell
		for _, cell := range old {
			cells = append(cells, owners.At(cellPrefix(cell)))
		}
		for cell := range now {
			cells = append(cells, cell, owners.At(cellPrefix(cell)))
		}
		tx.Prefetch(cells...)
	}
	for _, cell := range old {
		if _, kept := now[cell]; !kept {
			withdraw(tx, source, cell)
		}
	}
	for cell, value := range now {
		give(tx, source, cell, value)
	}
}

func give(tx *percolator.Tx, source string, cell percolator.Cell, value []byte) {
	id := cellPrefix(cell)
	o, owned := owners.Find(tx, id)
	switch {
	case !owned:
		owners.Set(tx, id, owner{Source: source})
	case source < o.Source:
		tx.Set(others.At(id+o.Source), tx.Get(cell))
		owners.Set(tx, id, owner{source, o.Others + 1})
	case source > o.Source:
		cell = others.At(id + source)
		if tx.Get(cell) == nil {
			owners.Set(tx, id, owner{o.Source, o.Others + 1})
		}
	}
	if present := tx.Get(cell); present == nil || !bytes.Equal(present, value) {
		tx.Set(cell, value)
	}
}

func withdraw(tx *percolator.Tx, source string, cell percolator.Cell) {
	id := cellPrefix(cell)
	switch o := owners.Get(tx, id); {
	case o.Others == 0:
		owners.Delete(tx, id)
		tx.Delete(cell)
	case source != o.Source:
		tx.Delete(others.At(id + source))
		owners.Set(tx, id, owner{o.Source, o.Others - 1})
	default:
		for next, value := range tx.Scan(percolator.RowPrefix(others.Table, id).From(id + source)) {
			tx.Set(cell, value)
			tx.Delete(next)
			owners.Set(tx, id, owner{next.Row[len(id):], o.Others - 1})
			break
		}
	}
}
