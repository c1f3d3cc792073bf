// Package urlkey turns URLs into keys, and takes keys apart.
//
// A key is an http or https URL as the WHATWG URL standard serialises it, without fragment or
// credentials. A function that takes a key trusts that it is one.
package urlkey

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode/utf8"

	urlerrors "github.com/nlnwa/whatwg-url/errors"
	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/publicsuffix"

	"example.com/percolator/internal/web/internal/textutil"
)

// Text past these limits is not parsed as a URL at all. The library's time is quadratic in slashes.
const (
	maxReference = 32 << 10
	maxSlashes   = 256
)

// maxKeyPair is the engine's limit on a cell's name, less room for a table and prefixes.
const maxKeyPair = 32<<10 - 256

// Fit reports whether two keys are short enough to be stored as the ends of a link.
func Fit(a, b string) bool { return len(a)+len(b) <= maxKeyPair }

func isOversized(ref string) bool {
	return len(ref) > maxReference || len(ref) > maxSlashes && strings.Count(ref, "/")+strings.Count(ref, `\`) > maxSlashes
}

// The library predates the standard's escaping of ^ in paths.
var urlParser = whatwg.NewParser(whatwg.WithPathPercentEncodeSet(whatwg.PathPercentEncodeSet.Set('^')))

// Parse turns a typed URL into a key. Without a scheme it gets https, or http for loopback.
func Parse(typed string) (string, error) {
	typed = strings.TrimFunc(typed, textutil.IsBlank)
	if typed == "" {
		return "", errors.New("the URL is empty")
	}
	key, err := parseTyped(typed)
	if err != nil {
		return "", fmt.Errorf("%q is not a usable URL: %w", Printable(typed), err)
	}
	return key, nil
}

func parseTyped(typed string) (string, error) {
	switch {
	case isOversized(typed):
		return "", fmt.Errorf("it is longer than %d bytes or has more than %d slashes", maxReference, maxSlashes)
	case !utf8.ValidString(typed):
		return "", errors.New("it is not UTF-8 text")
	}
	scheme, rest := CutScheme(typed)
	if isWebScheme(scheme) {
		return parseAbsolute(typed)
	}
	typed = strings.TrimPrefix(typed, "//")
	authority := typed[:textutil.IndexAnyOrEnd(typed, `/\?#`)]
	switch {
	case scheme != "" && !startsWithPort(rest):
		return "", errors.New("it must begin with http:// or https://")
	case isWebScheme(authority):
		return "", errors.New("a colon is missing after the scheme")
	case strings.Trim(authority, ".") == "":
		return "", errors.New("it has no host")
	case strings.Contains(authority, "@"):
		return "", errors.New("it looks like an e-mail address")
	}
	key, err := parseAbsolute("https://" + typed)
	if err == nil && IsLoopback(Hostname(key)) {
		return parseAbsolute("http://" + typed)
	}
	return key, err
}

func parseAbsolute(text string) (string, error) {
	u, err := urlParser.Parse(text)
	if err != nil {
		// The library's message quotes the URL, credentials included.
		if strings.Contains(strings.ToLower(string(urlerrors.Type(err))), "port") {
			return "", errors.New("its port must be a number up to 65535")
		}
		return "", errors.New("its host is missing or malformed")
	}
	key := keyOf(u)
	if !Fit("", key) {
		return "", fmt.Errorf("it is longer than %d bytes when escaped", maxKeyPair)
	}
	return key, nil
}

func keyOf(u *whatwg.Url) string {
	u.SetUsername("")
	u.SetPassword("")
	return u.Href(true)
}

// Printable shortens typed text for a message and hides whatever could be credentials.
func Printable(typed string) string {
	if at := strings.LastIndexByte(typed, '@'); at >= 0 {
		typed = "…" + typed[at:]
	}
	if short := textutil.Truncate(typed, 100); short != typed {
		return short + "…"
	}
	return typed
}

// CutScheme splits "scheme:rest". The scheme is empty if there is none.
func CutScheme(ref string) (scheme, rest string) {
	for i := range len(ref) {
		switch c := ref[i]; {
		case isLetter(c), i > 0 && (isDigit(c) || c == '+' || c == '-' || c == '.'):
		case c == ':' && i > 0:
			return ref[:i], ref[i+1:]
		default:
			return "", ref
		}
	}
	return "", ref
}

func isWebScheme(s string) bool { return strings.EqualFold(s, "http") || strings.EqualFold(s, "https") }
func isLetter(c byte) bool      { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool       { return '0' <= c && c <= '9' }
func isNumber(s string) bool    { return s != "" && strings.Trim(s, "0123456789") == "" }

func startsWithPort(s string) bool { return isNumber(s[:textutil.IndexAnyOrEnd(s, "/?#")]) }

// Origin returns the scheme, host and port of a key, with no slash after them.
func Origin(key string) string {
	const skip = len("https://") // a host has at least one byte, so this suits http too
	if len(key) > skip {
		if i := strings.IndexByte(key[skip:], '/'); i >= 0 {
			return key[:skip+i]
		}
	}
	return key
}

// Hostname returns the host of a key without its port. An IPv6 address keeps its brackets.
func Hostname(key string) string {
	host := authority(key)
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		return host[:i]
	}
	return host
}

// Dir returns a key up to and including the last slash of its path.
func Dir(key string) string {
	path, _, _ := strings.Cut(key, "?")
	return path[:strings.LastIndexByte(path, '/')+1]
}

// Domain returns the registrable domain of a key, or its hostname where there is none.
func Domain(key string) string {
	host := Hostname(key)
	if _, ok := HostAddress(host); ok {
		return host
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(strings.TrimSuffix(host, "."))
	if err != nil {
		return host
	}
	return domain
}

// RequestTarget returns the path and query of a key.
func RequestTarget(key string) string { return key[len(Origin(key)):] }

// HostAddress returns the address of a hostname that is an IP literal.
func HostAddress(hostname string) (netip.Addr, bool) {
	if hostname == "" || hostname[0] != '[' && !isDigit(hostname[len(hostname)-1]) {
		return netip.Addr{}, false
	}
	addr, err := netip.ParseAddr(strings.Trim(hostname, "[]"))
	return addr.Unmap(), err == nil
}

// IsLoopback reports whether a hostname names this machine.
func IsLoopback(hostname string) bool {
	if addr, ok := HostAddress(hostname); ok {
		return addr.IsLoopback()
	}
	hostname = strings.TrimSuffix(hostname, ".")
	return hostname == "localhost" || strings.HasSuffix(hostname, ".localhost")
}

// IsAbsolute reports whether ref begins with http:// or https://.
func IsAbsolute(ref string) bool {
	scheme, rest := CutScheme(ref)
	return isWebScheme(scheme) && strings.HasPrefix(rest, "//")
}
