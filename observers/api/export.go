package api

import (
	"context"
	"encoding/json"
	"io"
	"reflect"
)

// Export is a list in JSON Lines whose last line is a T, such as {"cursor": 7}.
type Export[S, Q, R, T any] struct {
	Route                  string // such as "GET /v1/export/documents"
	Command                string // the usage line, or empty for no command
	Summary, Help, Example string
	Answer                 func(ctx context.Context, s S, q Q, emit func(R) error) (T, error)
}

// Spec implements [Operation].
func (op Export[S, Q, R, T]) Spec() Spec {
	spec := List[S, Q, R]{Route: op.Route, Command: op.Command, Summary: op.Summary, Help: op.Help, Example: op.Example, Formats: []Format{JSONLines}}.Spec()
	spec.Trailer = reflect.TypeFor[T]()
	return spec
}

// Serve implements [Operation].
func (op Export[S, Q, R, T]) Serve(s S, _ Format, decode func(any) error) (Response, error) {
	return respond(decode, func(ctx context.Context, q Q, w io.Writer) error {
		encoder := newJSONEncoder(w)
		trailer, err := op.Answer(ctx, s, q, func(record R) error { return encoder.Encode(&record) })
		if err != nil {
			return err
		}
		return encoder.Encode(trailer)
	})
}

// Each sends the request, calls emit with every record, and returns the last line.
func (op Export[S, Q, R, T]) Each(ctx context.Context, c Client, q Q, emit func(R) error) (trailer T, err error) {
	var last []byte
	err = send(ctx, c, op.Route, q, "", eachLine(func(line []byte) (err error) {
		if last != nil {
			err = decodeTo(last, emit)
		}
		last = append(last[:0], line...)
		return err
	}))
	if err == nil {
		err = json.Unmarshal(last, &trailer)
	}
	return trailer, err
}
