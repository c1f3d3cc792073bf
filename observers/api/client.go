package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"
)

// Client reaches whichever process serves the index.
type Client interface {
	// Send sends a request, and gives the body of a successful response to read.
	Send(request *http.Request, read func(io.Reader) error) error
}

func send[Q any](ctx context.Context, c Client, route string, q Q, format Format, read func(io.Reader) error) error {
	method, path, _ := strings.Cut(route, " ")
	form, value := formOf[Q](nil), reflect.ValueOf(q)
	query := form.query(value, method)
	if format == CSV {
		query.Set("format", string(format))
	}
	var body Upload
	if form.upload != nil {
		body = value.FieldByIndex(form.upload).Interface().(Upload)
	} else if form.InBody(method) {
		encoded, err := json.Marshal(q)
		if err != nil {
			return err
		}
		body = Upload{"application/json", bytes.NewReader(encoded)}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path+"?"+query.Encode(), body.Body)
	if err != nil {
		return err
	}
	if body.Body != nil {
		request.Header.Set("Content-Type", body.ContentType)
	}
	return c.Send(request, read)
}

// eachLine returns a reader of a list, which calls emit with every whole line,
// newline included. A line is valid only during the call.
func eachLine(emit func([]byte) error) func(io.Reader) error {
	return func(body io.Reader) error {
		lines := bufio.NewReaderSize(body, 64<<10)
		for {
			line, err := lines.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				var rest []byte
				line = bytes.Clone(line)
				rest, err = lines.ReadBytes('\n')
				line = append(line, rest...)
			}
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			case bytes.HasPrefix(line, []byte(failurePrefix)):
				return decodeTo(line, func(f Failure) error { return f.Error })
			}
			if err := emit(line); err != nil {
				return err
			}
		}
	}
}

// Resume repeats a request that is safe to repeat for as long as it fails
// because its server left, unless that keeps happening at once.
func Resume(ctx context.Context, request func() error) error {
	for quick := 0; ; quick++ {
		began := time.Now()
		err := request()
		if time.Since(began) > time.Second {
			quick = 0
		}
		if e, ok := errors.AsType[*Error](err); !ok || e.Code != CodeUnavailable || quick == 100 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(quick) * time.Millisecond):
		}
	}
}
