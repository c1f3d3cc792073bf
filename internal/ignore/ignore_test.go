package ignore

import (
	"strings"
	"testing"
	"testing/fstest"
)

func read(text string) (List, error) { return Read(fstest.MapFS{FileName: {Data: []byte(text)}}) }

func TestPatterns(t *testing.T) {
	const page, target = "https://a.test/blog/post", "https://b.test/caf%C3%A9_(x?id=1#top"
	for text, want := range map[string]bool{
		"":                                   false,
		"# b.test":                           false,
		`^https://b\.test/ # flaky`:          true,
		target:                               true,
		"café":                               true,
		"/blog/":                             false,
		"page:/blog/":                        true,
		"page:/blog/ c.test":                 false,
		"rule:broken-link":                   true,
		"rule:noindex b.test":                false,
		"\ufeffb.test\r\nother\r\n":          true,
		"other\r  b.test\u00a0":              true,
		"\xff\xfeb\x00.\x00t\x00e\x00\n\x00": true,
	} {
		list, err := read(text)
		if got := list.Silences("broken-link", page, target); err != nil || got != want {
			t.Errorf("%q silences: %v, %v", text, got, err)
		}
	}
	if list, _ := read("/blog/"); !list.Silences("noindex", page, "") {
		t.Error("a finding with no target is about its page")
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	for _, text := range []string{"*.pdf", "rule: noindex", "page: /a", "caf\xe9"} {
		if _, err := read("ok\n" + text); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
