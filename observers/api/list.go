package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
)

// List is an operation that answers a Q with a stream of R.
type List[S, Q, R any] struct {
	Route                  string // such as "GET /v1/duplicates"
	Command                string // the usage line, or empty for no command
	Summary, Help, Example string
	Group                  Group
	Class                  Class
	Params                 []Param // for the request's field of type [Values]
	Answer                 func(ctx context.Context, s S, q Q, emit func(R) error) error

	// Formats are [Text], [JSONLines] and [CSV], unless fewer are named. The first is the command's default.
	Formats []Format
	// Text prints a record for people. By default its cells stand between tabs.
	Text func(Printer, R)
	// Columns and Rows lay a record out as any number of rows of CSV. By default it is one, with its JSON fields.
	Columns []string
	Rows    func(record R, add func(cells ...any))
	// Follows reports whether q asks for a list without end, and returns the request for what is there now.
	Follows func(q Q) (finite Q, follow bool)
}

// Spec implements [Operation].
func (op List[S, Q, R]) Spec() Spec {
	if op.Formats == nil {
		op.Formats = []Format{Text, JSONLines, CSV}
	}
	return Spec{
		Route: op.Route, Command: op.Command, Summary: op.Summary, Help: op.Help, Example: op.Example, Group: op.Group, Class: op.Class,
		Request: formOf[Q](op.Params), Record: reflect.TypeFor[R](), Formats: op.Formats,
		Run: runner(func(ctx context.Context, t Terminal, q Q) error {
			_, err := op.Print(ctx, t, q)
			return err
		}),
	}
}

// Serve implements [Operation].
func (op List[S, Q, R]) Serve(s S, format Format, decode func(any) error) (response Response, err error) {
	var q Q
	if err := decode(&q); err != nil {
		return response, err
	}
	response.Write = func(ctx context.Context, w io.Writer) error {
		emit, err := op.encoder(w, format)
		if err != nil {
			return err
		}
		return op.Answer(ctx, s, q, emit)
	}
	if op.Follows == nil {
		return response, nil
	}
	if finite, follow := op.Follows(q); follow {
		response.Trial = func(ctx context.Context) error {
			if err := op.Answer(ctx, s, finite, func(R) error { return io.EOF }); !errors.Is(err, io.EOF) {
				return err
			}
			return nil
		}
	}
	return response, nil
}

// Each sends the request and calls emit with every record.
func (op List[S, Q, R]) Each(ctx context.Context, c Client, q Q, emit func(R) error) error {
	return send(ctx, c, op.Route, q, "", eachLine(func(line []byte) error { return decodeTo(line, emit) }))
}

func decodeTo[R any](line []byte, emit func(R) error) error {
	var record R
	if err := json.Unmarshal(line, &record); err != nil {
		return err
	}
	return emit(record)
}

// Print sends the request and prints the list, as the operation's command does. It
// returns how many records there were, or for CSV how many lines follow the header.
func (op List[S, Q, R]) Print(ctx context.Context, t Terminal, q Q) (n int, err error) {
	format := t.Format()
	if format == Text {
		emit := op.textPrinter(t)
		err = op.Each(ctx, t, q, func(record R) error {
			n++
			return emit(record)
		})
		return n, err
	}
	// What the server can write is passed on undecoded.
	err = send(ctx, t, op.Route, q, format, eachLine(func(line []byte) error {
		n++
		_, err := t.Write(line)
		return err
	}))
	if format == CSV {
		n = max(n-1, 0)
	}
	return n, err
}

// Printer returns a function that prints one record in the terminal's format. For CSV it first prints the header.
func (op List[S, Q, R]) Printer(t Terminal) (func(R) error, error) {
	if t.Format() == Text {
		return op.textPrinter(t), nil
	}
	return op.encoder(t, t.Format())
}

func (op List[S, Q, R]) textPrinter(t Terminal) func(R) error {
	if op.Text == nil {
		_, rows := op.layout()
		op.Text = func(p Printer, record R) {
			rows(record, func(cells []string) {
				for i, cell := range cells {
					cells[i] = Inline(cell)
				}
				p.Line("%s", strings.Join(cells, "\t"))
			})
		}
	}
	return func(record R) error {
		op.Text(t, record)
		return t.Err()
	}
}

// encoder returns a function that writes one record to w, in one piece.
func (op List[S, Q, R]) encoder(w io.Writer, format Format) (func(R) error, error) {
	if format == CSV {
		header, rows := op.layout()
		return csvEncoder(w, header, rows)
	}
	encoder := newJSONEncoder(w)
	return func(record R) error { return encoder.Encode(&record) }, nil
}

func (op List[S, Q, R]) layout() (header []string, rows func(R, func([]string))) {
	if op.Rows == nil {
		columns := columnsOf(reflect.TypeFor[R]())
		return columns.names(), func(record R, add func([]string)) { add(columns.cells(record)) }
	}
	return op.Columns, func(record R, add func([]string)) {
		op.Rows(record, func(values ...any) {
			cells := make([]string, len(values))
			for i, value := range values {
				cells[i] = Cell(value)
			}
			add(cells)
		})
	}
}
