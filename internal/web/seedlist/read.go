// Package seedlist reads lists of URLs as people save them.
package seedlist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"example.com/percolator/internal/bytesize"
	"example.com/percolator/internal/web/internal/textutil"
)

const (
	maxSeedLine = 128 << 10
	// seedLookahead is how many lines decide a list's layout, and how many a quoted cell may span.
	seedLookahead = 100
)

// LineError reports a line of a seed list that holds no usable URL.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Unwrap returns the cause.
func (e *LineError) Unwrap() error { return e.Err }

// Read streams the keys in a seed list: one URL a line, or one column of a table. A bad line
// yields a *LineError and reading goes on; any other error ends the sequence.
func Read(r io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		lines := newSeedLines(r)
		var sample []seedLine
		for len(sample) < seedLookahead && lines.peek(0) != nil {
			sample = append(sample, lines.take())
		}
		layout := detectLayout(sample)
		for len(sample) > 0 || lines.peek(0) != nil {
			var line seedLine
			if len(sample) > 0 {
				line, sample = sample[0], sample[1:]
			} else {
				line = lines.take()
			}
			key, err := layout.read(line)
			if err != nil {
				err = &LineError{line.number, err}
			}
			if (key != "" || err != nil) && !yield(key, err) {
				return
			}
		}
		if err := lines.scanner.Err(); err != nil {
			yield("", err)
		}
	}
}

// seedLine is a line that is neither blank nor a comment.
type seedLine struct {
	number int
	text   string
	err    error
}

// seedLines splits a list at CR, LF or CRLF, and can look ahead.
type seedLines struct {
	scanner  *bufio.Scanner
	number   int
	skipping bool // the rest of a line that was too long
	ahead    []seedLine
}

func newSeedLines(r io.Reader) *seedLines {
	lines := &seedLines{scanner: bufio.NewScanner(textutil.WithoutBOM(r))}
	lines.scanner.Buffer(nil, 2*maxSeedLine)
	lines.scanner.Split(lines.split)
	return lines
}

func (l *seedLines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	complete := end >= 0 && (data[end] == '\n' || end+1 < len(data) || atEOF)
	switch {
	case complete:
		advance = end + 1
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			advance++
		}
	case end < 0 && len(data) > 0 && (atEOF || len(data) > maxSeedLine):
		advance, end = len(data), len(data)
	default:
		return 0, nil, nil
	}
	line = data[:end]
	if l.skipping {
		line = data[:0]
	} else {
		l.number++
	}
	l.skipping = !complete
	return advance, line, nil
}

// peek returns the line i places ahead, or nil if the list ends before it.
func (l *seedLines) peek(i int) *seedLine {
	for len(l.ahead) <= i && l.scanner.Scan() {
		raw := l.scanner.Bytes()
		if !utf8.Valid(raw) {
			raw, _ = charmap.Windows1252.NewDecoder().Bytes(raw)
		}
		line := seedLine{number: l.number, text: strings.TrimRightFunc(string(raw), isSpaceOnly)}
		content := strings.TrimLeftFunc(line.text, func(r rune) bool { return textutil.IsBlank(r) || strings.ContainsRune(`,;"`, r) })
		switch {
		case len(l.scanner.Bytes()) > maxSeedLine:
			line.text, line.err = "", fmt.Errorf("the line is longer than %s", bytesize.Format(maxSeedLine))
		case strings.ContainsRune(line.text, 0):
			line.text, line.err = "", errors.New("the line is not text; save the list as CSV or UTF-8 text")
		case content == "" && !strings.Contains(line.text, `"`), seedComment.MatchString(line.text):
			continue
		}
		l.ahead = append(l.ahead, line)
	}
	if i < len(l.ahead) {
		return &l.ahead[i]
	}
	return nil
}

// isSpaceOnly spares tabs, which may stand for empty cells.
func isSpaceOnly(r rune) bool { return r != '\t' && textutil.IsBlank(r) }

var (
	seedComment = regexp.MustCompile(`^[\s\x{feff}]*(?:#|//\s|\x60{3})`)
	openCell    = regexp.MustCompile(`(?:^|[,;\t])"(?:[^"]|"")*$`)
	closingCell = regexp.MustCompile(`^(?:[^"]|"")*"(?:[,;\t]|$)`)
)

// take returns the next line, joined with those that a quoted cell in it spans. A quote that is
// never closed swallows nothing.
func (l *seedLines) take() seedLine {
	line, taken := l.ahead[0], 1
	for i := 1; i < seedLookahead && len(line.text) < maxSeedLine && hasOpenCell(line.text) && l.peek(i) != nil; i++ {
		next := l.ahead[i].text
		if !strings.Contains(strings.ReplaceAll(next, `""`, ""), `"`) {
			continue
		}
		if !closingCell.MatchString(next) {
			break
		}
		for ; taken <= i; taken++ {
			line.text += "\n" + l.ahead[taken].text
		}
	}
	l.ahead = l.ahead[taken:]
	return line
}

func hasOpenCell(text string) bool {
	return strings.Count(text, `"`)%2 == 1 && openCell.MatchString(text)
}
