// Package reduce folds values under a key. Any number of transactions add and
// retract values without a conflict, since none reads or writes the key's state:
// one observer does, a bounded chunk at a time.
//
// Each value is written once, folded once and deleted, in the same transaction
// as the state that it went into. So I/O is linear in the values, and a crash
// between chunks neither drops nor doubles any.
package reduce

import "example.com/percolator/percolator"

// Reducer is a family of keys and the way to fold their values.
// Give its [Reducer.Observer] to [percolator.Open].
type Reducer struct {
	// Name names the observer, and begins the names of its tables.
	Name string
	// Fold returns the key's state after the chunk, or nil to delete it.
	// It may write other cells too.
	Fold func(tx *percolator.Tx, chunk Chunk) (state []byte, err error)
	// State is where states are kept, with the key as the row; other observers
	// may watch it. Default: the column "state" of a table called Name.
	State percolator.Column
}

// Chunk is some of the values that wait under a key: at most about 9,000 of
// them, or 4 MiB. A retraction comes after any addition that its writer saw.
type Chunk struct {
	Key    string
	State  []byte // what the last Fold returned
	Values []Value
	// Repeated is set if the previous chunk for this key was not Last.
	Repeated bool
	// Last is set if no more values are known to wait. Such a chunk may be empty.
	Last bool
}

// Value is one addition or retraction.
type Value struct {
	Data      []byte
	Retracted bool
}

const (
	added = iota
	retracted
)

// Add puts a value under key when tx commits.
func (r Reducer) Add(tx *percolator.Tx, key string, value []byte) { r.send(tx, key, added, value) }

// Retract takes back a value that was added under key.
func (r Reducer) Retract(tx *percolator.Tx, key string, value []byte) {
	r.send(tx, key, retracted, value)
}

func (r Reducer) send(tx *percolator.Tx, key string, kind byte, value []byte) {
	var small [64]byte
	tx.Send(r.Name, key, append(append(small[:0], kind), value...))
}

// Column returns the column that holds the states.
func (r Reducer) Column() percolator.Column {
	if r.State.Table == "" {
		return percolator.Column{Table: r.Name, Name: "state"}
	}
	return r.State
}

// Get returns the state of key, or nil if it has none.
func (r Reducer) Get(s *percolator.Snapshot, key string) []byte { return s.Get(r.Column().At(key)) }

// Observer returns the observer that folds.
func (r Reducer) Observer() percolator.Observer {
	states, unfinished := r.Column(), percolator.Column{Table: r.Name + ".unfinished"}
	receive := func(tx *percolator.Tx, key string, messages [][]byte, more bool) error {
		chunk := Chunk{
			Key:      key,
			State:    tx.Get(states.At(key)),
			Values:   make([]Value, len(messages)),
			Repeated: tx.Get(unfinished.At(key)) != nil,
			Last:     !more,
		}
		if len(messages) == 0 && !chunk.Repeated {
			return nil // woken to end a run of chunks that has already ended
		}
		for i, message := range messages {
			chunk.Values[i] = Value{Data: message[1:], Retracted: message[0] == retracted}
		}
		state, err := r.Fold(tx, chunk)
		if state == nil {
			tx.Delete(states.At(key))
		} else {
			tx.Set(states.At(key), state)
		}
		if more && !chunk.Repeated {
			tx.Set(unfinished.At(key), nil)
		} else if !more && chunk.Repeated {
			tx.Delete(unfinished.At(key))
		}
		return err
	}
	return percolator.Observer{Name: r.Name, Receive: receive, Reads: []percolator.Column{states, unfinished}}
}
