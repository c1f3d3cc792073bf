package digest

import (
	"crypto/sha256"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

func TestFingerprint(t *testing.T) {
	body := []byte(`<a href="/b">b</a><a href="/c#x">c</a>`)
	var out, in Digest
	for _, link := range []string{"http://site.test/b", "http://site.test/c"} {
		out.Add(OfKey(link))
	}
	in.Sub(OfKey("http://site.test/gone")) // changes commute, even below zero
	in.Add(OfKey("http://site.test/"))
	in.Add(OfKey("http://site.test/gone"))
	webtest.Equal(t, "fingerprint", Fingerprint(sha256.Sum256(body), out, in).String(),
		"1dab0f1bd11939d86a6f200970f6df264c6ab5a884659ff499e66ebca0d75c16")
}
