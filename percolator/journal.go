package percolator

import (
	"encoding/binary"
	"math"
	"slices"

	"example.com/percolator/percolator/wire"
	"example.com/percolator/store"
)

// Beside its cells, a two-phase transaction writes records of its own, keyed by
// its start: the parts of its journal, then its primary, and the chunks of its
// large values.
const (
	journalPrefix = "t"
	chunkPrefix   = "d"
	primaryPart   = math.MaxUint32

	journalBytes = 64 << 10 // ends a part
	inlineBytes  = 16 << 10 // the largest value kept in a head, on a shared store
	chunkBytes   = 1 << 20
)

func numberedKey(prefix string, start Timestamp, n uint32) string {
	return string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64([]byte(prefix), uint64(start)), n))
}

func journalKey(start Timestamp, part int) string {
	return numberedKey(journalPrefix, start, uint32(part))
}

func primaryKey(start Timestamp) string { return numberedKey(journalPrefix, start, primaryPart) }

func startOf(journalKey string) Timestamp {
	return Timestamp(binary.BigEndian.Uint64([]byte(journalKey[len(journalPrefix):])))
}

func chunkKeys(start Timestamp, d Data) []string {
	keys := make([]string, d.Chunks)
	for i := range keys {
		keys[i] = numberedKey(chunkPrefix, start, uint32(d.first+i))
	}
	return keys
}

// chunker cuts up the values that are too large for a record of a shared store.
type chunker struct {
	start  Timestamp
	shared bool
	count  int
	writes []store.Write
}

// data returns the data column for value, which is nil for a deletion.
func (c *chunker) data(value []byte) Data {
	if len(value) <= inlineBytes || !c.shared {
		return Data{Present: value != nil, Inline: value}
	}
	first := c.count
	for chunk := range slices.Chunk(value, chunkBytes) {
		c.writes = append(c.writes, store.Write{Key: numberedKey(chunkPrefix, c.start, uint32(c.count)), Value: chunk, Blind: true})
		c.count++
	}
	return Data{Present: true, first: first, Chunks: c.count - first}
}

// journalPart lists cells that a transaction locks. Older snapshots find the
// versions that it replaced here, and the collector finds its locks and garbage.
type journalPart []journalEntry

type journalEntry struct {
	key      string
	replaced Write
	chunks   Data // of the new value, without the inline bytes
}

func (p *journalPart) Wire(c *wire.Codec) {
	previous := ""
	wire.Slice(c, (*[]journalEntry)(p), func(c *wire.Codec, e *journalEntry) {
		wire.After(c, &e.key, previous)
		previous = e.key
		e.replaced.Wire(c)
		e.chunks.Wire(c)
	})
}
