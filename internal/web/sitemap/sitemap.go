// Package sitemap reads sitemaps.
package sitemap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"

	"example.com/percolator/internal/bytesize"
	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// Limits on one sitemap. The protocol's own are 50 MiB and 50,000 entries.
const (
	MaxBytes   = 64 << 20
	maxEntries = 500_000
)

// Sitemap holds the keys that a sitemap or a sitemap index lists, sorted and distinct.
type Sitemap struct {
	Pages, Sitemaps []string
}

// Parse reads the body at key as an XML sitemap, a sitemap index, an RSS or Atom feed or a text
// file of URLs, gzipped or not. It reports false if the body is none of these, and true with an
// error for a sitemap that is damaged or past a limit.
func Parse(key string, body []byte) (Sitemap, bool, error) {
	var source io.Reader = bytes.NewReader(body)
	if bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(source)
		if err != nil {
			return Sitemap{}, false, nil
		}
		source = unzipped
	} else if head := bytes.ToLower(body[:min(len(body), 14)]); string(head) == "<!doctype html" {
		return Sitemap{}, false, nil
	}
	text := bufio.NewReader(textutil.WithoutBOM(http.MaxBytesReader(nil, io.NopCloser(source), MaxBytes)))
	found := entries{base: key}
	var root string
	var err error
	if startsWithMarkup(text) {
		root, err = found.readXML(text)
	} else {
		root, err = found.readLines(text)
	}
	switch {
	case root == "":
		return Sitemap{}, false, nil
	case errors.As(err, new(*http.MaxBytesError)):
		return Sitemap{}, true, fmt.Errorf("the sitemap is over the limit of %s", bytesize.Format(MaxBytes))
	case err != nil:
		return Sitemap{}, true, fmt.Errorf("the sitemap cannot be read: %w", err)
	case root == "sitemapindex":
		return Sitemap{Sitemaps: textutil.SortedSet(found.keys)}, true, nil
	}
	return Sitemap{Pages: textutil.SortedSet(found.keys)}, true, nil
}

func startsWithMarkup(text *bufio.Reader) bool {
	head, _ := text.Peek(text.Size())
	return bytes.HasPrefix(bytes.TrimLeftFunc(head, textutil.IsBlank), []byte("<"))
}

type entries struct {
	base  string
	keys  []string
	bytes int
}

func (e *entries) add(location string) error {
	location = strings.TrimFunc(location, textutil.IsBlank)
	if location == "" {
		return nil
	}
	if key, ok := urlkey.Resolve(e.base, location); ok && urlkey.Fit(key, key) {
		e.keys, e.bytes = append(e.keys, key), e.bytes+len(key)
	}
	switch {
	case len(e.keys) > maxEntries:
		return fmt.Errorf("it has more entries than the limit of %d", maxEntries)
	case e.bytes > MaxBytes:
		return &http.MaxBytesError{Limit: MaxBytes}
	}
	return nil
}
