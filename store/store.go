// Package store is the contract between the Percolator engine and the storage
// below it: ordered records, batched reads, scans, and conditional writes that
// are each atomic on one record. A store knows nothing of transactions.
//
// An implementer must see to it that:
//
//   - keys are arbitrary bytes in byte order, and values are never empty;
//   - a read sees every write that was reported [Applied] or read, through the same
//     Store, before the read began;
//   - once [Store.Timestamps] returns, reads also see all that another process had written
//     or read before it reserved lower numbers;
//   - whoever sees a write also sees all that its writer had written or read before;
//   - a write is reported as a [Conflict] only if it took no effect and never will;
//   - keys that begin with a zero byte are left to the store's own use;
//   - opening calls [CheckFormat];
//   - the store passes the suite in package storetest.
//
// Callers must not change a slice that they gave to a store, and own the slices
// that it returns.
package store

import "context"

// MaxRecord is the largest value, in bytes, that every store accepts.
// An [Exclusive] store has no such limit.
const MaxRecord = 8 << 20

// Record is a key and its value.
type Record struct {
	Key   string
	Value []byte
}

// Write replaces one record, provided that it still holds Expect.
type Write struct {
	Key    string
	Value  []byte // nil deletes the record
	Expect []byte // nil expects no record
	Blind  bool   // ignore Expect
}

// Outcome is what became of one [Write].
type Outcome uint8

const (
	// Unknown means that the write may have taken effect, or may yet.
	Unknown Outcome = iota
	// Applied means that the write took effect.
	Applied
	// Conflict means that the record did not hold what the write expected.
	Conflict
)

// Reader reads records. Neither method need see all its records at one instant.
type Reader interface {
	// Get returns the value of each key in order, with nil for an absent record.
	Get(ctx context.Context, keys []string) ([][]byte, error)
	// Scan returns the first records of [lo, hi) in order: at most limit, and
	// fewer if they are large. Unless more is set, there are no others.
	// If it is set, there is at least one record.
	Scan(ctx context.Context, lo, hi string, limit int) (records []Record, more bool, err error)
}

// Store is a set of ordered records. It is safe for concurrent use.
type Store interface {
	Reader
	// Apply makes writes to distinct keys, in any order, and returns an outcome
	// for each even when it also returns an error. The error is the cause of
	// the Unknown outcomes.
	Apply(ctx context.Context, writes []Write) ([]Outcome, error)
	// Timestamps durably reserves n consecutive numbers, above zero and above
	// all that were reserved before, and returns the first.
	Timestamps(ctx context.Context, n uint64) (uint64, error)
	// Sync returns once every write that a read could have seen is durable.
	// A crash before then loses a suffix of the writes, never one in the middle.
	Sync(ctx context.Context) error
	Close() error
}

// Exclusive is a store that one process holds alone, which lets the engine
// check conflicts in memory and commit in one step.
type Exclusive interface {
	Store
	// Commit writes all the records or none, in order. A nil value deletes.
	Commit(records []Record) error
	// Pin returns the store as it is now. Later writes do not show in it.
	Pin() View
}

// View is an unchanging picture of an [Exclusive] store.
type View interface {
	Reader
	// Lookup is Get for one key.
	Lookup(key string) ([]byte, error)
	Close() error
}
