package htmldoc

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// lateCharset finds the declarations that browsers honour and the library's scan of the first
// kilobyte misses: a meta element further down, and an XML declaration.
var lateCharset = regexp.MustCompile(`(?i)<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)`)

// toUTF8 decodes a body as a browser does. It also returns the encoding, if that is a legacy one.
func toUTF8(contentType string, body []byte) (text []byte, legacy encoding.Encoding) {
	enc, name, _ := charset.DetermineEncoding(body, contentType)
	undeclared := enc == charmap.Windows1252 || enc == encoding.Nop
	if (undeclared || name == "utf-8") && utf8.Valid(body) {
		return bytes.TrimPrefix(body, []byte(textutil.ByteOrderMark)), nil
	}
	if undeclared {
		if match := lateCharset.FindSubmatch(body[:min(len(body), 64<<10)]); match != nil {
			name = string(match[1])
		}
		if enc, name = charset.Lookup(name); enc == nil {
			enc = charmap.Windows1252
		}
	}
	text, _ = enc.NewDecoder().Bytes(body) // decoders replace bad bytes and never fail
	if !strings.HasPrefix(name, "utf-") {
		legacy = enc
	}
	return bytes.TrimPrefix(text, []byte(textutil.ByteOrderMark)), legacy
}

var characterReference = regexp.MustCompile(`&#(\d+);`)

// encodeQuery escapes the query of a reference in its page's legacy encoding, as a browser does.
func encodeQuery(ref string, legacy encoding.Encoding) string {
	path, query, _ := strings.Cut(ref, "?")
	if utf8.RuneCountInString(query) == len(query) {
		return ref
	}
	query, err := encoding.HTMLEscapeUnsupported(legacy.NewEncoder()).String(query)
	if err != nil {
		return ref
	}
	return path + "?" + urlkey.EscapeHighBytes(characterReference.ReplaceAllString(query, "%26%23${1}%3B"))
}
