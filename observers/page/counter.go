package page

import (
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/reduce"
	"example.com/percolator/percolator/wire"
)

// Counter keeps totals over many pages, with no conflict among the transactions that change them.
// A page is an entry E, which adds one value V to the total T in each of some rows.
// Give its Track, Observers and Verify to a [Feature].
type Counter[E, V, T any] struct {
	// Totals has the totals. Its table also names the observer.
	Totals percolator.TypedColumn[T]
	// Of must depend on the page alone. The zero E must have no rows.
	Of    func(*Page) E
	Split func(E) (rows []string, value V)
	// Add adds a value to a total, or with a sign of -1 takes it out.
	Add func(total *T, value V, sign int)
}

// Track returns the hook that sends each page's value to its rows.
func (c Counter[E, V, T]) Track() Tracker {
	reducer := c.reducer()
	return Track[E]{Of: c.Of, Changed: func(tx *percolator.Tx, _ *Page, before, after E) {
		c.send(tx, before, reducer.Retract)
		c.send(tx, after, reducer.Add)
	}}
}

func (c Counter[E, V, T]) send(tx *percolator.Tx, entry E, send func(*percolator.Tx, string, []byte)) {
	rows, value := c.Split(entry)
	if len(rows) == 0 {
		return
	}
	encoded := wire.Marshal(&value)
	for _, row := range rows {
		send(tx, row, encoded)
	}
}

// Observers returns the observer that adds the values up.
func (c Counter[E, V, T]) Observers(Index) []percolator.Observer {
	o := c.reducer().Observer()
	o.Patience, o.UncheckedReads = time.Second/4, true // it writes all that it reads
	return []percolator.Observer{o}
}

func (c Counter[E, V, T]) reducer() reduce.Reducer {
	return reduce.Reducer{Name: c.Totals.Table, State: c.Totals.Column, Fold: c.fold}
}

func (c Counter[E, V, T]) fold(tx *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
	total := c.Totals.Decode(tx, chunk.Key, chunk.State)
	var value V
	for _, sent := range chunk.Values {
		if err := wire.Unmarshal(sent.Data, &value); err != nil {
			return nil, err
		}
		if sent.Retracted {
			c.Add(&total, value, -1)
		} else {
			c.Add(&total, value, +1)
		}
	}
	return c.Totals.Encode(total), nil
}

// Verify counts the pages afresh. The feature's Tables must list that of Totals.
func (c Counter[E, V, T]) Verify(check *Check) {
	want := map[string]*T{}
	for p := range check.Pages() {
		if !IsPage(p.Node) {
			continue
		}
		rows, value := c.Split(c.Of(p))
		for _, row := range rows {
			if want[row] == nil {
				want[row] = new(T)
			}
			c.Add(want[row], value, +1)
		}
	}
	for row, total := range want {
		Expect(check, c.Totals, row, *total)
	}
}
