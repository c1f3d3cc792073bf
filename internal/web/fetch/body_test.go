package fetch

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"example.com/percolator/internal/web/internal/webtest"
)

func encode(coding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = webtest.Must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	case "deflate":
		w = zlib.NewWriter(&out)
	case "raw deflate":
		w = webtest.Must(flate.NewWriter(&out, 1))
	case "br":
		w = brotli.NewWriter(&out)
	case "zstd":
		w = webtest.Must(zstd.NewWriter(&out))
	}
	webtest.Must(io.WriteString(w, text))
	webtest.Must(0, w.Close())
	return out.String()
}

func TestCodings(t *testing.T) {
	text := strings.Repeat("some text, ", 1000)
	s, c := newSite(t, routes{}), newClient(t, Options{MaxBody: int64(len(text))})
	serve := func(coding, body string) Response {
		s.set("/", ok(body, "Content-Encoding", coding))
		return get(t, c, s.URL+"/")
	}
	for _, coding := range []string{"gzip", "deflate", "raw deflate", "br", "zstd"} {
		t.Run(coding, func(t *testing.T) {
			name, body := strings.TrimPrefix(coding, "raw "), encode(coding, text)
			webtest.Equal(t, "body", string(serve(name, body).Body) == text, true)
			expect(t, serve(name, ""), OK, "")
			expect(t, serve(name, body[:len(body)/2]), Failed, "the body")
			expect(t, serve(name, encode(coding, text+"!")), OK, "over the limit")
		})
	}
	webtest.Equal(t, "two codings", string(serve("GZIP, br", encode("br", encode("gzip", "x"))).Body), "x")
	webtest.Equal(t, "padding", string(serve("gzip", encode("gzip", "x")+"\r\n").Body), "x")
	webtest.Equal(t, "two members", string(serve("gzip", encode("gzip", "x")+encode("gzip", "y")).Body), "xy")
	expect(t, serve("gzip", text), Failed, "does not decode")
	for _, unknown := range []string{"UTF-8", "identity", "none", "text/html; charset=utf-8", "a, b, c, d, e"} {
		webtest.Equal(t, unknown, string(serve(unknown, "x").Body), "x")
	}
	webtest.Equal(t, "known and unknown", string(serve("gzip, utf-8", encode("gzip", "x")).Body), "x")
}

func TestBodyLimits(t *testing.T) {
	const limit = 3 << 20
	full := strings.Repeat("x", limit)
	s := newSite(t, routes{
		"/full":     ok(full),
		"/sized":    ok(full, "Content-Length", "3145728"),
		"/over":     ok(full+"x", "ETag", `"1"`, "Content-Type", "video/mp4"),
		"/declared": ok("", "Content-Length", "3145729", "ETag", `"1"`, "Content-Type", "video/mp4"),
		"/short":    ok("abc", "Content-Length", "4"),
	})
	c := newClient(t, Options{MaxBody: limit, Politeness: Politeness{Connections: 24}})
	var wg sync.WaitGroup
	for range 12 {
		for _, path := range []string{"/full", "/sized"} {
			wg.Go(func() { webtest.Equal(t, path, len(get(t, c, s.URL+path).Body), limit) })
		}
	}
	wg.Wait()
	for _, path := range []string{"/over", "/declared"} {
		got := get(t, c, s.URL+path)
		expect(t, got, OK, "over the limit of 3MiB")
		if !got.TooLarge || got.Body != nil || got.ETag != `"1"` || got.ContentType != "video/mp4" {
			t.Errorf("%s: got %+v", path, got)
		}
	}
	webtest.Equal(t, "a sitemap", len(mustFetch(t, c, Request{URL: s.URL + "/over", Named: true, Sitemap: true}).Body), limit+1)
	expect(t, get(t, c, s.URL+"/short"), Failed, "cut short")
}

func TestTimeouts(t *testing.T) {
	s := newSite(t, routes{
		"/silent": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"/drip": func(w http.ResponseWriter, r *http.Request) {
			for sleep(r.Context(), 10*time.Millisecond) == nil {
				_, _ = io.WriteString(w, "x")
				w.(http.Flusher).Flush()
			}
		},
	})
	c := newClient(t, Options{Timeout: 500 * time.Millisecond})
	for _, path := range []string{"/silent", "/drip"} {
		expect(t, mustFetch(t, c, Request{URL: s.URL + path, Named: true, IgnoreRobots: true}), Failed, "timed out")
		webtest.Equal(t, "requests", s.count(path), 1)
	}
}
