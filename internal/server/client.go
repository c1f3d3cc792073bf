package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"reflect"
	"time"
)

// Client makes a connection to whichever process serves the index now. Each
// request has one of its own, so that the server may change between two.
type Client func(context.Context) (net.Conn, error)

// Call sends the request and returns the answer.
func (op Single[Q, R]) Call(ctx context.Context, c Client, q Q) (answer R, err error) {
	err = c.exchange(ctx, op.route, q, "", nil, func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	return answer, err
}

// Call streams keys as the request's body, and returns the answer.
func (op Upload[Q, R]) Call(ctx context.Context, c Client, q Q, keys iter.Seq[Key]) (answer R, err error) {
	body, w := io.Pipe()
	defer body.Close()
	go func() {
		buffer := bufio.NewWriterSize(w, streamBuffer)
		encoder := newJSONEncoder(buffer)
		for key := range keys {
			if encoder.Encode(PageRequest{key}) != nil {
				break // the buffer keeps the error
			}
		}
		w.CloseWithError(buffer.Flush())
	}()
	err = c.exchange(ctx, op.route, q, "", body, func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	return answer, err
}

// Each calls emit with every record of the list.
func (op List[Q, R]) Each(ctx context.Context, c Client, q Q, emit func(R) error) error {
	return op.Lines(ctx, c, q, "", func(line []byte) error {
		var record R
		if err := json.Unmarshal(line, &record); err != nil {
			return err
		}
		return emit(record)
	})
}

// Lines calls emit with every whole line of the list as the server wrote it,
// newline included. A line is valid only during the call.
func (op List[Q, R]) Lines(ctx context.Context, c Client, q Q, format Format, emit func([]byte) error) error {
	if format == JSONLines {
		format = ""
	}
	return c.exchange(ctx, op.route, q, format, nil, func(body io.Reader) error {
		lines := bufio.NewReaderSize(body, streamBuffer)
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
				return readFailure(bytes.NewReader(line))
			}
			if err := emit(line); err != nil {
				return err
			}
		}
	})
}

// Copy writes the answer to w.
func (op Download[Q]) Copy(ctx context.Context, c Client, q Q, w io.Writer) error {
	return c.exchange(ctx, op.route, q, "", nil, func(body io.Reader) error {
		_, err := io.Copy(w, body)
		return err
	})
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

// exchange sends one request, and gives a successful response to read.
func (c Client) exchange(ctx context.Context, r *route, q any, format Format, body io.Reader, read func(io.Reader) error) (err error) {
	request, err := r.newRequest(q, format, body)
	if err != nil {
		return err
	}
	conn, err := c(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = ctx.Err()
		}
	}()
	// The server may answer before it has read all, and if it has gone the read fails too.
	go func() { _ = request.Write(conn) }()
	response, err := http.ReadResponse(bufio.NewReaderSize(conn, streamBuffer), request) //nolint:bodyclose // closing the connection does, without draining
	switch {
	case err != nil:
		return lost(err)
	case response.StatusCode == http.StatusOK:
		return read(lossyBody{response.Body})
	case response.Header.Get("Content-Type") == jsonType[0]:
		return readFailure(lossyBody{response.Body})
	}
	return fmt.Errorf("the request was refused: %s", response.Status)
}

func (r *route) newRequest(q any, format Format, body io.Reader) (*http.Request, error) {
	query := r.parameters.encode(reflect.ValueOf(q))
	if format != "" {
		query.Set("format", string(format))
	}
	if r.jsonBody {
		encoded, err := json.Marshal(q)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(encoded)
	}
	request, err := http.NewRequest(r.method, "http://localhost"+r.path+"?"+query.Encode(), body)
	if err != nil {
		return nil, err
	}
	if request.Close = true; body != nil {
		request.Header["Content-Type"] = linesType
	}
	return request, nil
}

func readFailure(r io.Reader) error {
	f := failure{&Error{}}
	if err := json.NewDecoder(r).Decode(&f); err != nil {
		return err
	}
	return f.Error
}

func lost(cause error) error {
	return &Error{CodeUnavailable, fmt.Sprintf("the process that holds the store broke off its answer (%v)", cause), "run the command again"}
}

// lossyBody tells a broken connection from the errors of whoever consumes it.
type lossyBody struct{ io.Reader }

func (b lossyBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = lost(err)
	}
	return n, err
}
