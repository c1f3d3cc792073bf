package seedlist

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// maxHeadings is how many rows without a URL may open a list as its title and header.
const maxHeadings = 10

// seedLayout says where the URLs of a seed list are.
type seedLayout struct {
	separator     rune // 0 for one URL a line
	column, width int
	firstRow      int    // the number of the first line that is no heading
	header        string // the last heading, which joined files repeat
	buffer        *bufio.Reader
}

// detectLayout takes the separator under which the sample reads best as a table, if there is any.
func detectLayout(sample []seedLine) *seedLayout {
	best, bestScore := &seedLayout{}, 0
	for _, separator := range "\t;," {
		table := &seedLayout{separator: separator, buffer: bufio.NewReader(nil)}
		if score := table.fit(sample); score > bestScore {
			best, bestScore = table, score
		}
	}
	for i, line := range sample[:min(len(sample), maxHeadings+1)] {
		cell := best.cell(line.text)
		if urlHeading.MatchString(cell) && (best.separator != 0 || strings.EqualFold(cell, "url")) {
			best.firstRow, best.header = line.number+1, line.text
		} else if _, err := seedKey(cell); err == nil || line.err != nil || brokenURL.MatchString(cell) {
			if best.header == "" && i > 0 {
				best.firstRow, best.header = line.number, sample[i-1].text
			}
			break
		}
	}
	return best
}

var (
	brokenURL  = regexp.MustCompile(`(?i)^(\S*:/|https?\W|www\.)`)
	urlHeading = regexp.MustCompile(`(?i)^((page|seed|site|start|web)[ _-]?)?(urls?|uri|address|links?|website|site|seeds?|loc)$`)
)

// fit finds the column of URLs, and scores the table by it. The score is 0 if this is no table.
func (l *seedLayout) fit(sample []seedLine) int {
	var header []string
	var rows [][]string
	scores, widths := map[int]int{}, map[int]int{}
	for _, line := range sample {
		cells, found := l.split(line.text), false
		cells = cells[:min(len(cells), 1000)]
		for i, cell := range cells {
			if score := urlScore(unwrap(cell)); score > 0 {
				scores[i], found = scores[i]+score, true
				if scores[i] > scores[l.column] || scores[i] == scores[l.column] && i < l.column {
					l.column = i
				}
			}
		}
		if found {
			rows = append(rows, cells)
			widths[len(cells)]++
			if widths[len(cells)] > widths[l.width] {
				l.width = len(cells)
			}
		} else if len(rows) == 0 && (namedColumn(header) < 0 || namedColumn(cells) >= 0) {
			header = cells
		}
	}
	named := namedColumn(header)
	if len(header) == 1 && strings.EqualFold(unwrap(header[0]), "url") && l.separator != '\t' {
		return 0
	}
	if named >= 0 && 2*scores[named] > scores[l.column] {
		l.column = named
	}
	hasHeader := len(header) > 1 && (named >= 0 || len(header) == l.width)
	if hasHeader {
		l.width = len(header)
	}
	if l.width < 2 || !hasHeader && !l.isTableWithoutHeader(rows) {
		return 0
	}
	score := scores[l.column] + widths[l.width]
	if hasHeader {
		score += len(rows)
	}
	return score
}

func namedColumn(header []string) int {
	return slices.IndexFunc(header, func(name string) bool { return urlHeading.MatchString(unwrap(name)) })
}

// isTableWithoutHeader tells rows of cells from URLs that hold the separator.
func (l *seedLayout) isTableWithoutHeader(rows [][]string) bool {
	even, distinct := true, map[string]bool{}
	for _, cells := range rows {
		if len(cells) == l.width {
			url, rest := cells[0], strings.Join(cells[1:], "")
			// No single URL would read like this.
			if l.separator == '\t' || urlScore(unwrap(url)) == 0 || rest == "" || strings.Contains(rest, " ") ||
				strings.HasSuffix(url, "/") || !strings.Contains(strings.Replace(url, "//", "", 1), "/") {
				return true
			}
		}
		even = even && len(cells) == l.width && !strings.ContainsAny(cells[0], "?@") && !strings.ContainsAny(cells[1], "=/.")
		distinct[cells[0]] = true
	}
	return even && len(rows) > 1 && len(distinct) == len(rows)
}

