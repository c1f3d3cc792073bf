package server

import (
	"bufio"
	"io"
	"net/http"
	"sync"
	"time"

	"example.com/percolator/observers/api"
)

// Header values are slices made once, since every response has them.
var (
	jsonType  = []string{"application/json"}
	linesType = []string{"application/jsonl"}
	csvType   = []string{"text/csv; charset=utf-8"}
	noSniff   = []string{"nosniff"}
	noStore   = []string{"no-store"}
)

func setType(w http.ResponseWriter, contentType []string) {
	header := w.Header()
	header["Content-Type"], header["X-Content-Type-Options"], header["Cache-Control"] = contentType, noSniff, noStore
}

// call is one request and its response.
type call struct {
	*router
	w     http.ResponseWriter
	r     *http.Request
	begun bool // the status has been sent
	live  bool // each write is flushed
}

// Write sends part of the response.
func (c *call) Write(p []byte) (int, error) {
	c.begun = true
	n, err := c.w.Write(p)
	if err == nil && c.live {
		err = http.NewResponseController(c.w).Flush()
	}
	return n, err
}

const streamBuffer = 64 << 10

var streamBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, streamBuffer) }}

// stream sends what produce writes. Unless it is live, the status is held back
// with the first buffer, so that an early error gets its own.
func (c *call) stream(live bool, produce func(io.Writer) error) error {
	if live {
		c.live = true
		c.w.Header().Set("X-Accel-Buffering", "no")
		if _, err := c.Write(nil); err != nil {
			return err
		}
		return produce(c)
	}
	buffer := streamBuffers.Get().(*bufio.Writer)
	buffer.Reset(c)
	defer func() {
		buffer.Reset(nil)
		streamBuffers.Put(buffer)
	}()
	err := produce(buffer)
	if err == nil {
		return buffer.Flush()
	}
	if c.begun {
		_ = buffer.Flush() // completes the last record; err is the cause
	}
	return err
}

// fail reports an error. Once the status has gone it writes the error as the
// last line and breaks the connection, so that even a client which reads no
// line cannot take the part for the whole.
func (c *call) fail(e *api.Error) {
	if !c.begun {
		writeError(c.w, e)
		return
	}
	c.live = true
	_ = api.WriteJSON(c, api.Failure{Error: e}) // the client may have gone
	panic(http.ErrAbortHandler)
}

// body returns an upload, which may take any time as long as it keeps moving.
func (c *call) body() io.Reader {
	body := http.MaxBytesReader(c.w, c.r.Body, maxUploadBody)
	if c.limits.read == 0 {
		return body
	}
	return &movingBody{body: body, control: http.NewResponseController(c.w), patience: c.limits.read}
}

type movingBody struct {
	body     io.Reader
	control  *http.ResponseController
	patience time.Duration
	err      error // kept, since a deadline set after the end would cancel the request
}

func (b *movingBody) Read(p []byte) (n int, err error) {
	if b.err == nil {
		b.err = b.control.SetReadDeadline(time.Now().Add(b.patience))
	}
	if b.err == nil {
		n, b.err = b.body.Read(p)
	}
	return n, b.err
}
