// Package sitemap reads sitemaps.
package sitemap

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/net/html/charset"

	"example.com/percolator/internal/bytesize"
	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// Limits on one sitemap. The protocol's own are 50 MiB and 50,000 entries.
const (
	maxSitemapBytes   = 64 << 20
	maxSitemapEntries = 500_000
)

// Sitemap holds the keys that a sitemap or a sitemap index lists, sorted and distinct.
type Sitemap struct {
	Pages, Sitemaps []string
}

// Parse reads the body at key as an XML sitemap, a sitemap index or a text file of URLs,
// gzipped or not. It reports false if the body is none of these, and true with an error for a
// sitemap that is damaged or past a limit.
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
	text := bufio.NewReader(textutil.WithoutBOM(http.MaxBytesReader(nil, io.NopCloser(source), maxSitemapBytes)))
	entries := sitemapEntries{base: key}
	var root string
	var err error
	switch head, _ := text.Peek(1024); {
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")):
		root, err = entries.readXML(text)
	case urlkey.IsAbsolute(string(bytes.TrimSpace(head))):
		root, err = entries.readLines(text)
	}
	switch {
	case root == "":
		return Sitemap{}, false, nil
	case errors.As(err, new(*http.MaxBytesError)):
		return Sitemap{}, true, fmt.Errorf("the sitemap is over the limit of %s", bytesize.Format(maxSitemapBytes))
	case err != nil:
		return Sitemap{}, true, fmt.Errorf("the sitemap cannot be read: %w", err)
	case root == "sitemapindex":
		return Sitemap{Sitemaps: textutil.SortedSet(entries.keys)}, true, nil
	}
	return Sitemap{Pages: textutil.SortedSet(entries.keys)}, true, nil
}

type sitemapEntries struct {
	base  string
	keys  []string
	bytes int
}

func (e *sitemapEntries) add(location string) error {
	if location = strings.TrimSpace(location); location == "" {
		return nil
	}
	if key, ok := urlkey.Resolve(e.base, location); ok {
		e.keys, e.bytes = append(e.keys, key), e.bytes+len(key)
	}
	switch {
	case len(e.keys) > maxSitemapEntries:
		return fmt.Errorf("it has more entries than the limit of %d", maxSitemapEntries)
	case e.bytes > maxSitemapBytes:
		return &http.MaxBytesError{Limit: maxSitemapBytes}
	}
	return nil
}

// readXML returns the name of the root element, or "" if it is not that of a sitemap.
func (e *sitemapEntries) readXML(r io.Reader) (root string, err error) {
	decoder := xml.NewDecoder(r)
	decoder.Strict = false // a bare & in a URL is common
	decoder.CharsetReader = func(name string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(name), "utf") { // decoded already
			return r, nil
		}
		return charset.NewReaderLabel(name, r)
	}
	const locationDepth = 3 // urlset, url, loc; the loc of an image is deeper
	var location []byte
	for depth := 0; ; {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			err = errors.New("it is cut short")
		}
		if err != nil {
			return root, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; depth == 1 {
				if root = token.Name.Local; root != "urlset" && root != "sitemapindex" {
					return "", nil
				}
			}
			location = location[:0]
		case xml.CharData:
			location = append(location, token...)
		case xml.EndElement:
			if depth == locationDepth && token.Name.Local == "loc" {
				err = e.add(string(location))
			}
			if depth--; depth <= 0 || err != nil {
				return root, err
			}
		}
	}
}

// readLines reads a text sitemap, which holds nothing but URLs. It returns "" for any other text.
func (e *sitemapEntries) readLines(r io.Reader) (root string, err error) {
	lines := bufio.NewScanner(r)
	for err == nil && lines.Scan() {
		line := strings.TrimSpace(lines.Text())
		if line != "" && (!urlkey.IsAbsolute(line) || strings.ContainsAny(line, " \t")) && lines.Err() == nil {
			return "", nil
		}
		err = e.add(line)
	}
	return "urlset", errors.Join(err, lines.Err())
}
