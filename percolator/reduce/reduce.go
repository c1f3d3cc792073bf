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
	// Reads lists other columns that Fold gets in the key's row, as in [percolator.Observer].
	Reads []percolator.Column
	// Shards, if set, queues the values of all keys in that many rows, which is far
	// cheaper where a transaction adds to many keys. Every chunk is then Last and
	// none Repeated, and a Fold that keeps failing parks its whole shard. Change
	// it only while no values wait.
	Shards int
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
	if r.Shards > 0 {
		r.sendToShard(tx, key, kind, value)
		return
	}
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
	if r.Shards > 0 {
		return percolator.Observer{Name: r.Name, Receive: r.receiveShard, Batch: (r.Shards + 3) / 4}
	}
	return percolator.Observer{Name: r.Name, Receive: r.receive, Reads: append([]percolator.Column{r.Column(), r.unfinished()}, r.Reads...)}
}

// unfinished marks the keys whose latest chunk was not Last.
func (r Reducer) unfinished() percolator.Column {
	return percolator.Column{Table: r.Name + ".unfinished"}
}

func (r Reducer) receive(tx *percolator.Tx, key string, messages [][]byte, more bool) error {
	mark := r.unfinished().At(key)
	chunk := Chunk{Key: key, Values: make([]Value, len(messages)), Repeated: tx.Get(mark) != nil, Last: !more}
	if len(messages) == 0 && !chunk.Repeated {
		return nil // woken to end a run of chunks that has already ended
	}
	for i, message := range messages {
		chunk.Values[i] = valueOf(message)
	}
	if more && !chunk.Repeated {
		tx.Set(mark, nil)
	} else if !more && chunk.Repeated {
		tx.Delete(mark)
	}
	return r.fold(tx, chunk)
}

func valueOf(message []byte) Value {
	return Value{Data: message[1:], Retracted: message[0] == retracted}
}

func (r Reducer) fold(tx *percolator.Tx, chunk Chunk) error {
	cell := r.Column().At(chunk.Key)
	chunk.State = tx.Get(cell)
	existed := chunk.State != nil
	state, err := r.Fold(tx, chunk)
	switch {
	case state != nil:
		tx.Set(cell, state)
	case existed:
		tx.Delete(cell)
	default:
		tx.Lock(cell)
	}
	return err
}
