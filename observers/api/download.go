package api

import (
	"cmp"
	"context"
	"io"
)

// Download is an operation that answers a Q with bytes.
type Download[S, Q any] struct {
	Route                  string // such as "GET /v1/body"
	Command                string // the usage line, or empty for no command
	Summary, Help, Example string
	Group                  Group
	ContentType            string // without one, the answer is an attachment of no known type
	Filename               string // makes it an attachment of that name
	// ReadToken also admits a token in the query that opens this route and no
	// other, for programs that cannot send a header. [Terminal.Link] gives it.
	ReadToken bool
	Answer    func(context.Context, S, Q, io.Writer) error
}

// Spec implements [Operation].
func (op Download[S, Q]) Spec() Spec {
	return Spec{
		Route: op.Route, Command: op.Command, Summary: op.Summary, Help: op.Help, Example: op.Example, Group: op.Group,
		Request: formOf[Q](nil), ContentType: cmp.Or(op.ContentType, "application/octet-stream"), Filename: op.Filename, ReadToken: op.ReadToken,
		Run: runner(func(ctx context.Context, t Terminal, q Q) error { return op.Copy(ctx, t, q, t) }),
	}
}

// Serve implements [Operation].
func (op Download[S, Q]) Serve(s S, _ Format, decode func(any) error) (Response, error) {
	return respond(decode, func(ctx context.Context, q Q, w io.Writer) error { return op.Answer(ctx, s, q, w) })
}

// Copy sends the request and writes the answer to w.
func (op Download[S, Q]) Copy(ctx context.Context, c Client, q Q, w io.Writer) error {
	return send(ctx, c, op.Route, q, "", func(body io.Reader) error {
		_, err := io.Copy(w, body)
		return err
	})
}
