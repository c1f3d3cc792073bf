// Package textutil holds the small text functions that the web packages share.
package textutil

import (
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Alphanumerics are the ASCII letters and digits.
const Alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// ByteOrderMark is that of UTF-8.
const ByteOrderMark = "\ufeff"

// ByteSet returns a table that is true for each byte of members.
func ByteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

// IndexAnyOrEnd is strings.IndexAny, with len(s) for no match.
func IndexAnyOrEnd(s, chars string) int {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return i
	}
	return len(s)
}

// Truncate cuts s to at most n bytes, between characters.
func Truncate(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// IsBlank includes the invisible characters that copying and pasting leaves around a URL.
func IsBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

// SortedSet sorts s in place and drops its duplicates.
func SortedSet(s []string) []string {
	slices.Sort(s)
	return slices.Compact(s)
}

// WithoutBOM drops a byte order mark, and turns UTF-16 that has one into UTF-8.
func WithoutBOM(r io.Reader) io.Reader {
	return transform.NewReader(r, textunicode.BOMOverride(transform.Nop))
}

// MediaType returns a Content-Type in lower case, without its parameters.
func MediaType(contentType string) string {
	return strings.ToLower(strings.TrimSpace(contentType[:IndexAnyOrEnd(contentType, ";,")]))
}
