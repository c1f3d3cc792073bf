package observers

import (
	"fmt"
	"slices"
	"sync"

	"github.com/minio/minlz"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// bodies is a table of its own, so that scans of the pages do not wade through it.
var bodies = percolator.Column{Table: "bodies"}

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// blocks is a body in MinLZ. Zstd makes a crawl up to a tenth slower, and its store little smaller.
type blocks [][]byte

func (b *blocks) Wire(c *wire.Codec) { wire.Slice(c, (*[][]byte)(b), wire.String) }

func compress(body []byte) []byte {
	var packed blocks
	for piece := range slices.Chunk(body, minlz.MaxBlockSize) {
		buffer := bodyBuffers.Get().(*[]byte)
		defer bodyBuffers.Put(buffer)
		*buffer, _ = minlz.Encode((*buffer)[:cap(*buffer)], piece, minlz.LevelFastest) // only a larger piece fails
		packed = append(packed, *buffer)
	}
	return wire.Encode(&packed)
}

func decompress(buffer, value []byte) (body []byte, err error) {
	var packed blocks
	body, err = buffer[:0], wire.Decode(value, &packed)
	for i := 0; i < len(packed) && err == nil; i++ {
		body, err = minlz.AppendDecoded(body, packed[i])
	}
	return body, err
}

// readBody returns a node's stored body, in buffer if that has room.
func readBody(s *percolator.Snapshot, node string, buffer []byte) []byte {
	packed := s.Get(bodies.At(node))
	if packed == nil {
		s.Fail(fmt.Errorf("%v is missing", bodies.At(node)))
		return nil
	}
	body, err := decompress(buffer, packed)
	if err != nil {
		s.Fail(fmt.Errorf("%v: %w", bodies.At(node), err))
	}
	return body
}
