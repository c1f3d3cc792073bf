package api

import (
	"context"
	"io"
	"reflect"
	"strings"
)

// Operation is a declaration in the form that the server and the command read.
type Operation[S any] interface {
	// Spec describes the operation.
	Spec() Spec
	// Serve reads a request by passing a pointer to decode, and returns how to answer it.
	Serve(receiver S, format Format, decode func(request any) error) (Response, error)
}

// Spec is a declaration without its type parameters.
type Spec struct {
	Route, Command         string
	Summary, Help, Example string
	Group                  Group
	Class                  Class
	Request                Form
	Record, Trailer        reflect.Type // nil if the answer has none
	Formats                []Format     // of a list or a [Command]; the first is the command's default
	ContentType, Filename  string       // of a download
	ReadToken, Temporary   bool
	// Run runs the command with a pointer to its request.
	Run func(ctx context.Context, t Terminal, request any) error
}

// Method returns the HTTP method of the route.
func (s Spec) Method() string {
	method, _, _ := strings.Cut(s.Route, " ")
	return method
}

// Path returns the path of the route.
func (s Spec) Path() string {
	_, path, _ := strings.Cut(s.Route, " ")
	return path
}

// IsList reports whether the route answers with one record a line.
func (s Spec) IsList() bool { return s.Record != nil && s.Formats != nil }

// RecordFields returns the names of a record's JSON fields.
func (s Spec) RecordFields() []string { return columnsOf(s.Record).names() }

// Response is an answer that is yet to be written.
type Response struct {
	Write func(context.Context, io.Writer) error
	// Trial is set if the answer has no end. Its status cannot wait for a first
	// record, so Trial finds any fault in the request beforehand.
	Trial func(context.Context) error
}

// Group is the heading under which --help lists a command.
type Group int

// The groups.
const (
	GroupReport Group = iota
	GroupCrawl
	GroupPage
	GroupOperate
)

// Class is a kind of request. Each has its own slots in the server, so that a flood of one starves no other.
type Class int

// The classes.
const (
	Bulk      Class = iota // takes as long as its data does
	Lookup                 // reads a few cells
	Query                  // has a time limit
	OpenEnded              // waits for the index, and is safe to cut short and ask again
)

// Adapt makes an operation on T one on S.
func Adapt[S, T any](op Operation[T], receiver func(S) T) Operation[S] {
	return adapted[S, T]{op, receiver}
}

type adapted[S, T any] struct {
	Operation[T]
	receiver func(S) T
}

func (a adapted[S, T]) Serve(s S, format Format, decode func(any) error) (Response, error) {
	return a.Operation.Serve(a.receiver(s), format, decode)
}

// respond decodes a Q, and returns the response that write makes of it.
func respond[Q any](decode func(any) error, write func(context.Context, Q, io.Writer) error) (Response, error) {
	var q Q
	err := decode(&q)
	return Response{Write: func(ctx context.Context, w io.Writer) error { return write(ctx, q, w) }}, err
}

// runner gives a command's function the type of [Spec.Run].
func runner[Q any](run func(context.Context, Terminal, Q) error) func(context.Context, Terminal, any) error {
	if run == nil {
		return nil
	}
	return func(ctx context.Context, t Terminal, request any) error { return run(ctx, t, *request.(*Q)) }
}
