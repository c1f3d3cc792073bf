package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"example.com/percolator/observers/api"
)

// Client makes a connection to whichever process serves the index now. Each
// request has one of its own, so that the server may change between two.
type Client func(context.Context) (net.Conn, error)

// Send implements [api.Client].
func (c Client) Send(request *http.Request, read func(io.Reader) error) (err error) {
	ctx := request.Context()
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
	request.Close = true
	// The server may answer before it has read all, and if it has gone the read fails too.
	go func() { _ = request.Write(conn) }()
	response, err := http.ReadResponse(bufio.NewReaderSize(conn, streamBuffer), request) //nolint:bodyclose // closing the connection does, without draining
	switch {
	case err != nil:
		return lost(err)
	case response.StatusCode == http.StatusOK:
		return read(lossyBody{response.Body})
	case response.Header.Get("Content-Type") != jsonType[0]:
		return fmt.Errorf("the request was refused: %s", response.Status)
	}
	failure := api.Failure{Error: &api.Error{}}
	if err := json.NewDecoder(lossyBody{response.Body}).Decode(&failure); err != nil {
		return err
	}
	return failure.Error
}

func lost(cause error) error {
	if known, ok := errors.AsType[*api.Error](cause); ok {
		return known
	}
	return api.Errorf(api.CodeUnavailable, "run the command again", "the process that holds the store broke off its answer (%v)", cause)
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
