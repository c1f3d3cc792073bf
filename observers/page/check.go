package page

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Difference is a derived value that is not what it should be.
type Difference struct {
	URL      string `json:"url"` // or the name of another row, such as a site
	Field    string `json:"field"`
	Stored   string `json:"stored"`
	Expected string `json:"expected"`
}

// How a [Difference] describes a cell that it does not spell out.
const (
	Absent  = "absent"
	Present = "present"
)

// Check is one run of `verify`, on one snapshot. Each layer of the index is
// checked against the one below it, so a wrong cell is named itself, and what is
// right in every layer is what a fresh crawl would give.
type Check struct {
	*percolator.Snapshot
	Index    Index
	send     func(Difference) bool
	expected map[percolator.Cell][]byte
}

// NewCheck begins a check that reports to emit.
func NewCheck(ix Index, s *percolator.Snapshot, emit func(Difference) error) *Check {
	return &Check{Snapshot: s, Index: ix, send: Emitter(s, emit), expected: map[percolator.Cell][]byte{}}
}

// Pages yields every node that has a state, assets and sitemaps included.
func (c *Check) Pages() iter.Seq[*Page] {
	return func(yield func(*Page) bool) {
		for p := range All(c, percolator.Table(Table)) {
			if !yield(p) {
				return
			}
		}
	}
}

// Links yields every link between two pages.
func (c *Check) Links() iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for from, edge := range Graph.All(c.Snapshot) {
			if to, isLink := LinkTarget(edge.Node); isLink && !yield(NewLink(c, from, to, edge.Label)) {
				return
			}
		}
	}
}

// Differ reports a difference.
func (c *Check) Differ(row, field, stored, expected string) {
	c.send(Difference{row, field, stored, expected})
}

// ExpectBytes says what a cell of a table that is compared whole should hold. Nil expects no cell.
func (c *Check) ExpectBytes(cell percolator.Cell, value []byte) {
	if value != nil {
		c.expected[cell] = value
	}
}

// ExpectMark expects an empty cell, if is.
func (c *Check) ExpectMark(cell percolator.Cell, is bool) {
	if is {
		c.ExpectBytes(cell, []byte{})
	}
}

// Expect is like [Check.ExpectBytes] for a typed column. The zero T expects no cell.
func Expect[T any](c *Check, column percolator.TypedColumn[T], row string, want T) {
	c.ExpectBytes(column.At(row), column.Encode(want))
}

// Allow accepts whatever a column holds, for cells that are not derived.
func (c *Check) Allow(column percolator.Column) {
	for cell, value := range c.Scan(percolator.Table(column.Table)) {
		if cell.Column == column.Name {
			c.ExpectBytes(cell, value)
		}
	}
}

// CompareTables compares whole tables with all that has been expected since it was last called.
func (c *Check) CompareTables(tables ...string) {
	for _, table := range tables {
		for cell, got := range c.Scan(percolator.Table(table)) {
			c.CompareBytes(cell, got, c.expected[cell])
			delete(c.expected, cell)
		}
	}
	byName := func(x, y percolator.Cell) int { return strings.Compare(x.String(), y.String()) }
	for _, cell := range slices.SortedFunc(maps.Keys(c.expected), byName) {
		c.CompareBytes(cell, nil, c.expected[cell])
	}
	clear(c.expected)
}

// CompareBytes reports a cell whose value is not the one wanted.
func (c *Check) CompareBytes(cell percolator.Cell, got, want []byte) {
	if sameValue(got, want) {
		return
	}
	row, field := cell.Row, strings.TrimSpace(cell.Table+" "+cell.Column)
	if i := strings.Index(cell.Column, KeyPrefix); i >= 0 {
		row, field = cell.Column[i:], cell.Table
	} else if !utf8.ValidString(row) {
		row = fmt.Sprintf("%x", row)
	}
	c.Differ(row, field, describeBytes(got), describeBytes(want))
}

// Compare checks one cell at once, and names each field that differs.
func Compare[T any](c *Check, field string, column percolator.TypedColumn[T], row string, want T) {
	CompareValues[T](c, row, field, c.Get(column.At(row)), column.Encode(want))
}

// CompareValues names each field in which two encodings of a T differ.
func CompareValues[T any](c *Check, row, field string, got, want []byte) {
	var stored, expected T
	switch {
	case sameValue(got, want):
	case len(got) == 0 || wire.Unmarshal(got, &stored) != nil:
		c.Differ(row, field, describeBytes(got), describeBytes(want))
	case want == nil:
		c.Differ(row, field, Present, Absent)
	default:
		c.Fail(wire.Unmarshal(want, &expected))
		c.compareFields(row, field, reflect.ValueOf(stored), reflect.ValueOf(expected))
	}
}

func (c *Check) compareFields(row, field string, got, want reflect.Value) {
	if got.Kind() == reflect.Struct {
		for i := range got.NumField() {
			c.compareFields(row, field+"."+strings.ToLower(got.Type().Field(i).Name), got.Field(i), want.Field(i))
		}
		return
	}
	format := "%v"
	if got.Kind() == reflect.Array {
		format = "%x"
	}
	if stored, expected := fmt.Sprintf(format, got), fmt.Sprintf(format, want); stored != expected {
		c.Differ(row, field, stored, expected)
	}
}

// sameValue lets a stored value lack fields at its end that have been added since, and are zero.
func sameValue(stored, want []byte) bool {
	rest, ok := bytes.CutPrefix(want, stored)
	return ok && wire.IsZero(rest) && (stored == nil) == (want == nil)
}

func describeBytes(value []byte) string {
	switch {
	case value == nil:
		return Absent
	case len(value) == 0:
		return Present
	}
	return fmt.Sprintf("%x", value)
}
