// Package derive keeps tables that are a function of other tables.
//
// A [Rule] is a plain function from one row to its outputs. The package records
// which cells the function read, runs it again when any of them changes, and takes
// back the outputs that it no longer gives. So joins, secondary indexes and totals
// need no code for updates or deletions, and one rule's outputs can feed another.
//
// A run stores, in one transaction, its outputs, a record of them, and an entry
// in an index of readers for each cell that it read. When such a cell changes, an
// observer wakes its readers. A run that has yet to commit is not in the index,
// but then the engine's read check makes it start over.
package derive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"example.com/percolator/percolator"
)

// Rule derives outputs from each row of a column. Give its [Rule.Observer] to [percolator.Open].
type Rule[T any] struct {
	// Name names the rule's observers, and begins the names of its tables.
	Name string
	// From is the column whose rows the rule runs on.
	From percolator.TypedColumn[T]
	// Uses lists the columns that Func reads, in any row.
	Uses []percolator.Column
	// Func gives a row's outputs, by [Set] and the aggregates' Add. It reads through
	// run, and must depend on nothing else. A row that is deleted has no outputs.
	Func func(run *Run, row string, value T) error
	// Version is raised when Func changes, to run it again on every row.
	Version int
	// MaxDepth is how many derived cells in a row may each change the next. Past
	// it, the row fails with [ErrCycle]. Default 1000.
	MaxDepth int
}

// ErrCycle means that rules keep changing one another's inputs.
var ErrCycle = errors.New("a cycle does not settle")

// Observer returns the observer that runs the rule, with its companions.
func (r Rule[T]) Observer() percolator.Observer {
	records := percolator.ColumnOf[record](r.Name+".runs", "")
	index := readerIndex{r.Name}
	return percolator.Observer{
		Name: r.Name, Watch: []percolator.Column{r.From.Column}, Version: r.Version,
		Reads: []percolator.Column{records.Column}, With: index.observers(r.Uses),
		Run: func(tx *percolator.Tx, row string) error {
			if limit := cmp.Or(r.MaxDepth, 1000); tx.Depth() > limit {
				return fmt.Errorf("%w: this row is still changing after %d steps; for a chain that long, raise MaxDepth", ErrCycle, limit)
			}
			old := records.Get(tx, row)
			tx.Prefetch(old.reads...)
			run := &Run{tx: tx, rule: r.Name, uses: r.Uses}
			if value, ok := r.From.Find(tx, row); ok {
				if err := r.Func(run, row, value); err != nil {
					return err
				}
			}
			now := run.record()
			index.update(tx, row, old.reads, now.reads)
			updateOutputs(tx, r.Name+"\x00"+row, old.sets, run.sets)
			difference(old.adds, now.adds, compareAdditions,
				func(a addition) { reducer(a.aggregate).Retract(tx, a.key, a.value) },
				func(a addition) { reducer(a.aggregate).Add(tx, a.key, a.value) })
			records.Replace(tx, row, old, now)
			return nil
		},
	}
}

// Run is one call of a rule's function. It is a [percolator.Reader] that notes what is read.
type Run struct {
	tx   *percolator.Tx
	rule string
	uses []percolator.Column

	reads []percolator.Cell
	sets  map[percolator.Cell][]byte
	adds  []addition
}

var _ percolator.Reader = (*Run)(nil)

// Get returns a cell of one of the rule's Uses, or nil if it is absent.
func (r *Run) Get(cell percolator.Cell) []byte {
	if !slices.Contains(r.uses, percolator.Column{Table: cell.Table, Name: cell.Column}) {
		r.Fail(fmt.Errorf("rule %q read %v, whose column is not in its Uses", r.rule, cell))
	}
	r.reads = append(r.reads, cell)
	// Another row's write in this transaction may be undone before it commits, and would then wake no one.
	return r.tx.GetCommitted(cell)
}

// Scan fails the run, since nothing would wake it for a row that joins the range.
func (r *Run) Scan(percolator.Range) iter.Seq2[percolator.Cell, []byte] {
	r.Fail(fmt.Errorf("rule %q cannot scan; have a rule on the scanned rows add them to an aggregate", r.rule))
	return func(func(percolator.Cell, []byte) bool) {}
}

// Prefetch is [percolator.Snapshot.Prefetch].
func (r *Run) Prefetch(cells ...percolator.Cell) { r.tx.Prefetch(cells...) }

// PrefetchRows is [percolator.Snapshot.PrefetchRows].
func (r *Run) PrefetchRows(rows []string, columns ...percolator.Column) {
	r.tx.PrefetchRows(rows, columns...)
}

// Context is [percolator.Snapshot.Context].
func (r *Run) Context() context.Context { return r.tx.Context() }

// Fail is [percolator.Snapshot.Fail].
func (r *Run) Fail(err error) { r.tx.Fail(err) }

// Err is [percolator.Snapshot.Err].
func (r *Run) Err() error { return r.tx.Err() }
