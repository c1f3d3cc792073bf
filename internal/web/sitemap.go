package web

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// ParseSitemap reads the body at key as an XML sitemap, a sitemap index or a text file of URLs,
// gzipped or not. It reports false if the body is none of these, and true with an error for a
// sitemap that is damaged or past a limit.
func ParseSitemap(key string, body []byte) (Sitemap, bool, error) {
	var source io.Reader = bytes.NewReader(body)
	if bytes.HasPrefix(body, []byte(gzipMagic)) {
		unzipped, err := gzip.NewReader(source)
		if err != nil {
			return Sitemap{}, false, nil
		}
		source = unzipped
	} else if head := bytes.ToLower(body[:min(len(body), 14)]); string(head) == "<!doctype html" {
		return Sitemap{}, false, nil
	}
	text := bufio.NewReader(withoutBOM(&cappedReader{source, maxSitemapBytes}))
	entries := sitemapEntries{base: key}
	var root string
	var err error
	switch head, _ := text.Peek(1024); {
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")):
		root, err = entries.readXML(text)
	case isAbsolute(string(bytes.TrimSpace(head))):
		root, err = entries.readLines(text)
	}
	switch {
	case root == "":
		return Sitemap{}, false, nil
	case errors.Is(err, errTooLarge):
		return Sitemap{}, true, fmt.Errorf("the sitemap is over the limit of %s", FormatSize(maxSitemapBytes))
	case err != nil:
		return Sitemap{}, true, fmt.Errorf("the sitemap cannot be read: %w", err)
	case root == "sitemapindex":
		return Sitemap{Sitemaps: sortedSet(entries.keys)}, true, nil
	}
	return Sitemap{Pages: sortedSet(entries.keys)}, true, nil
}

// withoutBOM drops a byte order mark, and turns UTF-16 that has one into UTF-8.
func withoutBOM(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func isAbsolute(ref string) bool {
	scheme, rest := cutScheme(ref)
	return isWebScheme(scheme) && strings.HasPrefix(rest, "//")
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
	if key, ok := Resolve(e.base, location); ok {
		e.keys, e.bytes = append(e.keys, key), e.bytes+len(key)
	}
	switch {
	case len(e.keys) > maxSitemapEntries:
		return fmt.Errorf("it has more entries than the limit of %d", maxSitemapEntries)
	case e.bytes > maxSitemapBytes:
		return errTooLarge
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
		if line != "" && (!isAbsolute(line) || strings.ContainsAny(line, " \t")) && lines.Err() == nil {
			return "", nil
		}
		err = e.add(line)
	}
	return "urlset", errors.Join(err, lines.Err())
}
