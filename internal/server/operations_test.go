package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"example.com/percolator/observers"
)

func TestBadRequestsGetTheOneShape(t *testing.T) {
	d := start(t, nil, nil)
	for _, c := range []struct {
		request, body string
		want          Code
	}{
		{"GET /v1/nothing", "", CodeNotFound},
		{"GET /v1/refresh", "", CodeMethod},
		{"GET /v1/page", "", CodeInvalid},
		{"GET /v1/page?url=ftp://user:secret@x", "", CodeInvalid},
		{"GET /v1/page?url=SITE&url=SITE", "", CodeInvalid},
		{"GET /v1/page?url=%zz", "", CodeInvalid},
		{"GET /v1/fingerprint?url=::", "", CodeInvalid},
		{"GET /v1/fingerprint?url=SITE", "", CodeNotFound},
		{"GET /v1/broken?sight=SITE", "", CodeInvalid},
		{"GET /v1/broken?format=xml", "", CodeInvalid},
		{"GET /v1/broken?format=csv&site=SITE", "", CodeNotFound},
		{"GET /v1/seeds?format=csv", "", CodeInvalid},
		{"GET /v1/search?limit=1001", "", CodeInvalid},
		{"GET /v1/search?state=happy", "", CodeInvalid},
		{"GET /v1/changes?since=-1", "", CodeInvalid},
		{"GET /v1/changes?since=99", "", CodeInvalid},
		{"GET /v1/changes?since=99&follow=true&format=csv", "", CodeInvalid},
		{"GET /v1/wait?job=soon", "", CodeInvalid},
		{"POST /v1/ingest", "", CodeInvalid},
		{"POST /v1/ingest?include=(", "SITE", CodeInvalid},
		{"POST /v1/forget", "{}", CodeInvalid},
		// None of these may pass for a request to refresh everything.
		{"POST /v1/refresh", `{"url": "SITE"}`, CodeInvalid},
		{"POST /v1/refresh?site=SITE", "", CodeInvalid},
		{"POST /v1/refresh", `{"urls": [`, CodeInvalid},
		{"POST /v1/refresh", `{"urls": [null]}`, CodeNotFound},
		{"POST /v1/refresh", strings.Repeat(" ", maxJSONBody+1), CodeTooLarge},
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
	wantContains(t, d.ok("GET /v1/broken?format=csv", ""), "/gone,page,404,", "/,'@gone\n")
	wantContains(t, d.ok("GET /v1/duplicates?format=csv", ""), fmt.Sprintf("exact,%s/b,%[1]s/c\n", d.site))
	wantContains(t, d.ok("GET /v1/changes?format=csv", ""), "cursor,time,url,kind,to\n1,")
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

func TestDefuse(t *testing.T) {
	for _, formula := range []string{"=1", "+1", "-1", "@A", "\t=1", "\r\n =1", "＝1"} {
		if got := defuse(formula); got != "'"+formula {
			t.Errorf("%q became %q", formula, got)
		}
	}
	for _, text := range []string{"", "a=1", "404"} {
		if got := defuse(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestErrorInMidStreamIsNeverAShortList(t *testing.T) {
	const records = 5000 // past the first buffer
	failing := list("GET /v1/failing", "", bulk, linkTable, func(_ context.Context, _ *Service, _ None, emit func(observers.Link) error) error {
		return errors.Join(emitAll(slices.Repeat([]observers.Link{{Text: "a\n" + failurePrefix + " is only text here"}}, records), emit), errors.New("the disk caught fire"))
	})
	a := newAPI(start(t, nil, nil).service, networkLimits)
	defer func() { routes = routes[:len(routes)-1] }()
	plain := httptest.NewServer(a)
	defer plain.Close()
	client := Client(func(context.Context) (net.Conn, error) { return net.Dial("tcp", plain.Listener.Addr().String()) })

	for format, want := range map[Format]int{JSONLines: records, CSV: 1 + 2*records} {
		lines := 0
		err := failing.Lines(t.Context(), client, None{}, format, func([]byte) error { lines++; return nil })
		if e, ok := errors.AsType[*Error](err); !ok || e.Message != "the disk caught fire" || lines != want {
			t.Errorf("%s: %d lines, and then %v", format, lines, err)
		}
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
