package server

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"
)

// Header values are slices made once, since every response has them.
var (
	jsonType  = []string{"application/json"}
	linesType = []string{"application/jsonl"}
	csvType   = []string{"text/csv; charset=utf-8"}
	bytesType = []string{"application/octet-stream"}
	noSniff   = []string{"nosniff"}
	noStore   = []string{"no-store"}
)

func setType(w http.ResponseWriter, contentType []string) {
	header := w.Header()
	header["Content-Type"], header["X-Content-Type-Options"], header["Cache-Control"] = contentType, noSniff, noStore
}

func newJSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// exchange is one request and its response.
type exchange struct {
	*api
	w      http.ResponseWriter
	r      *http.Request
	format Format
	begun  bool // the status has been sent
	live   bool // each write is flushed
}

// Write sends part of the response.
func (x *exchange) Write(p []byte) (int, error) {
	x.begun = true
	n, err := x.w.Write(p)
	if err == nil && x.live {
		err = http.NewResponseController(x.w).Flush()
	}
	return n, err
}

func (x *exchange) reply(result any) error {
	setType(x.w, jsonType)
	return newJSONEncoder(x).Encode(result)
}

func (x *exchange) attach(filename string) {
	x.w.Header().Set("Content-Disposition", `attachment; filename="`+filename+`"`)
}

const streamBuffer = 64 << 10

var streamBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, streamBuffer) }}

// stream sends what produce writes. Unless it is live, the status is held back
// with the first buffer, so that an early error gets its own.
func (x *exchange) stream(contentType []string, live bool, produce func(io.Writer) error) error {
	setType(x.w, contentType)
	if x.live = live; live {
		x.w.Header().Set("X-Accel-Buffering", "no")
		if _, err := x.Write(nil); err != nil {
			return err
		}
		return produce(x)
	}
	buffer := streamBuffers.Get().(*bufio.Writer)
	buffer.Reset(x)
	defer func() {
		buffer.Reset(nil)
		streamBuffers.Put(buffer)
	}()
	err := produce(buffer)
	if err == nil {
		return buffer.Flush()
	}
	if x.begun {
		_ = buffer.Flush() // completes the last record; err is the cause
	}
	return err
}

// fail reports an error. Once the status has gone it writes the error as the
// last line and breaks the connection, so that even a client which reads no
// line cannot take the part for the whole.
func (x *exchange) fail(e *Error) {
	if !x.begun {
		writeError(x.w, e)
		return
	}
	x.live = true
	_ = newJSONEncoder(x).Encode(failure{e}) // the client may have gone
	panic(http.ErrAbortHandler)
}

// body returns an upload, which may take any time as long as it keeps moving.
func (x *exchange) body() io.Reader {
	body := http.MaxBytesReader(x.w, x.r.Body, maxUploadBody)
	if x.limits.read == 0 {
		return body
	}
	return &movingBody{body: body, control: http.NewResponseController(x.w), patience: x.limits.read}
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
