package percolator_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/percolator/percolator"
)

// model is what the tables should hold.
type model map[percolator.Cell]string

// oddNames draws names from the bytes that a key's encoding treats specially.
type oddNames struct{ *rand.Rand }

func (r oddNames) name() (name string) {
	for range r.IntN(3) {
		name += []string{"\x00", "\x01", "\xff", "a"}[r.IntN(4)]
	}
	return name
}

func (r oddNames) cell() percolator.Cell {
	return percolator.Cell{Table: []string{"t", "t\x01", "t\xff"}[r.IntN(3)], Row: r.name(), Column: []string{"", "\x00\x01", "\xff"}[r.IntN(3)]}
}

func (r oddNames) value() string {
	if r.IntN(20) == 0 {
		return strings.Repeat(r.name(), 20_000)
	}
	return r.name()
}

// span returns a range of a table, and the same as a test of rows.
func (r oddNames) span(table string) (percolator.Range, func(row string) bool) {
	a, b := r.name(), r.name()
	switch all := percolator.Table(table); r.IntN(5) {
	case 0:
		return percolator.Row(table, a), func(row string) bool { return row == a }
	case 1:
		return percolator.RowPrefix(table, a), func(row string) bool { return strings.HasPrefix(row, a) }
	case 2:
		return all.From(a).Before(b), func(row string) bool { return a <= row && row < b }
	case 3:
		return all.After(a), func(row string) bool { return row > a }
	default:
		return all, func(string) bool { return true }
	}
}

// check compares some random reads with the model.
func (m model) check(w *world, r oddNames, s *percolator.Snapshot) {
	cells := []percolator.Cell{r.cell(), r.cell(), r.cell()}
	for i, got := range append(s.GetMany(cells[:2]), s.Get(cells[2])) {
		if want, present := m[cells[i]]; string(got) != want || present != (got != nil) {
			w.Fatalf("%v is %.20q (present: %t), want %.20q (%t)", cells[i], got, got != nil, want, present)
		}
		clear(got) // it is a copy
	}
	table := r.cell().Table
	span, within := r.span(table)
	var got, want []string
	for c, value := range s.Scan(span) {
		got = append(got, fmt.Sprint(c, string(value)))
		clear(value)
	}
	for _, c := range slices.SortedFunc(maps.Keys(m), func(a, b percolator.Cell) int {
		return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(a.Column, b.Column))
	}) {
		if c.Table == table && within(c.Row) {
			want = append(want, fmt.Sprint(c, m[c]))
		}
	}
	if !slices.Equal(got, want) {
		w.Fatalf("scanned %.40q, want %.40q", got, want)
	}
}

// change makes one random transaction, and returns the model after it.
func (m model) change(w *world, r oddNames, p *process) model {
	next, abort := maps.Clone(m), r.IntN(6) == 0
	err := p.Try(w.ctx, func(tx *percolator.Tx) error {
		for range r.IntN(30) {
			switch c := r.cell(); r.IntN(8) {
			case 0:
				next.check(w, r, tx.Snapshot)
			case 1:
				tx.Lock(c)
			case 2, 3:
				tx.Delete(c)
				delete(next, c)
			default:
				next[c] = r.value()
				value := []byte(next[c])
				tx.Set(c, value)
				clear(value)
			}
		}
		if abort {
			return errInjected
		}
		return nil
	})
	if abort {
		w.wantError(err, errInjected)
		return m
	}
	w.must(err)
	return next
}

func TestReadsAndWritesMatchAModel(t *testing.T) {
	on(t, everyPath, func(w *world) {
		r, m := oddNames{rand.New(rand.NewPCG(1, 1))}, model{}
		for range 2 {
			a, b := w.pair()
			for range w.scaled(20) {
				w.must(a.View(w.ctx, func(old *percolator.Snapshot) error {
					before := m
					m = m.change(w, r, a).change(w, r, b)
					w.must(a.Collect(w.ctx))
					before.check(w, r, old)
					return nil
				}))
				b.view(func(s *percolator.Snapshot) { m.check(w, r, s) })
			}
			a.close()
			b.close()
		}
	})
}
