package api

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Command is a command with no route, for what a plain declaration cannot say. Its Q
// holds all its arguments and flags, and usually embeds the request of a route.
type Command[S, Q any] struct {
	Command                string // the usage line
	Summary, Help, Example string
	Group                  Group
	Params                 []Param  // for the request's field of type [Values]
	Formats                []Format // the words that --format takes, of which the first is the default
	// Temporary gives the command an empty index that is deleted afterwards, unless --data or --store is given.
	Temporary bool
	// Run does the work. Without it, the declaration is only the help of a command that other operations share.
	Run func(context.Context, Terminal, Q) error
}

// Spec implements [Operation].
func (c Command[S, Q]) Spec() Spec {
	return Spec{
		Command: c.Command, Summary: c.Summary, Help: c.Help, Example: c.Example, Group: c.Group,
		Request: formOf[Q](c.Params), Formats: c.Formats, Temporary: c.Temporary, Run: runner(c.Run),
	}
}

// Serve implements [Operation]. It always fails, since a command has no route.
func (c Command[S, Q]) Serve(S, Format, func(any) error) (Response, error) {
	return Response{}, errors.ErrUnsupported
}

// Printer is standard output. On a terminal, nothing that it is given passes as
// a control sequence. It keeps its first error, so callers need not check.
type Printer interface {
	io.Writer
	// Line prints one line. Pass text from a page through [Inline].
	Line(format string, args ...any)
	// ColourLine is like Line, in colour if the output is a terminal.
	ColourLine(colour Colour, format string, args ...any)
	// Table prints the rows that fill adds, aligned. An empty row starts another table.
	Table(fill func(row func(cells ...any)))
}

// Terminal is what a command runs in: its output, and its way to the index.
type Terminal interface {
	Client
	Printer
	// Format returns what --format or --json chose.
	Format() Format
	// Note prints one line on standard error, after what has been printed so far.
	Note(format string, args ...any)
	// Flush sends what has been printed, and returns the first error of the output.
	Flush() error
	// Err returns that error without sending.
	Err() error
	// Exec runs another command, such as "ingest", on the same index.
	Exec(ctx context.Context, args ...string) error
	// Link returns the daemon's URL for a path that takes a read token, with that token.
	Link(path string) (string, error)
}

// Colour is a terminal's code for a colour.
type Colour int

// The colours.
const (
	Bold   Colour = 1
	Red    Colour = 31
	Green  Colour = 32
	Yellow Colour = 33
	Cyan   Colour = 36
)

// ErrOutputClosed means that the reader of standard output has gone. A command that returns it exits with 0.
var ErrOutputClosed = errors.New("standard output is closed")

// The exit statuses.
const (
	StatusDone = iota
	StatusFailed
	StatusUsage
	StatusFound // a check found something
)

// Exit is an error that ends a command with a status. With no cause, nothing is printed.
type Exit struct {
	Status int
	Cause  error
	Hint   string
}

func (e *Exit) Error() string { return fmt.Sprint(e.Cause) }

// Usage returns the error for a command line that makes no sense.
func Usage(format string, args ...any) error {
	return &Exit{Status: StatusUsage, Cause: fmt.Errorf(format, args...)}
}

// Findings returns the result of a check that printed so many findings, and
// ended with err. A reader that stops early does not turn them into a success.
func Findings(found int, err error) error {
	if found > 0 && (err == nil || errors.Is(err, ErrOutputClosed)) {
		return &Exit{Status: StatusFound}
	}
	return err
}
