package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"example.com/percolator/observers/api"
)

func TestBadRequestsGetTheOneShape(t *testing.T) {
	d := start(t, nil, nil)
	for _, c := range []struct {
		request, body string
		want          api.Code
	}{
		{"GET /v1/nothing", "", api.CodeNotFound},
		{"GET /v1/refresh", "", api.CodeMethod},
		{"GET /v1/page", "", api.CodeInvalid},
		{"GET /v1/page?url=ftp://user:secret@x", "", api.CodeInvalid},
		{"GET /v1/page?url=SITE&url=SITE", "", api.CodeInvalid},
		{"GET /v1/page?url=%zz", "", api.CodeInvalid},
		{"GET /v1/fingerprint?url=::", "", api.CodeInvalid},
		{"GET /v1/fingerprint?url=SITE", "", api.CodeNotFound},
		{"GET /v1/broken?sight=SITE", "", api.CodeInvalid},
		{"GET /v1/broken?format=xml", "", api.CodeInvalid},
		{"GET /v1/broken?format=csv&site=SITE", "", api.CodeNotFound},
		{"GET /v1/seeds?format=csv", "", api.CodeInvalid},
		{"GET /v1/search?limit=1001", "", api.CodeInvalid},
		{"GET /v1/search?state=happy", "", api.CodeInvalid},
		{"GET /v1/changes?since=-1", "", api.CodeInvalid},
		{"GET /v1/changes?since=99", "", api.CodeInvalid},
		{"GET /v1/changes?since=99&follow=true&format=csv", "", api.CodeInvalid},
		{"GET /v1/wait?job=soon", "", api.CodeInvalid},
		{"POST /v1/ingest", "", api.CodeInvalid},
		{"POST /v1/ingest?include=(", "SITE", api.CodeInvalid},
		{"POST /v1/forget", "{}", api.CodeInvalid},
		// api.None of these may pass for a request to refresh everything.
		{"POST /v1/refresh", `{"url": "SITE"}`, api.CodeInvalid},
		{"POST /v1/refresh?site=SITE", "", api.CodeInvalid},
		{"POST /v1/refresh", `{"urls": [`, api.CodeInvalid},
		{"POST /v1/refresh", `{"urls": [null]}`, api.CodeInvalid},
		{"POST /v1/refresh", strings.Repeat(" ", maxJSONBody+1), api.CodeTooLarge},
	} {
		if got := d.do(c.request, c.body); got.code() != c.want || strings.Contains(got.body, "secret") {
			t.Errorf("%s: want %s, got %d %s", c.request, c.want, got.status, got.body)
		}
	}
}

func TestAnswers(t *testing.T) {
	d := start(t, nil, nil)
	wantContains(t, d.ok("POST /v1/ingest", `{"url": "SITE"}`+"\n\n{}\n", "Content-Type", "application/jsonl"), `"targets":1`, `"rejected":1`, `"line":3`)
	d.ok("GET /v1/wait", "")

	wantContains(t, d.ok("GET /v1/export/pages?format=csv", ""), ",'=cmd(),")
	wantContains(t, d.ok("GET /v1/broken?format=csv", ""), "/gone,page,404,", "/,'@gone,")
	wantContains(t, d.ok("GET /v1/changes?format=csv", ""), "cursor,time,url,kind,to,what,job\n1,")
	wantContains(t, d.ok("GET /metrics", ""), `percolator_pages{state="ok"} 4`, `percolator_api_requests_total{operation="/v1/wait"} 1`)

	if typed, key := d.ok("GET /v1/fingerprint?url="+strings.TrimPrefix(d.site, "http://"), ""), d.ok("GET /v1/fingerprint?url=SITE/", ""); typed != key {
		t.Errorf("a typed URL gave %s, and its key %s", typed, key)
	}
	if paged, all := d.ok("GET /v1/search?limit=2", "")+d.ok("GET /v1/search?after=SITE/a", ""), d.ok("GET /v1/export/pages", ""); paged != all {
		t.Errorf("two batches gave\n%sand the export\n%s", paged, all)
	}
	body := d.do("GET /v1/body?url=SITE/b", "").header
	wantContains(t, fmt.Sprint(body), "application/octet-stream", "attachment", "nosniff")
	if got := d.do("GET /debug/pprof/heap", ""); got.status != http.StatusNotFound {
		t.Error("without the setting, a profile got", got.status)
	}
}

func TestSearchTextIsSpeltAsInKeys(t *testing.T) {
	for typed, want := range map[string]string{
		"café":                      "caf%C3%A9",
		"a.html#usage":              "a.html",
		"#usage":                    "#usage",
		"HTTPS://Bücher.test/é b#c": "https://xn--bcher-kva.test/%C3%A9%20b",
		"https://exam":              "https://exam",
		"https://a.test/.":          "https://a.test/.",
		"?to=https://a.test/":       "?to=https://a.test/",
	} {
		if got := asInKey(typed); got != want {
			t.Errorf("%q became %q", typed, got)
		}
	}
}

func TestErrorInMidStreamIsNeverAShortList(t *testing.T) {
	const records = 5000 // past the first buffer
	failing := api.List[*Service, api.None, api.PageRequest]{
		Route: "GET /v1/failing",
		Answer: func(_ context.Context, _ *Service, _ api.None, emit func(api.PageRequest) error) error {
			return errors.Join(emitAll(slices.Repeat([]api.PageRequest{{URL: "https://example.test/a-long-enough-path"}}, records), emit), errors.New("the disk caught fire"))
		},
	}
	a := newRouter(&Service{log: slog.New(slog.DiscardHandler), routes: routesOf([]Operation{failing})}, networkLimits)
	plain := httptest.NewServer(a)
	defer plain.Close()
	client := Client(func(context.Context) (net.Conn, error) { return net.Dial("tcp", plain.Listener.Addr().String()) })

	lines := 0
	err := failing.Each(t.Context(), client, api.None{}, func(api.PageRequest) error { lines++; return nil })
	if e, ok := errors.AsType[*api.Error](err); !ok || e.Message != "the disk caught fire" || lines != records {
		t.Errorf("%d lines, and then %v", lines, err)
	}
	r, err := http.Get(plain.URL + "/v1/failing")
	if err != nil {
		t.Fatal(err)
	}
	defer r.Body.Close()
	if _, err := io.Copy(io.Discard, r.Body); err == nil {
		t.Error("a client that reads no line saw a clean end")
	}
}

// BenchmarkFingerprint compares the operation with a handler that returns a constant, through one client.
func BenchmarkFingerprint(b *testing.B) {
	d := start(b, nil, nil)
	d.crawl("SITE/")
	const pattern = "GET /v1/fingerprint?url=SITE/a"
	answer := d.ok(pattern, "")
	constant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) }))
	defer constant.Close()
	for name, address := range map[string]net.Addr{"api": d.listener.Addr(), "constant": constant.Listener.Addr()} {
		b.Run(name, func(b *testing.B) {
			request := d.request(pattern, "")
			request.URL.Host = address.String()
			for b.Loop() {
				r, err := d.client.Do(request)
				if err != nil {
					b.Fatal(err)
				}
				must(io.Copy(io.Discard, r.Body))
				r.Body.Close()
			}
		})
	}
}
