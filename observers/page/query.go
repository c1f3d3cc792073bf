package page

import (
	"iter"

	"example.com/percolator/observers/api"
	"example.com/percolator/percolator"
)

// Scan yields the selected pages' values in a column whose rows are keys, in order.
func Scan[T any](r percolator.Reader, in Selection, column percolator.TypedColumn[T]) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, within := range in.Ranges(r, column.Table) {
			for key, v := range column.Scan(r, within) {
				if in.Contains(key) && !yield(key, v) {
					return
				}
			}
		}
	}
}

// Emitter passes results on until it meets an error, which it leaves in the
// snapshot. So nothing made from a failed read is ever emitted.
func Emitter[T any](r percolator.Reader, emit func(T) error) func(T) bool {
	return func(v T) bool {
		if r.Err() == nil {
			r.Fail(emit(v))
		}
		return r.Err() == nil
	}
}

// PrefetchRows is how many rows a long read should ask a shared store for at once.
const PrefetchRows = 256

// Rows returns the first rows of a range whose rows have one cell each.
func Rows(r percolator.Reader, within percolator.Range, limit int) (rows []string) {
	for cell := range r.Scan(within) {
		rows = append(rows, cell.Row)
		if len(rows) == limit {
			break
		}
	}
	return rows
}

// NoText returns the error for a page whose text is asked for, and that has none.
func NoText(key, why string) error {
	return api.Errorf(api.CodeNotFound, "'percolator show URL' describes the page; one that scripts draw needs 'ingest --render'", "%s has no text: %s", key, why)
}
