package urlkey

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

func TestParseKey(t *testing.T) {
	for typed, want := range map[string]string{
		"example.com":                       "https://example.com/",
		" \u200bHTTP://Example.COM:80/A#f ": "http://example.com/A",
		"example.com:8443/a?b":              "https://example.com:8443/a?b",
		"//example.com/a":                   "https://example.com/a",
		"example.com/@me?u=http://x":        "https://example.com/@me?u=http://x",
		"localhost:8000":                    "http://localhost:8000/",
		"localhost:443":                     "http://localhost:443/",
		"127.0.0.2/x":                       "http://127.0.0.2/x",
		"[::1]:81":                          "http://[::1]:81/",
		"bücher.example/é":                  "https://xn--bcher-kva.example/%C3%A9",
		"https://u:p@example.com/100%":      "https://example.com/100%",
		"http://h/?":                        "http://h/?",
	} {
		webtest.Equal(t, typed, webtest.Must(Parse(typed)), want)
	}
	for typed, want := range map[string]string{
		"":                          "empty",
		"ftp://u:secret@h/":         "must begin with http",
		"u:secret@h":                "must begin with http",
		"http://u:secret@h:99999/":  "port",
		"http://u:secret/x@h/":      "port",
		"http://u:secret@a b/":      "host",
		"http://":                   "host",
		"/a/b":                      "no host",
		"./a":                       "no host",
		"http//example.com":         "colon",
		"someone@example.com":       "e-mail",
		"h/\xff":                    "UTF-8",
		strings.Repeat("a", 40_000): "longer",
	} {
		_, err := Parse(typed)
		webtest.ErrorHas(t, err, want)
		if err != nil && (strings.Contains(err.Error(), "secret") || len(err.Error()) > 300) {
			t.Errorf("the error says too much: %v", err)
		}
	}
}

func TestKeyParts(t *testing.T) {
	for key, want := range map[string][4]string{
		"https://www.a.co.uk:8443/x/y?p=/q": {"https://www.a.co.uk:8443", "www.a.co.uk", "https://www.a.co.uk:8443/x/", "a.co.uk"},
		"http://h/":                         {"http://h", "h", "http://h/", "h"},
		"http://[::1]/a":                    {"http://[::1]", "[::1]", "http://[::1]/", "[::1]"},
		"http://10.0.0.1:81/a/":             {"http://10.0.0.1:81", "10.0.0.1", "http://10.0.0.1:81/a/", "10.0.0.1"},
		"https://me.github.io/":             {"https://me.github.io", "me.github.io", "https://me.github.io/", "me.github.io"},
	} {
		webtest.Equal(t, key, [4]string{Origin(key), Hostname(key), Dir(key), Domain(key)}, want)
	}
}

func TestTrap(t *testing.T) {
	var deep strings.Builder
	for i := range maxSegments + 1 {
		fmt.Fprintf(&deep, "/%d", i)
	}
	for target, want := range map[string]string{
		"/t/" + strings.Repeat("1/", 9):            "",
		"/t/" + strings.Repeat("1/", 10):           "repeats segments",
		"/" + strings.Repeat("a/b/", 6):            "repeats segments",
		"/" + strings.Repeat("/", 60):              "segments",
		deep.String():                              "more than 48 segments",
		"/?" + strings.Repeat("a=1&", 10):          "repeats parameters",
		"/" + strings.Repeat("x", MaxLength):       "longer",
		"/tiles/0/0/0/v1/v1/2020/01/01/index.html": "",
	} {
		if got := Trap("http://h" + target); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%.60s: got %q, want %q", target, got, want)
		}
	}
}

// urlExceptions are the inputs on which the URL library follows an older standard.
var urlExceptions = map[string]bool{
	"http://a.b.c.xn--pokxncvks": true, "http://a.b.c.XN--pokxncvks": true, "http://a.b.c.Xn--pokxncvks": true,
	"http://10.0.0.xn--pokxncvks": true, "http://10.0.0.XN--pokxncvks": true, "http://10.0.0.xN--pokxncvks": true,
	"https://xn--/": true,
}

func TestURLSuite(t *testing.T) {
	var entries []json.RawMessage
	if err := json.Unmarshal(webtest.Must(os.ReadFile(webtest.SuitePath(t, "wpt-url/urltestdata.json"))), &entries); err != nil {
		t.Fatal(err)
	}
	credentials := regexp.MustCompile(`^(https?://)[^/]*@`)
	ran := 0
	for _, entry := range entries {
		var c struct{ Input, Base, Href string }
		if json.Unmarshal(entry, &c) != nil {
			continue // a comment
		}
		base, isKey := Resolve("", c.Base)
		if c.Base != "" && !isKey && !IsAbsolute(CleanReference(c.Input)) {
			continue // no page has such a base
		}
		want, _, _ := strings.Cut(credentials.ReplaceAllString(c.Href, "$1"), "#")
		if !IsAbsolute(want) {
			want = ""
		}
		ran++
		if got, _ := Resolve(base, c.Input); (got != want) != urlExceptions[c.Input] {
			t.Errorf("%+q on %q: got %q, want %q (listed as an exception: %v)", c.Input, c.Base, got, want, urlExceptions[c.Input])
		}
	}
	if t.Logf("%d cases", ran); ran < 700 {
		t.Errorf("only %d cases ran", ran)
	}
}

// FuzzResolve holds the short cuts and the cache to the answers of the full parser.
func FuzzResolve(f *testing.F) {
	for _, ref := range []string{"", "x", "../../../x", "./a/./b", "..//x", ".//x", "/%2e%2E/x", "?q", "#f", "//o/x", "http:x", "http:", "a?b/../c", `\x`, "http://h/x", "http://h//x", "a\nb", "a/.%2e/b",
		"https://o.test/a/../b", "http://o.1/", "http://xn--a.b/", "http://O/", "http://o:80/", "http://..-o//x", "http:///o/"} {
		f.Add("http://h/a//b/c?d/e", ref)
	}
	f.Fuzz(func(t *testing.T, typed, ref string) {
		base, err := Parse(typed)
		if err != nil || isOversized(ref) {
			return
		}
		resolver := NewResolver()
		for _, base := range []string{base, Dir(base) + "other?x", Origin(base) + "/"} {
			webtest.Equal(t, base, resolver.Resolve(base, ref), resolveStandard(base, ref))
		}
	})
}

func FuzzParseKey(f *testing.F) {
	for _, typed := range []string{"example.com", "localhost:1/a b", "http://u:p@[::1]/%", "é.fr?é", "h//x^"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		key, err := Parse(typed)
		if err != nil || isOversized(key) {
			return
		}
		again, _ := Parse(key)
		webtest.Equal(t, "the key of a key", again, key)
		Trap(key)
		Domain(key)
	})
}
