package fetch

import (
	"mime"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// extractMediaType is the Fetch standard's "extract a MIME type", for the values of Content-Type. It
// keeps only the charset of the parameters, and returns "" where a browser would sniff.
//
// mime.ParseMediaType will not do: it drops every parameter if one is malformed or repeated.
func extractMediaType(values []string) string {
	var essence, charset, firstCharset string
	for rest := strings.Join(values, ","); rest != ""; {
		var value string
		value, rest = cutUnquoted(rest, ',')
		e, c := parseMediaType(value)
		switch {
		case e == "" || e == "*/*":
		case e != essence:
			essence, charset, firstCharset = e, c, c
		case c == "":
			charset = firstCharset
		default:
			charset = c
		}
	}
	switch {
	case essence == "unknown/unknown", essence == "application/unknown":
		return ""
	case charset == "":
		return essence
	case isToken(charset):
		return essence + "; charset=" + charset
	}
	return mime.FormatMediaType(essence, map[string]string{"charset": charset})
}

// cutUnquoted cuts s at the first separator that is outside a quoted string.
func cutUnquoted(s string, separator byte) (before, after string) {
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case separator:
			return s[:i], s[i+1:]
		case '"':
			_, rest := cutQuoted(s[i:])
			i = len(s) - len(rest) - 1
		}
	}
	return s, ""
}

// cutQuoted returns the value of the quoted string that s begins with, and what follows it.
func cutQuoted(s string) (value, rest string) {
	var out []byte
	for i := 1; i < len(s); i++ {
		if s[i] == '"' {
			return string(out), s[i+1:]
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		out = append(out, s[i])
	}
	return string(out), ""
}

// parseMediaType is the MIME Sniffing standard's "parse a MIME type". The essence is empty on failure.
func parseMediaType(s string) (essence, charset string) {
	const blanks = " \t"
	essence, rest, _ := strings.Cut(s, ";")
	essence = strings.ToLower(strings.Trim(essence, blanks))
	if kind, subtype, _ := strings.Cut(essence, "/"); !isToken(kind) || !isToken(subtype) {
		return "", ""
	}
	for {
		end := strings.IndexAny(rest, ";=")
		if end < 0 {
			return essence, ""
		}
		name, hasValue := strings.TrimLeft(rest[:end], blanks), rest[end] == '='
		rest = rest[end+1:]
		if !hasValue {
			continue
		}
		var value string
		quoted := strings.HasPrefix(rest, `"`)
		if quoted {
			value, rest = cutQuoted(rest)
			_, rest, _ = strings.Cut(rest, ";")
		} else {
			value, rest, _ = strings.Cut(rest, ";")
			value = strings.TrimRight(value, blanks)
		}
		if strings.EqualFold(name, "charset") && (quoted || value != "") {
			return essence, value
		}
	}
}

func isToken(s string) bool { return httpguts.ValidHeaderFieldName(s) }
