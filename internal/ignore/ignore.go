// Package ignore reads the file whose patterns silence findings.
package ignore

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/percolator/internal/web/urlkey"
)

// FileName is what the file is called.
const FileName = ".percolatorignore"

// List is the lines of the file. The nil List silences nothing.
type List []line

// line silences what all of its words match.
type line struct {
	rule           string
	targets, pages []pattern
}

// pattern matches as a regular expression, and also as it is written, so that a URL can be pasted.
type pattern struct {
	text       string
	expression *regexp.Regexp // nil for a URL that is no regular expression
}

func (p pattern) matches(url string) bool {
	found := func(in string) bool {
		return strings.Contains(in, p.text) || p.expression != nil && p.expression.MatchString(in)
	}
	return found(url) || strings.Contains(url, "%") && found(urlkey.PercentDecode(url))
}

// Read reads the file in a folder, if there is one.
func Read(folder fs.FS) (List, error) {
	raw, err := fs.ReadFile(folder, FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	}
	if err != nil {
		return nil, err
	}
	var list List
	for i, text := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw)), "\n") {
		l, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", FileName, i+1, err)
		}
		if l.rule != "" || len(l.targets)+len(l.pages) > 0 {
			list = append(list, l)
		}
	}
	return list, nil
}

func parse(text string) (l line, err error) {
	for _, word := range strings.Fields(text) {
		if strings.HasPrefix(word, "#") {
			break
		}
		if !utf8.ValidString(word) || strings.ContainsRune(word, 0) {
			return l, errors.New("it is not UTF-8; save the file in that encoding")
		}
		if rule, ok := strings.CutPrefix(word, "rule:"); ok && rule != "" {
			l.rule = rule
			continue
		}
		to := &l.targets
		if rest, ok := strings.CutPrefix(word, "page:"); ok {
			word, to = rest, &l.pages
		}
		if word == "" || word == "rule:" {
			return l, errors.New("write rule:NAME and page:PATTERN with no space after the colon")
		}
		expression, err := regexp.Compile(word)
		if err != nil && !urlkey.IsAbsolute(word) {
			return l, fmt.Errorf(`%q is neither a URL nor a regular expression, such as \.pdf$: %w`, word, err)
		}
		*to = append(*to, pattern{word, expression})
	}
	return l, nil
}

// Silences reports whether a line matches a finding. One that has no target is taken to be about its page.
func (list List) Silences(rule, page, target string) bool {
	if target == "" {
		target = page
	}
	all := func(patterns []pattern, url string) bool {
		return !slices.ContainsFunc(patterns, func(p pattern) bool { return !p.matches(url) })
	}
	return slices.ContainsFunc(list, func(l line) bool {
		return (l.rule == "" || l.rule == rule) && all(l.targets, target) && all(l.pages, page)
	})
}
