// Package traps tells a crawler trap from a large site: it sorts URLs into
// families, and judges whether a page brings anything new.
package traps

import (
	"regexp"
	"slices"
	"strings"

	"example.com/percolator/internal/web/urlkey"
)

var (
	digits = regexp.MustCompile(`\d+`)
	// token matches what looks made up for one request.
	token = regexp.MustCompile(`^[\w%+=.()-]{8,}$`)
	// calendar matches a URL whose numbers are likely to be a date, or a place in a list.
	calendar = regexp.MustCompile(`(?i)(?:^|\D)(?:19|20)\d\d(?:[-/_.]\d\d?(?:\D|$)|[01]\d)|` +
		`[/?&_-](?:cal|calendar|agenda|archives?|date|day|week|month|year)[/=?_-]|[?&](?:page|offset|start)=`)
)

func isToken(value string) bool {
	return token.MatchString(value) && strings.ContainsAny(value, "0123456789")
}

// split returns a key's path, and the parameters in its query and after semicolons.
func split(key string) (path string, parameters []string) {
	path, query, _ := strings.Cut(urlkey.RequestTarget(key), "?")
	path, matrix, _ := strings.Cut(path, ";")
	return path, strings.FieldsFunc(matrix+"&"+query, func(r rune) bool { return r == '&' || r == ';' })
}

// Families returns the families of a key within its origin: its first directory,
// such as "/calendar/*", and the name of each parameter, such as "*?color=*".
func Families(key string) []string {
	const most = 16
	path, parameters := split(key)
	families := []string{"/*"}
	if first, _, nested := strings.Cut(path[1:], "/"); nested && isToken(first) {
		families[0] = "/*/*"
	} else if nested {
		families[0] = "/" + digits.ReplaceAllString(first, "*") + "/*"
	}
	for _, parameter := range parameters {
		name, _, _ := strings.Cut(parameter, "=")
		if family := "*?" + digits.ReplaceAllString(name, "*") + "=*"; len(families) < most && !slices.Contains(families, family) {
			families = append(families, family)
		}
	}
	return families
}

// Related reports whether two keys share a family.
func Related(a, b string) bool {
	families := Families(a)
	return urlkey.Origin(a) == urlkey.Origin(b) && slices.ContainsFunc(Families(b), func(f string) bool { return slices.Contains(families, f) })
}

// Volatile returns the family of the keys that differ from key only in a value that
// looks made up, such as "/login?nonce=*", and that parameter's name. Both are empty if it has none.
func Volatile(key string) (family, name string) {
	if !strings.ContainsAny(key, "?;") {
		return "", ""
	}
	path, parameters := split(key)
	for _, parameter := range parameters {
		if name, value, _ := strings.Cut(parameter, "="); isToken(value) {
			return path + "?" + name + "=*", name
		}
	}
	return "", ""
}

// IsCalendar reports whether a key seems to name a date, or a place in a list.
func IsCalendar(key string) bool { return calendar.MatchString(urlkey.RequestTarget(key)) }
