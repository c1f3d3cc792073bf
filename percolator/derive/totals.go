package derive

import (
	"errors"
	"fmt"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/reduce"
	"example.com/percolator/percolator/wire"
)

// reducer carries an aggregate's values. A run needs only the name to take one back.
func reducer(aggregate string) reduce.Reducer { return reduce.Reducer{Name: aggregate, Shards: 8} }

func (r *Run) add(aggregate, key string, value []byte) {
	r.adds = append(r.adds, addition{aggregate, key, value})
}

// folding returns the observer of an aggregate, whose results are in the table of its name.
func folding(aggregate string, fold func(*percolator.Tx, reduce.Chunk) ([]byte, error)) percolator.Observer {
	r := reducer(aggregate)
	r.Fold, r.State = fold, percolator.Column{Table: aggregate}
	o := r.Observer()
	o.UncheckedReads = true // each fold writes its key's result
	return o
}

func sign(v reduce.Value) int {
	if v.Retracted {
		return -1
	}
	return 1
}

// Count counts under each key. Give its [Count.Observer] to [percolator.Open].
type Count struct{ Name string }

// Add counts one under key, as an output of the run.
func (c Count) Add(run *Run, key string) { run.add(c.Name, key, nil) }

// Column holds the count of each key that has one. Rules may use it.
func (c Count) Column() percolator.TypedColumn[int] { return percolator.ColumnOf[int](c.Name, "") }

// Observer returns the observer that counts.
func (c Count) Observer() percolator.Observer {
	column := c.Column()
	return folding(c.Name, func(tx *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
		count := column.Decode(tx, chunk.Key, chunk.State)
		for _, v := range chunk.Values {
			count += sign(v)
		}
		return column.Encode(count), nil
	})
}

// Integer is what a [Sum] adds. Floats are left out, since subtracting one does not undo adding it.
type Integer interface{ ~int | ~int64 }

// Sum adds up integers under each key. Give its [Sum.Observer] to [percolator.Open].
type Sum[N Integer] struct{ Name string }

// Total is the values under one key of a [Sum].
type Total[N Integer] struct {
	Count int
	low   N
	wraps int // how often low has overflowed, upwards less downwards
}

// ErrOverflow means that a sum is too large for its type. It is right again once it fits.
var ErrOverflow = errors.New("the sum overflows")

// Sum returns the sum of the values.
func (t Total[N]) Sum() (N, error) {
	if t.wraps != 0 {
		return 0, fmt.Errorf("%w %T", ErrOverflow, t.low)
	}
	return t.low, nil
}

// Wire implements the stored encoding.
func (t *Total[N]) Wire(c *wire.Codec) {
	wire.Int(c, &t.Count)
	wire.Int(c, &t.low)
	wire.Int(c, &t.wraps)
}

// add adds n, or with sign -1 subtracts it.
func (t *Total[N]) add(n N, sign int) {
	before, rising := t.low, n > 0 == (sign > 0)
	t.Count += sign
	t.low += n * N(sign)
	if rising && t.low < before {
		t.wraps++
	} else if !rising && t.low > before {
		t.wraps--
	}
}

// Add adds n under key, as an output of the run.
func (s Sum[N]) Add(run *Run, key string, n N) { run.add(s.Name, key, wire.Append(nil, &n)) }

// Column holds the total of each key that has values. Rules may use it.
func (s Sum[N]) Column() percolator.TypedColumn[Total[N]] {
	return percolator.ColumnOf[Total[N]](s.Name, "")
}

// Observer returns the observer that adds.
func (s Sum[N]) Observer() percolator.Observer {
	column := s.Column()
	return folding(s.Name, func(tx *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
		total := column.Decode(tx, chunk.Key, chunk.State)
		var n N
		for _, v := range chunk.Values {
			if err := wire.Unmarshal(v.Data, &n); err != nil {
				return nil, err
			}
			total.add(n, sign(v))
		}
		return column.Encode(total), nil
	})
}
