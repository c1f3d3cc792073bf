package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"example.com/percolator/observers/api"
)

// TestHandlersMatchTheServedFile calls the operations, and checks each record against its schema.
func TestHandlersMatchTheServedFile(t *testing.T) {
	d := start(t, nil, nil)
	var doc document
	if err := json.Unmarshal([]byte(d.ok("GET "+openAPIPath, "")), &doc); err != nil {
		t.Fatal(err)
	}
	d.crawl("SITE/\nSITE/spare")
	type example struct {
		request, body string
		guessed       bool // it may be refused, and its list may be empty
	}
	calls := []example{
		{request: "POST /v1/forget", body: `{"urls": ["SITE/spare"]}`},
		{request: "POST /v1/ingest?scope=host&max_pages=100&exclude=x&exclude=y&sitemaps=false", body: "SITE/\nmailto:someone"},
		{request: "POST /v1/refresh", body: `{"site": "SITE"}`},
		{request: "POST /v1/retry"},
		{request: "GET /v1/wait"},
		{request: "GET /v1/page?url=SITE/gone"},
		{request: "GET /v1/body?url=SITE&text=true"},
		{request: "GET /v1/search?q=a&state=ok&limit=5"},
		{request: "GET /v1/export/pages?site=SITE&format=csv"},
		{request: "GET /v1/inspect?table=pages&row=SITE"},
	}
	// Every other operation that only reads is asked about one page, so that no feature is named here.
	for _, r := range d.service.routes {
		query := ""
		for _, f := range r.Request.Fields {
			if f.Required {
				query += f.QueryName() + "=SITE/a&"
			}
		}
		if r.Method() == http.MethodGet {
			calls = append(calls, example{request: r.Route + "?" + query, guessed: true})
		}
	}
	checked := 0
	for _, call := range calls {
		request, got := d.request(call.request, ""), d.do(call.request, call.body)
		op, status := doc.Paths[request.URL.Path][strings.ToLower(request.Method)], "200"
		if call.guessed && (got.code() == api.CodeInvalid || got.code() == api.CodeNotFound) {
			status = "default"
		}
		for name := range request.URL.Query() {
			if !slices.ContainsFunc(op.Parameters, func(p queryParameter) bool { return p.Name == name }) {
				t.Errorf("%s: the file lacks the parameter %s", call.request, name)
			}
		}
		contentType, _, _ := strings.Cut(got.header.Get("Content-Type"), ";")
		content, described := op.Responses[status].Content[contentType]
		if !described || (got.status == 200) != (status == "200") || got.body == "" && !call.guessed {
			t.Errorf("%s: %d %s %q", call.request, got.status, contentType, got.body)
		} else if content.Schema != nil {
			schema := must(doc.inline(content.Schema).Resolve(nil))
			if status == "200" && got.body != "" {
				checked++
			}
			for line := range strings.Lines(got.body) {
				var record any
				if err := errors.Join(json.Unmarshal([]byte(line), &record), schema.Validate(record)); err != nil {
					t.Errorf("%s: %v in %s", call.request, err, line)
				}
			}
		}
	}
	if checked < len(calls)/2 {
		t.Errorf("only %d of %d calls gave records", checked, len(calls))
	}
}

// inline replaces the references to components.
func (doc document) inline(schema *jsonschema.Schema) *jsonschema.Schema {
	if schema.Ref != "" {
		return doc.Components.Schemas[strings.TrimPrefix(schema.Ref, schemaPrefix)]
	}
	either := &jsonschema.Schema{}
	for _, choice := range schema.AnyOf {
		either.AnyOf = append(either.AnyOf, doc.inline(choice))
	}
	return either
}
