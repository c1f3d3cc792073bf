package reduce

import (
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// sendToShard sends a message that begins with its key, after the key's length.
func (r Reducer) sendToShard(tx *percolator.Tx, key string, kind byte, value []byte) {
	var small [256]byte
	message := append(binary.AppendUvarint(small[:0], uint64(len(key))), key...)
	shard := strconv.FormatUint(xxhash.Sum64String(key)%uint64(r.Shards), 10)
	tx.Send(r.Name, shard, append(append(message, kind), value...))
}

func (r Reducer) receiveShard(tx *percolator.Tx, _ string, messages [][]byte, _ bool) error {
	chunks := map[string]*Chunk{}
	for _, message := range messages {
		length, n := binary.Uvarint(message)
		if n <= 0 || length >= uint64(len(message)-n) {
			return wire.ErrMalformed
		}
		key, value := message[n:][:length], message[n:][length:]
		chunk := chunks[string(key)]
		if chunk == nil {
			chunk = &Chunk{Key: string(key), Last: true}
			chunks[chunk.Key] = chunk
		}
		chunk.Values = append(chunk.Values, valueOf(value))
	}
	keys := slices.Sorted(maps.Keys(chunks))
	tx.PrefetchRows(keys, append([]percolator.Column{r.Column()}, r.Reads...)...)
	for _, key := range keys {
		if err := r.fold(tx, *chunks[key]); err != nil {
			return err
		}
	}
	return nil
}
