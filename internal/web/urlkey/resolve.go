package urlkey

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/maypok86/otter/v2"

	"example.com/percolator/internal/web/internal/cache"
	"example.com/percolator/internal/web/internal/textutil"
)

// Resolve returns the key that ref names on the page whose key is base. It reports false if ref is
// malformed, is not http or https, or does not [Fit] with base. With an empty base only absolute
// references resolve.
func Resolve(base, ref string) (key string, ok bool) {
	key = (*Resolver)(nil).Resolve(base, ref)
	if key == "" || !Fit(base, key) {
		return "", false
	}
	return key, true
}

// reference is a link's text with as much of the base URL as its meaning depends on.
type reference struct{ context, text string }

// Resolver remembers a few megabytes of the references that were slow to resolve. It is safe for
// concurrent use. A nil Resolver remembers nothing.
type Resolver struct {
	cache *otter.Cache[reference, string]
}

// NewResolver returns an empty Resolver.
func NewResolver() *Resolver {
	return &Resolver{cache.New(8<<20, func(ref reference, key string) int { return len(ref.context) + len(ref.text) + len(key) })}
}

// Resolve is like the function [Resolve], but returns "" where there is no key, and does not check
// that the key fits.
func (r *Resolver) Resolve(base, ref string) string {
	ref = CleanReference(ref)
	scheme, rest := CutScheme(ref)
	if isOversized(ref) || scheme != "" && !isWebScheme(scheme) {
		return ""
	}
	if key, ok := resolvePlain(base, ref); ok {
		return key
	}
	switch {
	case scheme != "" && strings.HasPrefix(rest, "//"):
		base = ""
	case base != "" && strings.HasPrefix(ref, "/"):
		base = base[:len(Origin(base))+1]
	case scheme == "" && ref != "" && ref[0] != '?' && ref[0] != '#':
		base = Dir(base)
	}
	if r == nil {
		return resolveStandard(base, ref)
	}
	key, ok := r.cache.GetIfPresent(reference{base, ref})
	if !ok {
		key = resolveStandard(base, ref)
		r.cache.Set(reference{base, ref}, key)
	}
	return key
}

func resolveStandard(base, ref string) string {
	u, err := urlParser.ParseRef(base, ref)
	if err != nil || !isWebScheme(u.Scheme()) {
		return ""
	}
	return keyOf(u)
}

// resolvePlain joins the references that need no escaping or host parsing, which is most of any
// site, some fifty times faster than the full parser. FuzzResolve holds the two to the same answers.
func resolvePlain(base, ref string) (string, bool) {
	if base == "" || ref == "" || ref[0] == '?' || strings.HasPrefix(ref, "//") {
		return "", false
	}
	origin, dir := Origin(base), Dir(base)
	if rest, ok := strings.CutPrefix(ref, origin); ok && strings.HasPrefix(rest, "/") {
		ref = rest
	} else if other := plainOrigin(ref); other != "" {
		origin, ref = other, ref[len(other):]
	}
	if ref[0] == '/' {
		dir = origin
	}
	ref = strings.TrimPrefix(ref, "./")
	for strings.HasPrefix(ref, "../") && len(dir) > len(origin)+1 {
		ref, dir = ref[len("../"):], Dir(dir[:len(dir)-1])
	}
	previous := byte('/')
	for i := range len(ref) {
		c := ref[i]
		// A segment that begins with a dot or an escape may be a dot segment.
		if !plainInURL[c] || previous == '/' && (c == '.' || c == '%') || previous == '.' && c == '%' {
			return "", false
		}
		previous = c
	}
	return dir + ref, true
}

// plainOrigin returns the origin with which ref begins, if a path follows and it is written as in a key.
func plainOrigin(ref string) string {
	if !strings.HasPrefix(ref, "https://") && !strings.HasPrefix(ref, "http://") {
		return ""
	}
	origin := Origin(ref)
	host := authority(origin)
	lastLabel := host[strings.LastIndexByte(host, '.')+1:] // a number there makes it an IP address
	if origin == ref || lastLabel == "" || !isLetter(lastLabel[0]) || strings.Contains(host, "xn--") ||
		strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-.") != "" {
		return ""
	}
	return origin
}

var plainInURL = textutil.ByteSet(textutil.Alphanumerics + "-._~/?=&%+,;()!*$@")

var lineBreaks = strings.NewReplacer("\t", "", "\n", "", "\r", "")

// WithoutLineBreaks drops the tabs and line breaks that the URL standard ignores anywhere in a URL.
func WithoutLineBreaks(s string) string { return lineBreaks.Replace(s) }

// CleanReference drops the white space that the URL standard ignores.
func CleanReference(ref string) string {
	for i := range len(ref) {
		if ref[i] <= ' ' {
			return lineBreaks.Replace(strings.TrimFunc(ref, func(r rune) bool { return r <= ' ' }))
		}
	}
	return ref
}

// EscapeHighBytes percent-encodes all that is not ASCII, byte by byte.
func EscapeHighBytes(s string) string {
	var out []byte
	for i := range len(s) {
		if s[i] < 0x80 {
			out = append(out, s[i])
		} else {
			out = fmt.Appendf(out, "%%%02X", s[i])
		}
	}
	return string(out)
}

// PercentDecode decodes the well-formed escapes in s and leaves the rest.
func PercentDecode(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c, escaped := ByteAt(s, i)
		if escaped {
			i += 2
		}
		out = append(out, c)
	}
	return string(out)
}

// ByteAt returns the byte at s[i], decoding it if an escape begins there.
func ByteAt(s string, i int) (c byte, escaped bool) {
	if s[i] == '%' && i+2 < len(s) {
		var b [1]byte
		if _, err := hex.Decode(b[:], []byte(s[i+1:i+3])); err == nil {
			return b[0], true
		}
	}
	return s[i], false
}

// IsMalformed reports whether ref is no URL at all on any web page. One with another scheme, such
// as mailto:, is not malformed, and neither is one that is too long to be read.
func IsMalformed(ref string) bool {
	ref = CleanReference(ref)
	scheme, _ := CutScheme(ref)
	return (scheme == "" || isWebScheme(scheme)) && !isOversized(ref) && resolveStandard("http://host/", ref) == ""
}
