package fetch

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

func TestWalls(t *testing.T) {
	s, c := newSite(t, routes{}), newClient(t, Options{Tries: 1})
	for i, wall := range []http.HandlerFunc{
		status(401), status(403), status(999), reply(202, "<script src=challenge.js></script>"),
		status(405, "X-Amzn-Waf-Action", "captcha"), status(503, "Cf-Mitigated", "challenge"), ok("", "Sg-Captcha", "challenge"),
		ok(`<title>Making sure</title><script id="anubis_challenge" type="application/json">{}</script>`), status(429),
	} {
		s.set("/", wall)
		if got := get(t, c, s.URL+"/"); got.Outcome != Failed || !got.Wall || got.Body != nil {
			t.Errorf("wall %d: got %+v", i, got)
		}
	}
	s.set("/", ok(`<p>Anubis sends <code>&lt;script id="anubis_challenge"&gt;</code>`))
	expect(t, get(t, c, s.URL+"/"), OK, "")
}

func TestMediaTypes(t *testing.T) {
	s, c := newSite(t, routes{}), newClient(t, Options{})
	for values, want := range map[string]string{ // a | separates headers
		"Text/HTML ;Charset=UTF-8":                      "text/html; charset=UTF-8",
		"text/html; charset=windows-1251; qs":           "text/html; charset=windows-1251",
		`text/html;;x="a,b;";charset="g\bk"x;charset=b`: "text/html; charset=gbk",
		"text/html; charset =gbk":                       "text/html",
		"text/html; charset=;charset=gbk":               "text/html; charset=gbk",
		`text/html; charset="a b"`:                      `text/html; charset="a b"`,
		"text/plain;charset=gbk|text/html":              "text/html",
		"text/html;charset=gbk|text/html;x=y":           "text/html; charset=gbk",
		"text/html;charset=gbk, x/x, text/html":         "text/html",
		"text/html|cannot-parse|*/*|":                   "text/html",
		"text/html charset=gbk":                         "application/pdf",
		"unknown/unknown":                               "application/pdf",
		"":                                              "application/pdf",
	} {
		s.set("/", func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Content-Type"] = strings.Split(values, "|")
			_, _ = io.WriteString(w, "%PDF-1.4")
		})
		webtest.Equal(t, values, get(t, c, s.URL+"/").ContentType, want)
	}
}
