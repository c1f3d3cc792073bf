package fetch

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	maxCodings    = 3
	maxZstdWindow = 8 << 20 // as in RFC 9659
	gzipMagic     = "\x1f\x8b"
)

// coding is a content coding.
type coding struct {
	newDecoder  func(*bufio.Reader) (io.ReadCloser, error)
	largeWindow bool // its decoder may hold many megabytes
}

var codings = map[string]coding{
	"gzip":    {newDecoder: newGzip},
	"x-gzip":  {newDecoder: newGzip},
	"deflate": {newDecoder: newDeflate},
	"br":      {newDecoder: newBrotli, largeWindow: true},
	"zstd":    {newDecoder: newZstd, largeWindow: true},
}

// contentCodings returns the codings of a body, in the order applied. Like a browser it passes over
// names that it does not know, which are mostly charsets in the wrong header.
func contentCodings(header http.Header) (applied []coding) {
	for _, value := range header["Content-Encoding"] {
		for name := range strings.SplitSeq(strings.ToLower(value), ",") {
			if c, ok := codings[strings.TrimSpace(name)]; ok {
				applied = append(applied, c)
			}
		}
	}
	return applied
}

// newDeflate reads deflate with the zlib wrapper that the standard asks for, or without, as some servers send it.
func newDeflate(r *bufio.Reader) (io.ReadCloser, error) {
	if head, _ := r.Peek(2); len(head) == 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}

func newBrotli(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(brotli.NewReader(r)), nil }

func newZstd(r *bufio.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func newGzip(r *bufio.Reader) (io.ReadCloser, error) {
	decoder := gzipReaders.Get().(*gzip.Reader)
	return paddedGzip{decoder, r}, decoder.Reset(r)
}

// paddedGzip reads gzip members, and ignores anything else that follows them, as browsers do.
type paddedGzip struct {
	*gzip.Reader
	source *bufio.Reader
}

func (g paddedGzip) Read(p []byte) (int, error) {
	g.Multistream(false)
	n, err := g.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		if next, _ := g.source.Peek(len(gzipMagic)); string(next) == gzipMagic {
			err = g.Reset(g.source)
		}
	}
	return n, err
}

func (g paddedGzip) Close() error {
	gzipReaders.Put(g.Reader)
	return nil
}
