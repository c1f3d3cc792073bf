package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"text/tabwriter"

	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"example.com/percolator/observers/api"
)

// output is standard output, buffered. On a terminal nothing passes as a control
// sequence. The buffer keeps its first error, so only long loops need to check.
type output struct {
	*bufio.Writer
	raw    stdout
	filter io.Closer // nil off a terminal
}

func newOutput(ctx context.Context) *output {
	o := &output{raw: stdout{ctx}}
	var w io.Writer = o.raw
	if isTerminal(os.Stdout) {
		filter := transform.NewWriter(w, transform.Chain(runes.Remove(runes.Predicate(func(r rune) bool { return r == '\r' })), runes.Map(api.Printable)))
		w, o.filter = filter, filter
	}
	o.Writer = bufio.NewWriterSize(w, 64<<10)
	return o
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// stdout is standard output, where a write that a full pipe blocks ends with ctx.
type stdout struct{ ctx context.Context }

func (s stdout) Write(p []byte) (int, error) {
	done, own := make(chan error, 1), append([]byte(nil), p...)
	go func() {
		_, err := os.Stdout.Write(own)
		done <- err
	}()
	// Windows reports a closed pipe as ERROR_BROKEN_PIPE or ERROR_NO_DATA.
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232)
	select {
	case <-s.ctx.Done():
		return 0, s.ctx.Err()
	case err := <-done:
		switch {
		case err == nil:
			return len(p), nil
		case errors.Is(err, syscall.EPIPE), runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, noData)):
			return 0, api.ErrOutputClosed
		}
		return 0, err
	}
}

func (o *output) close() error {
	err := o.Flush()
	if err == nil && o.filter != nil {
		err = o.filter.Close()
	}
	if err != nil {
		return err
	}
	return os.Stdout.Close()
}

func (o *output) onTerminal() bool { return o.filter != nil }

// Err implements [api.Terminal].
func (o *output) Err() error {
	_, err := o.Write(nil)
	return err
}

// Line implements [api.Printer].
func (o *output) Line(format string, args ...any) { fmt.Fprintf(o, format+"\n", args...) }

// ColourLine implements [api.Printer]. Its escape sequences go around the filter, and its text does not.
func (o *output) ColourLine(colour api.Colour, format string, args ...any) {
	if !o.onTerminal() || !wantsColour() || o.Flush() != nil {
		o.Line(format, args...)
		return
	}
	fmt.Fprint(o.raw, escape(colour, printable(strings.ReplaceAll(fmt.Sprintf(format, args...), "\r", ""))))
	o.Line("")
}

// Note implements [api.Terminal].
func (o *output) Note(format string, args ...any) {
	_ = o.Flush() // the buffer keeps the error
	note("%s", printable(fmt.Sprintf(format, args...)))
}

// note prints one line on standard error.
func note(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// Table implements [api.Printer].
func (o *output) Table(fill func(row func(cells ...any))) {
	aligned := tabwriter.NewWriter(o, 0, 0, 2, ' ', 0)
	fill(func(cells ...any) {
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = api.Inline(fmt.Sprint(cell))
		}
		fmt.Fprintln(aligned, strings.Join(texts, "\t"))
	})
	_ = aligned.Flush() // the buffer keeps the error
}

func printable(text string) string { return strings.Map(api.Printable, text) }

func wantsColour() bool { return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" }

func escape(colour api.Colour, text string) string {
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, text)
}

// paint colours text for standard error.
func paint(colour api.Colour, text string) string {
	if !wantsColour() || !animated() {
		return text
	}
	return escape(colour, text)
}

// animated reports whether standard error takes escape sequences.
func animated() bool { return isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" }
