package page

import (
	"fmt"
	"slices"
	"sync"

	"github.com/minio/minlz"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Bodies holds each node's body as [Compress] makes it. It is a table of its
// own, so that scans of the pages do not wade through it.
var Bodies = percolator.Column{Table: "bodies"}

var blockBuffers = sync.Pool{New: func() any { return new([]byte) }}

// blocks is a body in MinLZ. Zstd makes a crawl up to a tenth slower, and its store little smaller.
type blocks [][]byte

func (b *blocks) Wire(c *wire.Codec) { wire.Slice(c, (*[][]byte)(b), wire.String) }

// Compress returns the stored form of a body.
func Compress(body []byte) []byte {
	var packed blocks
	for piece := range slices.Chunk(body, minlz.MaxBlockSize) {
		buffer := blockBuffers.Get().(*[]byte)
		defer blockBuffers.Put(buffer)
		*buffer, _ = minlz.Encode((*buffer)[:cap(*buffer)], piece, minlz.LevelFastest) // only a larger piece fails
		packed = append(packed, *buffer)
	}
	return wire.Encode(&packed)
}

// Decompress undoes [Compress], into buffer if that has room.
func Decompress(buffer, value []byte) (body []byte, err error) {
	var packed blocks
	body, err = buffer[:0], wire.DecodeExact(value, &packed)
	for i := 0; i < len(packed) && err == nil; i++ {
		body, err = minlz.AppendDecoded(body, packed[i])
	}
	return body, err
}

// Body returns the stored body of a node that has content, in buffer if that has room.
func Body(r percolator.Reader, node string, buffer []byte) []byte {
	packed := r.Get(Bodies.At(node))
	if packed == nil {
		r.Fail(fmt.Errorf("%v is missing", Bodies.At(node)))
		return nil
	}
	body, err := Decompress(buffer, packed)
	if err != nil {
		r.Fail(fmt.Errorf("%v: %w", Bodies.At(node), err))
	}
	return body
}
