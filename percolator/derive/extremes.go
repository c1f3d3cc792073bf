package derive

import (
	"cmp"
	"encoding/binary"
	"math"
	"reflect"
	"strings"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/reduce"
	"example.com/percolator/percolator/wire"
)

// Min keeps the least value under each key, and finds the next when that is
// taken back. Give its [Min.Observer] to [percolator.Open].
type Min[T cmp.Ordered] struct{ Name string }

// Add puts a value under key, as an output of the run.
func (m Min[T]) Add(run *Run, key string, value T) { run.add(m.Name, key, wire.Append(nil, &value)) }

// Column holds the least value of each key that has any. Rules may use it.
func (m Min[T]) Column() percolator.TypedColumn[T] { return percolator.ColumnOf[T](m.Name, "") }

// Observer returns the observer that keeps the values in order.
func (m Min[T]) Observer() percolator.Observer { return newRanking(m.Column(), 0).observer() }

// Max is like [Min], for the greatest value.
type Max[T cmp.Ordered] struct{ Name string }

// Add puts a value under key, as an output of the run.
func (m Max[T]) Add(run *Run, key string, value T) { run.add(m.Name, key, wire.Append(nil, &value)) }

// Column holds the greatest value of each key that has any. Rules may use it.
func (m Max[T]) Column() percolator.TypedColumn[T] { return percolator.ColumnOf[T](m.Name, "") }

// Observer returns the observer that keeps the values in order.
func (m Max[T]) Observer() percolator.Observer { return newRanking(m.Column(), 0xff).observer() }

// ranking keeps a row for each distinct value of a key, with the best first.
type ranking[T cmp.Ordered] struct {
	best   percolator.TypedColumn[T]
	values percolator.TypedColumn[copies[T]]
	flip   byte // is XORed into a value's bytes, to reverse the order
}

type copies[T any] struct {
	Count int
	Value T
}

func newRanking[T cmp.Ordered](best percolator.TypedColumn[T], flip byte) ranking[T] {
	return ranking[T]{best, percolator.ColumnOf[copies[T]](best.Table+".values", ""), flip}
}

func (r ranking[T]) observer() percolator.Observer { return folding(r.best.Table, r.fold) }

func (r ranking[T]) row(key string, value T) string {
	rank := sortable(reflect.ValueOf(value))
	for i := range rank {
		rank[i] ^= r.flip
	}
	return prefix(key) + string(rank)
}

// sortable returns bytes that sort as the value does, and begin no other value's.
func sortable(v reflect.Value) []byte {
	const top = 1 << 63
	var bits uint64
	switch {
	case v.CanInt():
		bits = uint64(v.Int()) ^ top
	case v.CanUint():
		bits = v.Uint()
	case v.CanFloat() && math.Signbit(v.Float()):
		bits = ^math.Float64bits(v.Float())
	case v.CanFloat():
		bits = math.Float64bits(v.Float()) | top
	default:
		return []byte(strings.ReplaceAll(v.String(), "\x00", "\x00\xff") + "\x00\x01")
	}
	return binary.BigEndian.AppendUint64(nil, bits)
}

func (r ranking[T]) fold(tx *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
	changes := map[string]copies[T]{}
	var rows []string
	for _, v := range chunk.Values {
		value := r.best.Decode(tx, chunk.Key, v.Data)
		row := r.row(chunk.Key, value)
		changes[row], rows = copies[T]{changes[row].Count + sign(v), value}, append(rows, row)
	}
	// The best of the old best and the changed rows stands, unless it is gone.
	best, bestRow := copies[T]{}, ""
	if chunk.State != nil {
		best = copies[T]{1, r.best.Decode(tx, chunk.Key, chunk.State)}
		bestRow = r.row(chunk.Key, best.Value)
	}
	tx.PrefetchRows(rows, r.values.Column)
	for row, c := range changes {
		c.Count += r.values.Get(tx, row).Count
		if c.Count == 0 {
			r.values.Delete(tx, row)
		} else {
			r.values.Set(tx, row, c)
		}
		if row == bestRow || c.Count > 0 && (bestRow == "" || row < bestRow) {
			best, bestRow = c, row
		}
	}
	if best.Count > 0 {
		return wire.Marshal(&best.Value), nil
	}
	for _, next := range r.values.Scan(tx, percolator.RowPrefix(r.values.Table, prefix(chunk.Key)).From(bestRow)) {
		return wire.Marshal(&next.Value), nil
	}
	return nil, nil
}
