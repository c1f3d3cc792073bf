package htmldoc

import (
	"bytes"
	"encoding/xml"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// toUTF8 decodes a body as a browser does. It also returns the encoding, if that is a legacy one.
func toUTF8(contentType string, body []byte) (text []byte, legacy encoding.Encoding) {
	head := body
	if !IsHTML(contentType) {
		head = body[:min(len(body), len(textutil.ByteOrderMark))] // a meta tag is only text there
	}
	enc, name, _ := charset.DetermineEncoding(head, contentType)
	undeclared := enc == charmap.Windows1252 // a declared encoding comes wrapped
	if (undeclared || name == "utf-8") && utf8.Valid(body) {
		return bytes.TrimPrefix(body, []byte(textutil.ByteOrderMark)), nil
	}
	if declared, label := charset.Lookup(xmlEncoding(head)); undeclared && declared != nil {
		enc, name = declared, label
	}
	if name == "utf-8" {
		enc = unicode.UTF8 // and not the library's Nop, which lets bad bytes through
	}
	text, _ = enc.NewDecoder().Bytes(body) // decoders replace bad bytes and never fail
	if !strings.HasPrefix(name, "utf-") {
		legacy = enc
	}
	return bytes.TrimPrefix(text, []byte(textutil.ByteOrderMark)), legacy
}

// xmlEncoding returns the encoding that an XML declaration names, unless it is a form of Unicode.
func xmlEncoding(body []byte) (label string) {
	decoder := xml.NewDecoder(bytes.NewReader(body[:min(len(body), 1024)]))
	decoder.CharsetReader = func(name string, r io.Reader) (io.Reader, error) {
		if !strings.HasPrefix(strings.ToLower(name), "utf") {
			label = name
		}
		return r, nil
	}
	_, _ = decoder.RawToken() // whatever is wrong with the first token, there is then no label
	return label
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
