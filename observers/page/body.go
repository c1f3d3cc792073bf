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

// storedBody is a cell of [Bodies]. A rendered page's has a second result of [Compress] after the first.
type storedBody struct{ sent, rendered blocks }

func (b *storedBody) Wire(c *wire.Codec) {
	b.sent.Wire(c)
	b.rendered.Wire(c)
}

// Decompress undoes [Compress], into buffer if that has room.
func Decompress(buffer, value []byte) ([]byte, error) { return decompress(buffer, value, false) }

// DecompressShown is like [Decompress], but gives a rendered page as it was rendered.
func DecompressShown(buffer, value []byte) ([]byte, error) { return decompress(buffer, value, true) }

func decompress(buffer, value []byte, shown bool) (body []byte, err error) {
	if len(value) == 0 {
		return nil, wire.ErrMalformed
	}
	var stored storedBody
	body, err = buffer[:0], wire.Decode(value, &stored)
	packed := stored.sent
	if shown && len(stored.rendered) > 0 {
		packed = stored.rendered
	}
	for i := 0; i < len(packed) && err == nil; i++ {
		body, err = minlz.AppendDecoded(body, packed[i])
	}
	return body, err
}

// Body returns what the server sent for a node that has content, in buffer if that has room.
func Body(r percolator.Reader, node string, buffer []byte) []byte {
	return load(r, node, buffer, false)
}

// Shown is like [Body], but gives a rendered page as it was rendered. It is what the index parses.
func Shown(r percolator.Reader, node string, buffer []byte) []byte {
	return load(r, node, buffer, true)
}

func load(r percolator.Reader, node string, buffer []byte, shown bool) []byte {
	packed := r.Get(Bodies.At(node))
	if packed == nil {
		r.Fail(fmt.Errorf("%v is missing", Bodies.At(node)))
		return nil
	}
	body, err := decompress(buffer, packed, shown)
	if err != nil {
		r.Fail(fmt.Errorf("%v: %w", Bodies.At(node), err))
	}
	return body
}
