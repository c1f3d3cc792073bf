package derive

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// record is what a row's last run read and gave, each in order.
type record struct {
	reads, sets []percolator.Cell
	adds        []addition
}

// addition is a value given to an aggregate.
type addition struct {
	aggregate, key string
	value          []byte
}

func (r *record) Wire(c *wire.Codec) {
	wire.Slice(c, &r.reads, wireCell)
	wire.Slice(c, &r.sets, wireCell)
	wire.Slice(c, &r.adds, func(c *wire.Codec, a *addition) {
		wire.String(c, &a.aggregate)
		wire.String(c, &a.key)
		wire.String(c, &a.value)
	})
}

func wireCell(c *wire.Codec, cell *percolator.Cell) {
	wire.String(c, &cell.Table)
	wire.String(c, &cell.Row)
	wire.String(c, &cell.Column)
}

func (r *Run) record() record {
	slices.SortFunc(r.reads, compareCells)
	slices.SortFunc(r.adds, compareAdditions)
	return record{slices.Compact(r.reads), slices.SortedFunc(maps.Keys(r.sets), compareCells), r.adds}
}

func compareCells(a, b percolator.Cell) int {
	return cmp.Or(strings.Compare(a.Table, b.Table), strings.Compare(a.Row, b.Row), strings.Compare(a.Column, b.Column))
}

func compareAdditions(a, b addition) int {
	return cmp.Or(strings.Compare(a.aggregate, b.aggregate), strings.Compare(a.key, b.key), bytes.Compare(a.value, b.value))
}

// difference reports the items by which two sorted lists differ.
func difference[T any](old, now []T, compare func(a, b T) int, removed, added func(T)) {
	for len(old) > 0 || len(now) > 0 {
		switch {
		case len(now) == 0 || len(old) > 0 && compare(old[0], now[0]) < 0:
			removed(old[0])
			old = old[1:]
		case len(old) == 0 || compare(old[0], now[0]) > 0:
			added(now[0])
			now = now[1:]
		default:
			old, now = old[1:], now[1:]
		}
	}
}

// prefix joins names, each after its length, so that no other names give a string that begins with it.
func prefix(names ...string) string {
	joined := make([]byte, 0, 64)
	for _, name := range names {
		joined = append(binary.AppendUvarint(joined, uint64(len(name))), name...)
	}
	return string(joined)
}

func cellPrefix(cell percolator.Cell) string { return prefix(cell.Table, cell.Column, cell.Row) }