// urlScore is 3 for a URL, 2 for a public hostname without a scheme, 1 for another and 0 for the rest.
func urlScore(cell string) int {
	key, err := seedKey(cell)
	if err != nil {
		return 0
	}
	if urlkey.IsAbsolute(cell) {
		return 3
	}
	if _, public := publicsuffix.PublicSuffix(urlkey.Hostname(key)); public {
		return 2
	}
	return 1
}

func (l *seedLayout) split(text string) []string {
	if !strings.Contains(text, `"`) {
		return strings.Split(text, string(l.separator))
	}
	l.buffer.Reset(strings.NewReader(text))
	reader := csv.NewReader(l.buffer)
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = l.separator, true, l.separator != '\t'
	cells, err := reader.Read()
	if err != nil {
		return []string{text}
	}
	return cells
}

// cell returns the part of a line that should be a URL.
func (l *seedLayout) cell(text string) string {
	if l.separator == 0 {
		return unwrap(text)
	}
	cells := l.split(text)
	if l.column >= len(cells) {
		if len(cells) == 1 && urlkey.IsAbsolute(unwrap(text)) { // a bare URL added below a table
			return unwrap(text)
		}
		return ""
	}
	// Surplus cells are the rest of a URL that holds the separator and was not quoted, if they can be.
	surplus := cells[l.column : l.column+1+max(len(cells)-l.width, 0)]
	if whole := strings.Join(surplus, string(l.separator)); !slices.Contains(surplus, "") &&
		!strings.ContainsAny(strings.TrimSpace(whole), " \t") && !strings.HasPrefix(cells[min(l.column+len(surplus), len(cells)-1)], " ") {
		return unwrap(whole)
	}
	return unwrap(cells[l.column])
}

// read returns the key on a line, or "" for a line to pass over.
func (l *seedLayout) read(line seedLine) (string, error) {
	if line.err != nil || line.number < l.firstRow || line.text == l.header || strings.Trim(line.text, "\",; \t") == "" {
		return "", line.err
	}
	cell := l.cell(line.text)
	if cell == "" && l.separator != 0 {
		return "", fmt.Errorf("column %d, which holds the URLs, is empty", l.column+1)
	}
	return seedKey(cell)
}

var (
	listMarker = regexp.MustCompile(`^(?:[-*•]|\d+[.)])\s+`)
	secondURL  = regexp.MustCompile(`(?i)\shttps?://`)
)

// unwrap takes off what people put around a URL: spaces, a bullet, quotes and a comment.
func unwrap(cell string) string {
	cell = strings.TrimFunc(cell, textutil.IsBlank)
	if strings.ContainsAny(cell, " \t") {
		cell = listMarker.ReplaceAllString(cell, "")
		for _, comment := range []string{" #", "\t#"} {
			cell, _, _ = strings.Cut(cell, comment)
		}
		cell = strings.TrimFunc(cell, textutil.IsBlank)
	}
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"<", ">"}, {"“", "”"}, {"‘", "’"}} {
		if inner, ok := strings.CutPrefix(cell, pair[0]); ok {
			cell = strings.TrimFunc(strings.TrimSuffix(strings.TrimRight(inner, ",;"), pair[1]), textutil.IsBlank)
		}
	}
	return cell
}

// seedKey is urlkey.Parse for a file, where a stray word or number must not pass for a host.
func seedKey(cell string) (string, error) {
	if strings.ContainsAny(cell, "\t\n") || strings.Contains(cell, " ") && secondURL.MatchString(cell) {
		return "", errors.New("expected one URL and nothing else")
	}
	key, err := urlkey.Parse(cell)
	if err != nil {
		return "", err
	}
	host := urlkey.Hostname(key)
	_, isAddress := urlkey.HostAddress(host)
	switch {
	case strings.ContainsAny(host, `,;"'()=&*!$+{}`):
		return "", fmt.Errorf("%q is not a usable URL: its host is malformed", urlkey.Printable(cell))
	case urlkey.IsAbsolute(cell), isAddress && strings.HasPrefix(cell, host):
	case isAddress, !strings.Contains(strings.Trim(host, "."), ".") && host != "localhost" && strings.HasSuffix(urlkey.Origin(key), host):
		return "", fmt.Errorf("%q does not look like a URL; if it is one, put http:// or https:// before it", urlkey.Printable(cell))
	}
	return key, nil
}
