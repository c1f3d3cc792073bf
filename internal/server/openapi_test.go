package server

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
)

// TestHandlersMatchTheServedFile calls every operation, and checks each record against its schema.
func TestHandlersMatchTheServedFile(t *testing.T) {
	d := start(t, nil, nil)
	var doc document
	if err := json.Unmarshal([]byte(d.ok("GET "+openAPIPath, "")), &doc); err != nil {
		t.Fatal(err)
	}
	d.crawl("SITE/\nSITE/spare")
	uncalled := maps.Clone(doc.Paths)
	for _, call := range []struct{ request, body string }{
		{"POST /v1/forget", `{"urls": ["SITE/spare"]}`},
		{"POST /v1/ingest?scope=host&max_pages=100&exclude=x&exclude=y&sitemaps=false", "SITE/\nmailto:someone"},
		{"POST /v1/refresh", `{"site": "SITE"}`},
		{"POST /v1/retry", ""},
		{"GET /v1/wait", ""},
		{"GET /v1/fingerprint?url=SITE", ""},
		{"GET /v1/fingerprint/tree?url=SITE", ""},
		{"GET /v1/page?url=SITE/gone", ""},
		{"GET /v1/page?url=SITE/unknown", ""},
		{"GET /v1/body?url=SITE&text=true", ""},
		{"GET /v1/links/in?url=SITE/a", ""},
		{"GET /v1/links/out?url=SITE", ""},
		{"GET /v1/links/reach?url=SITE", ""},
		{"GET /v1/path?from=SITE&to=SITE/b", ""},
		{"GET /v1/map?url=SITE&secondary=true", ""},
		{"GET /v1/seeds", ""},
		{"GET /v1/search?q=a&state=ok&limit=5", ""},
		{"GET /v1/export/pages?site=SITE", ""},
		{"GET /v1/export/links?format=csv", ""},
		{"GET /v1/export/links", ""},
		{"GET /v1/broken", ""},
		{"GET /v1/duplicates", ""},
		{"GET /v1/orphans", ""},
		{"GET /v1/changes?since=1", ""},
		{"GET /v1/status", ""},
		{"GET /v1/progress", ""},
		{"GET /v1/verify", ""},
		{"GET /v1/inspect?table=pages&row=SITE", ""},
		{"GET /v1/inspect/locks", ""},
		{"GET /v1/backup", ""},
		{"GET /v1/settings", ""},
		{"GET /v1/version", ""},
	} {
		request, got := d.request(call.request, ""), d.do(call.request, call.body)
		delete(uncalled, request.URL.Path)
		op, status := doc.Paths[request.URL.Path][strings.ToLower(request.Method)], "200"
		if strings.HasSuffix(call.request, "unknown") {
			status = "default"
		}
		for name := range request.URL.Query() {
			if !slices.ContainsFunc(op.Parameters, func(p queryParameter) bool { return p.Name == name }) {
				t.Errorf("%s: the file lacks the parameter %s", call.request, name)
			}
		}
		contentType, _, _ := strings.Cut(got.header.Get("Content-Type"), ";")
		content, described := op.Responses[status].Content[contentType]
		// A sound index has no differences and no locks.
		wantEmpty := op.ID == "verify" || op.ID == "inspect_locks"
		if !described || (got.status == 200) != (status == "200") || (got.body == "") != wantEmpty {
			t.Errorf("%s: %d %s %q", call.request, got.status, contentType, got.body)
		} else if content.Schema != nil {
			schema := must(doc.Components.Schemas[strings.TrimPrefix(content.Schema.Ref, schemaPrefix)].Resolve(nil))
			for line := range strings.Lines(got.body) {
				var record any
				if err := errors.Join(json.Unmarshal([]byte(line), &record), schema.Validate(record)); err != nil {
					t.Errorf("%s: %v in %s", call.request, err, line)
				}
			}
		}
	}
	if len(uncalled) > 0 {
		t.Error("not called:", slices.Sorted(maps.Keys(uncalled)))
	}
}
