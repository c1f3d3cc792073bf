package observers

import (
	"fmt"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"

	"example.com/percolator/percolator"
)

// bodies is a table of its own, so that scans of the pages do not wade through it.
var bodies = percolator.Column{Table: "bodies"}

// Neither constructor can fail with these options.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true),
			zstd.WithEncoderConcurrency((runtime.NumCPU()+1)/2))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil)
		return d
	})
)

func compress(body []byte) []byte {
	return compressor().EncodeAll(body, make([]byte, 0, len(body)/6+64))
}

// readBody returns a node's stored body, in buffer if that has room.
func readBody(s *percolator.Snapshot, node string, buffer []byte) []byte {
	packed := s.Get(bodies.At(node))
	if packed == nil {
		s.Fail(fmt.Errorf("%v is missing", bodies.At(node)))
		return nil
	}
	body, err := decompressor().DecodeAll(packed, buffer[:0])
	if err != nil {
		s.Fail(fmt.Errorf("%v: %w", bodies.At(node), err))
	}
	return body
}
