package fetch

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"

	"example.com/percolator/internal/web/robots"
	"example.com/percolator/internal/web/sitemap"
)

var (
	errTooLarge       = errors.New("over the size limit")
	errTooManyCodings = errors.New("the body has too many content codings")
)

// Most compressed pages fit in one of these, and so have arrived before their decoder is made.
var encodedReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

func (c *Client) bodyLimit(call *call) int64 {
	switch {
	case call.purpose == forRobots:
		return 2 * robots.MaxBytes
	case call.Sitemap:
		return max(c.options.MaxBody, sitemap.MaxBytes)
	}
	return c.options.MaxBody
}

// readBody reads and decodes a body into b. That of a robots.txt is cut at its limit instead of refused.
func (c *Client) readBody(b *buffer, call *call, resp *http.Response) error {
	applied, limit, length := contentCodings(resp.Header), c.bodyLimit(call), resp.ContentLength
	switch {
	case len(applied) > maxCodings:
		return errTooManyCodings
	case length > limit && call.purpose != forRobots:
		return errTooLarge
	}
	var r io.Reader = &cappedReader{wireReader{resp.Body}, limit}
	windowHeld := false
	for _, coding := range slices.Backward(applied) {
		encoded := encodedReaders.Get().(*bufio.Reader)
		encoded.Reset(r)
		defer func() {
			encoded.Reset(nil)
			encodedReaders.Put(encoded)
		}()
		head, err := encoded.Peek(encoded.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(head) == 0 { // an empty body is empty in any coding
			return nil
		}
		if coding.largeWindow && !windowHeld {
			if err := b.clock.acquire(c.memory.windows, 1); err != nil {
				return err
			}
			defer c.memory.windows.Release(1)
			windowHeld = true
		}
		decoder, err := coding.newDecoder(encoded)
		if err != nil {
			return err
		}
		defer decoder.Close()
		r, length = &cappedReader{decoder, limit}, -1
	}
	if call.purpose == forRobots {
		r, length = io.LimitReader(r, robots.MaxBytes+1), min(length, robots.MaxBytes+1)
	}
	return b.fill(r, length, limit)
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
	c.left -= int64(n)
	if c.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}
