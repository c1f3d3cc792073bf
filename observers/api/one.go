package api

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"reflect"
)

// One is an operation that answers a Q with one R.
type One[S, Q, R any] struct {
	Route                  string // such as "GET /v1/page"
	Command                string // the usage line, or empty for no command
	Summary, Help, Example string
	Group                  Group
	Class                  Class
	Params                 []Param // for the request's field of type [Values]
	Answer                 func(context.Context, S, Q) (R, error)
	// Text prints the answer for people. By default each field gets a line.
	Text func(Printer, R)
}

// Spec implements [Operation].
func (op One[S, Q, R]) Spec() Spec {
	return Spec{
		Route: op.Route, Command: op.Command, Summary: op.Summary, Help: op.Help, Example: op.Example, Group: op.Group, Class: op.Class,
		Request: formOf[Q](op.Params), Record: reflect.TypeFor[R](), Run: runner(op.Print),
	}
}

// Serve implements [Operation].
func (op One[S, Q, R]) Serve(s S, _ Format, decode func(any) error) (Response, error) {
	return respond(decode, func(ctx context.Context, q Q, w io.Writer) error {
		answer, err := op.Answer(ctx, s, q)
		if err != nil {
			return err
		}
		return WriteJSON(w, answer)
	})
}

// Call sends the request and returns the answer.
func (op One[S, Q, R]) Call(ctx context.Context, c Client, q Q) (answer R, err error) {
	err = send(ctx, c, op.Route, q, "", func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	return answer, err
}

// Print sends the request and prints the answer, as the operation's command does.
func (op One[S, Q, R]) Print(ctx context.Context, t Terminal, q Q) error {
	answer, err := op.Call(ctx, t, q)
	switch {
	case err != nil:
		return err
	case t.Format() != Text:
		return WriteJSON(t, answer)
	case op.Text != nil:
		op.Text(t, answer)
	default:
		columns := columnsOf(reflect.TypeFor[R]())
		t.Table(func(row func(...any)) {
			for i, cell := range columns.cells(answer) {
				row(columns[i].name, cmp.Or(cell, "-"))
			}
		})
	}
	return t.Err()
}
