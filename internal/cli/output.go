package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

var errClosedPipe = errors.New("standard output is closed")

// output is standard output, buffered. On a terminal nothing passes as a control
// sequence. The buffer keeps its first error, so only long loops need to check.
type output struct {
	*bufio.Writer
	filter io.Closer // nil off a terminal
}

func newOutput(ctx context.Context) *output {
	o := &output{}
	var w io.Writer = stdout{ctx}
	if isTerminal(os.Stdout) {
		filter := transform.NewWriter(w, transform.Chain(runes.Remove(runes.Predicate(func(r rune) bool { return r == '\r' })), runes.Map(harmless)))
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
			return 0, errClosedPipe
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

// line prints one line.
func (o *output) line(format string, args ...any) error {
	_, err := fmt.Fprintf(o, format+"\n", args...)
	return err
}

func (o *output) encode(value any) error {
	encoder := json.NewEncoder(o)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// note prints one line on standard error.
func (o *output) note(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// table prints the rows that fill adds, with their columns aligned.
func (o *output) table(fill func(row func(cells ...any))) error {
	aligned := tabwriter.NewWriter(o, 0, 0, 2, ' ', 0)
	fill(func(cells ...any) {
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = inline(fmt.Sprint(cell))
		}
		fmt.Fprintln(aligned, strings.Join(texts, "\t"))
	})
	return aligned.Flush()
}

// harmless replaces what a terminal would obey, or that would reorder the text around it.
func harmless(r rune) rune {
	if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
		return unicode.ReplacementChar
	}
	return r
}

func printable(text string) string { return strings.Map(harmless, text) }

// inline is like [printable] for text that must stay on its line and in its column.
func inline(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }

const (
	red    = "31"
	yellow = "33"
)

// paint colours text for standard error.
func paint(colour, text string) string {
	if os.Getenv("NO_COLOR") != "" || !animated() {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// animated reports whether standard error takes escape sequences.
func animated() bool { return isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" }

// count writes a number with its noun, such as "1 page" or "2 pages".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
