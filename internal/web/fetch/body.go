package fetch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/robots"
)

// Every connection may hold a small body, and only a few at once a larger one. That bounds memory
// without a shared budget, on which half-read bodies could wait for each other for ever.
const (
	smallBody      = 1 << 20
	maxLargeBodies = 12
	maxCodings     = 3
	maxZstdWindow  = 8 << 20 // as in RFC 9659
)

const gzipMagic = "\x1f\x8b"

var errTooLarge = errors.New("over the size limit")

type unknownCoding string

func (c unknownCoding) Error() string {
	return fmt.Sprintf("unknown content coding %q", textutil.Truncate(string(c), 40))
}

// readBody reads and decodes a body. That of a robots.txt is cut at its limit instead of refused.
func (c *Client) readBody(ctx context.Context, resp *http.Response, forRobots bool, deadline *time.Timer) ([]byte, error) {
	codings := contentCodings(resp.Header)
	limit := c.options.MaxBody
	switch {
	case len(codings) > maxCodings:
		return nil, unknownCoding(strings.Join(codings, ", "))
	case forRobots:
		limit = 2 * robots.MaxBytes
	case resp.ContentLength > limit:
		return nil, errTooLarge
	}
	var r io.Reader = &cappedReader{wireReader{resp.Body}, limit}
	for _, coding := range slices.Backward(codings) {
		decoder, err := newDecoder(coding, r)
		if errors.Is(err, io.EOF) { // an empty body is empty in any coding
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		defer decoder.Close()
		r = &cappedReader{decoder, limit}
	}
	if forRobots {
		return io.ReadAll(io.LimitReader(r, robots.MaxBytes+1))
	}

	expected := resp.ContentLength
	if len(codings) > 0 || expected < 0 {
		expected = min(max(4*expected, 16<<10), limit)
	}
	body, err := fill(make([]byte, 0, min(expected, smallBody)+1), r, smallBody)
	if err != nil || len(body) <= smallBody {
		return body, err
	}
	// Waiting for room is not the server's fault, so the clock stops, and then starts anew.
	if !c.largeBodies.tryAcquire() {
		deadline.Stop()
		if err := c.largeBodies.acquire(ctx); err != nil {
			return nil, err
		}
		deadline.Reset(c.options.Timeout)
	}
	defer c.largeBodies.release()
	return fill(slices.Grow(body, max(int(expected)+1-len(body), 0)), r, limit)
}

// fill appends to buf until r ends or buf holds more than limit bytes.
func fill(buf []byte, r io.Reader, limit int64) ([]byte, error) {
	for int64(len(buf)) <= limit {
		if len(buf) == cap(buf) {
			buf = append(make([]byte, 0, min(2*int64(len(buf)), limit)+1), buf...)
		}
		n, err := r.Read(buf[len(buf):min(int64(cap(buf)), limit+1)])
		buf = buf[:len(buf)+n]
		if errors.Is(err, io.EOF) {
			return buf, nil
		} else if err != nil {
			return nil, err
		}
	}
	return buf, nil
}

func contentCodings(header http.Header) (codings []string) {
	for _, value := range header["Content-Encoding"] {
		for coding := range strings.SplitSeq(strings.ToLower(value), ",") {
			if coding = strings.TrimSpace(coding); coding != "" && coding != "identity" && coding != "none" {
				codings = append(codings, coding)
			}
		}
	}
	return codings
}

func newDecoder(coding string, r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(2)
	if len(head) == 0 {
		return nil, err
	}
	switch coding {
	case "gzip", "x-gzip":
		decoder, err := gzip.NewReader(buffered)
		return paddedGzip{decoder, buffered}, err
	case "deflate": // with the zlib wrapper that the standard asks for, or without, as some servers send it
		if len(head) == 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
			return zlib.NewReader(buffered)
		}
		return flate.NewReader(buffered), nil
	case "br":
		return io.NopCloser(brotli.NewReader(buffered)), nil
	case "zstd":
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, unknownCoding(coding)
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

// wireReader reports every way for a connection to break off as one error, so that the reason does
// not depend on timing and differs from a decoder's.
type wireReader struct{ io.Reader }

func (w wireReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// cappedReader fails with errTooLarge once it has given more than its limit.
type cappedReader struct {
	r    io.Reader
	left int64
}

func (c *cappedReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.left -= int64(n); c.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}
