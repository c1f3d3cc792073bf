package observers

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/klauspost/compress/s2"

	"example.com/percolator/percolator"
)

// bodies is a table of its own, so that scans of the pages do not wade through it.
var bodies = percolator.Column{Table: "bodies"}

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// compress uses S2, since zstd makes a crawl up to a tenth slower and its store little smaller.
func compress(body []byte) []byte {
	buffer := bodyBuffers.Get().(*[]byte)
	defer bodyBuffers.Put(buffer)
	*buffer = s2.Encode((*buffer)[:cap(*buffer)], body)
	return bytes.Clone(*buffer)
}

// readBody returns a node's stored body, in buffer if that has room.
func readBody(s *percolator.Snapshot, node string, buffer []byte) []byte {
	packed := s.Get(bodies.At(node))
	if packed == nil {
		s.Fail(fmt.Errorf("%v is missing", bodies.At(node)))
		return nil
	}
	body, err := s2.Decode(buffer[:cap(buffer)], packed)
	if err != nil {
		s.Fail(fmt.Errorf("%v: %w", bodies.At(node), err))
	}
	return body
}
