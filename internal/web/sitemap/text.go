package sitemap

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

const (
	maxLine = 1 << 20
	// maxStrayLines is by how many the other lines may outnumber the URLs so far.
	maxStrayLines = 10
)

// readLines reads a text sitemap, most of whose lines are URLs. It returns "" for any other text.
func (e *entries) readLines(r io.Reader) (root string, err error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	lines.Split(splitLines)
	lead := 0 // of URLs over other lines
	for lead >= -maxStrayLines && err == nil && lines.Scan() {
		switch line := strings.TrimFunc(lines.Text(), textutil.IsBlank); {
		case line == "" || line[0] == '#':
		case !isURL(line):
			lead--
		case !utf8.ValidString(line):
			lead, err = lead+1, fmt.Errorf("%q is not UTF-8 text", urlkey.Printable(line))
		default:
			lead, err = lead+1, e.add(line)
		}
	}
	if lead <= 0 {
		return "", nil
	}
	return "urlset", cmp.Or(err, lines.Err())
}

// isURL allows a space inside a file's name, but not a sentence that begins with a URL.
func isURL(line string) bool {
	first, _, hasSpace := strings.Cut(line, " ")
	return urlkey.IsAbsolute(line) && !strings.Contains(line, "\t") &&
		(!hasSpace || strings.Count(first, "/") > 2 && !strings.HasSuffix(first, "/"))
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}
