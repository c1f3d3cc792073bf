package mongostore

import (
	"crypto/sha256"
	"iter"

	"golang.org/x/text/encoding/charmap"
)

// document is a record as MongoDB holds it. Writes are conditional on Digest,
// because two large values would not fit in one command.
type document struct {
	ID     string `bson:"_id"`
	Value  []byte `bson:"v"`
	Digest []byte `bson:"d"`
}

// idIndex is the index in key order. Naming it spares the server from racing it
// against the hashed one.
const idIndex = "_id_"

// keyToID maps each byte to the rune of that value, which keeps the order of
// keys. MongoDB's binary type would not: it sorts by length first.
func keyToID(key string) string {
	id, _ := charmap.ISO8859_1.NewDecoder().String(key) // every byte has a rune
	return id
}

func idToKey(id string) (string, error) {
	return charmap.ISO8859_1.NewEncoder().String(id)
}

func digest(value []byte) []byte {
	sum := sha256.Sum256(value)
	return sum[:]
}

// batchBytes is how much one command or one page of a scan carries, past which
// it takes no further record. The server's limit is 16 MiB.
const batchBytes = 4 << 20

// batches splits items into runs that each fit in one command.
func batches[T any](items []T, size func(T) int) iter.Seq[[]T] {
	const overhead = 512 // also bounds the count, and with it a command's duration
	return func(yield func([]T) bool) {
		start, total := 0, 0
		for i, item := range items {
			total += overhead + size(item)
			if total < batchBytes && i < len(items)-1 {
				continue
			}
			if !yield(items[start : i+1]) {
				return
			}
			start, total = i+1, 0
		}
	}
}
