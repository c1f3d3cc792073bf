package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"

	"example.com/percolator/observers"
)

var update = flag.Bool("update", false, "write openapi.json from the table of operations")

// The parts of OpenAPI 3.1 that the file uses.
type (
	document struct {
		OpenAPI    string                          `json:"openapi"`
		Info       info                            `json:"info"`
		Security   []map[string][]string           `json:"security"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components components                      `json:"components"`
	}
	info struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	}
	components struct {
		Schemas         map[string]*jsonschema.Schema `json:"schemas"`
		SecuritySchemes map[string]securityScheme     `json:"securitySchemes"`
	}
	securityScheme struct {
		Type   string `json:"type"`
		Scheme string `json:"scheme"`
	}
	operation struct {
		ID          string             `json:"operationId"`
		Summary     string             `json:"summary"`
		Parameters  []queryParameter   `json:"parameters,omitempty"`
		RequestBody *message           `json:"requestBody,omitempty"`
		Responses   map[string]message `json:"responses"`
	}
	queryParameter struct {
		Name        string             `json:"name"`
		In          string             `json:"in"`
		Description string             `json:"description,omitempty"`
		Required    bool               `json:"required,omitempty"`
		Schema      *jsonschema.Schema `json:"schema"`
	}
	message struct {
		Description string           `json:"description"`
		Content     map[string]media `json:"content"`
	}
	media struct {
		Schema *jsonschema.Schema `json:"schema,omitempty"`
	}
)

const schemaPrefix = "#/components/schemas/"

func enum[T ~string](values ...T) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		s.Enum = append(s.Enum, string(value))
	}
	return s
}

func schemaOf(t *testing.T, of reflect.Type) *jsonschema.Schema {
	t.Helper()
	s, err := jsonschema.ForType(of, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[uuid.UUID]():       {Type: "string", Format: "uuid"},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[Code]():            enum(slices.Sorted(maps.Keys(statuses))...),
		reflect.TypeFor[observers.State](): enum(observers.States...),
	}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// describeRoutes makes the OpenAPI file from the table of operations.
func describeRoutes(t *testing.T) document {
	doc := document{
		OpenAPI:    "3.1.0",
		Info:       info{"Percolator", "1", "A live index of web sites. The schema of an application/jsonl body is that of each line. Later versions may add fields."},
		Security:   []map[string][]string{{"token": {}}},
		Paths:      map[string]map[string]operation{},
		Components: components{map[string]*jsonschema.Schema{}, map[string]securityScheme{"token": {"http", "bearer"}}},
	}
	named := func(of reflect.Type) media {
		name := strings.ToUpper(of.Name()[:1]) + of.Name()[1:]
		doc.Components.Schemas[name] = schemaOf(t, of)
		return media{&jsonschema.Schema{Ref: schemaPrefix + name}}
	}
	for _, r := range routes {
		op := operation{ID: strings.ReplaceAll(strings.TrimPrefix(r.path, "/v1/"), "/", "_"), Summary: r.summary}
		for _, p := range r.parameters {
			of := p.Type
			if of.Kind() == reflect.Pointer {
				of = of.Elem()
			}
			op.Parameters = append(op.Parameters, queryParameter{p.name, "query", p.Tag.Get("doc"), p.required, schemaOf(t, of)})
		}
		switch {
		case r.jsonBody:
			op.RequestBody = &message{"The request.", map[string]media{"application/json": named(r.request)}}
		case r.upload:
			op.RequestBody = &message{"A seed list, with one URL a line or as CSV, or records with a url.",
				map[string]media{"text/plain": {}, "application/jsonl": named(reflect.TypeFor[PageRequest]())}}
		}
		answer := message{"The bytes.", map[string]media{"application/octet-stream": {}}}
		if r.list {
			answer = message{"One record a line. After an error, the last line is a Failure and the connection breaks.", map[string]media{"application/jsonl": named(r.response)}}
		} else if r.response != nil {
			answer = message{"The answer.", map[string]media{"application/json": named(r.response)}}
		}
		if r.csv {
			answer.Content["text/csv"] = media{}
			op.Parameters = append(op.Parameters, queryParameter{"format", "query", "Default jsonl.", false, enum(JSONLines, CSV)})
		}
		op.Responses = map[string]message{"200": answer, "default": {"An error.", map[string]media{"application/json": named(reflect.TypeFor[failure]())}}}
		doc.Paths[r.path] = map[string]operation{strings.ToLower(r.method): op}
	}
	return doc
}

func TestOpenAPIFileMatchesTheTable(t *testing.T) {
	want, err := json.MarshalIndent(describeRoutes(t), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if want = append(want, '\n'); *update {
		if err := os.WriteFile("openapi.json", want, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(openAPI, want) {
		t.Error("openapi.json is out of date: run go test ./internal/server -run OpenAPIFile -update")
	}
}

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
