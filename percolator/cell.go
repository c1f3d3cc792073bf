package percolator

import (
	"fmt"
	"hash/maphash"
	"strings"
)

// Limits, in bytes. Past one, a transaction fails with [ErrTooLarge].
const (
	MaxName        = 32 << 10  // a cell's table, row and column together
	MaxValue       = 256 << 20 // a value or a message
	MaxTransaction = 1 << 30   // all that one transaction writes
)

// Cell names one value. Row and Column are any bytes. Table holds no zero byte,
// and tables that begin with an underscore are the engine's own.
type Cell struct{ Table, Row, Column string }

func (c Cell) String() string { return fmt.Sprintf("%s[%q][%q]", c.Table, c.Row, c.Column) }

// Column names the same cell in every row of a table.
type Column struct{ Table, Name string }

// At returns the column's cell in a row.
func (c Column) At(row string) Cell { return Cell{c.Table, row, c.Name} }

// Range is a run of cells within one table, in order of row and then column.
type Range struct{ table, lo, hi string }

// allCells covers every table.
var allCells = Range{lo: cellPrefix, hi: successor(cellPrefix)}

// Table is the range of all cells in a table.
func Table(table string) Range { return RowPrefix(table, "") }

// RowPrefix is the range of the rows that begin with prefix.
func RowPrefix(table, prefix string) Range {
	lo := rowKey(table, prefix)
	return Range{table, lo, successor(lo)}
}

// Row is the range of one row.
func Row(table, row string) Range {
	lo := Cell{Table: table, Row: row}.key()
	return Range{table, lo, successor(lo)}
}

// From narrows r to row and the rows after it.
func (r Range) From(row string) Range {
	r.lo = max(r.lo, rowKey(r.table, row))
	return r
}

// After narrows r to the rows after row.
func (r Range) After(row string) Range {
	r.lo = max(r.lo, Row(r.table, row).hi)
	return r
}

// Before narrows r to the rows before row.
func (r Range) Before(row string) Range {
	r.hi = min(r.hi, rowKey(r.table, row))
	return r
}

// A cell's key keeps the order of its names: "c", table, 00, the row with each
// 00 written as 00 FF, 00 01, column.
const (
	cellPrefix  = "c"
	escapedZero = "\x00\xff"
	endOfRow    = "\x00\x01"
)

func rowKey(table, row string) string {
	return cellPrefix + table + "\x00" + strings.ReplaceAll(row, "\x00", escapedZero)
}

func (c Cell) key() string {
	return cellPrefix + c.Table + "\x00" + strings.ReplaceAll(c.Row, "\x00", escapedZero) + endOfRow + c.Column
}

// cellKey is a cell's key in scratch space, with the hash by which it is found in memory.
type cellKey struct {
	bytes []byte
	hash  uint64
}

// keySeed is random, so that no input can be made to collide.
var keySeed = maphash.MakeSeed()

// keyOf returns a key that lasts until the snapshot makes another.
func (s *Snapshot) keyOf(c Cell) cellKey {
	key := append(append(append(s.key[:0], cellPrefix...), c.Table...), 0)
	key = appendEscaped(key, c.Row)
	s.key = append(append(key, endOfRow...), c.Column...)
	return cellKey{s.key, maphash.Bytes(keySeed, s.key)}
}

func appendEscaped(key []byte, row string) []byte {
	for {
		before, after, found := strings.Cut(row, "\x00")
		key = append(key, before...)
		if !found {
			return key
		}
		key, row = append(key, escapedZero...), after
	}
}

func cellOf(key string) Cell {
	table, rest, _ := strings.Cut(key[len(cellPrefix):], "\x00")
	row, column, _ := strings.Cut(rest, endOfRow)
	return Cell{table, strings.ReplaceAll(row, escapedZero, "\x00"), column}
}

// successor returns the least key above all that begin with prefix.
func successor(prefix string) string {
	end := len(prefix) - 1
	for prefix[end] == 0xff {
		end--
	}
	return prefix[:end] + string([]byte{prefix[end] + 1})
}
