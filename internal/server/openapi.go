package server

import (
	"cmp"
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

// The parts of OpenAPI 3.1 that the file uses.
type (
	document struct {
		OpenAPI    string                                `json:"openapi"`
		Info       info                                  `json:"info"`
		Security   []map[string][]string                 `json:"security"`
		Paths      map[string]map[string]operationObject `json:"paths"`
		Components components                            `json:"components"`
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
	operationObject struct {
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

// describeRoutes makes the OpenAPI file.
func describeRoutes(routes []route) (document, error) {
	all := schemas{named: map[string]*jsonschema.Schema{}, types: map[string]reflect.Type{}}
	paths := map[string]map[string]operationObject{}
	for _, r := range routes {
		op, method := all.operation(&r), strings.ToLower(r.Method())
		if paths[r.Path()] == nil {
			paths[r.Path()] = map[string]operationObject{}
		} else {
			op.ID = method + "_" + op.ID
		}
		paths[r.Path()][method] = op
	}
	return document{
		OpenAPI:    "3.1.0",
		Info:       info{"Percolator", "1", "A live index of web sites. The schema of an application/jsonl body is that of each line. Later versions may add fields."},
		Security:   []map[string][]string{{"token": {}}},
		Paths:      paths,
		Components: components{all.named, map[string]securityScheme{"token": {"http", "bearer"}}},
	}, all.err
}

// schemas makes the schemas of Go types, and keeps the first error.
type schemas struct {
	named map[string]*jsonschema.Schema
	types map[string]reflect.Type // by the same names
	err   error
}

func (all *schemas) operation(r *route) operationObject {
	op := operationObject{ID: strings.NewReplacer("/v1/", "", "/", "_", ".", "_").Replace(r.Path()), Summary: r.Summary}
	for _, f := range r.Request.Fields {
		if r.inQuery(f) {
			op.Parameters = append(op.Parameters, queryParameter{f.QueryName(), "query", f.Help, f.Required, all.parameter(f)})
		}
	}
	switch {
	case r.Request.HasUpload():
		op.RequestBody = &message{"A seed list, with one URL a line or as CSV, or records with a url.",
			map[string]media{"text/plain": {}, linesType[0]: {all.reference(reflect.TypeFor[api.PageRequest]())}}}
	case r.Request.InBody(r.Method()):
		op.RequestBody = &message{"The request.", map[string]media{jsonType[0]: {all.reference(r.Request.Type)}}}
	}
	var answer message
	switch {
	case r.Record == nil:
		contentType, _, _ := strings.Cut(r.ContentType, ";")
		answer = message{"The bytes.", map[string]media{contentType: {}}}
	case r.IsList():
		line := all.reference(r.Record)
		if r.Trailer != nil {
			line = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{line, all.reference(r.Trailer)}, Description: "The second is the last line."}
		}
		answer = message{"One record a line. After an error, the last line is a Failure and the connection breaks.", map[string]media{linesType[0]: {line}}}
	default:
		answer = message{"The answer.", map[string]media{jsonType[0]: {all.reference(r.Record)}}}
	}
	if r.hasCSV() {
		answer.Content["text/csv"] = media{}
		op.Parameters = append(op.Parameters, queryParameter{"format", "query", "Default jsonl.", false, enum(api.JSONLines, api.CSV)})
	}
	if r.ReadToken {
		op.Parameters = append(op.Parameters, queryParameter{"token", "query", "A token that opens only this path, in place of the header.", false, enum[string]()})
	}
	op.Responses = map[string]message{"200": answer, "default": {"An error.", map[string]media{jsonType[0]: {all.reference(reflect.TypeFor[api.Failure]())}}}}
	return op
}

func (all *schemas) parameter(f api.Field) *jsonschema.Schema {
	schema := enum(f.Enum...)
	if f.Enum == nil && f.Type != reflect.TypeFor[time.Duration]() {
		schema = all.of(f.Type)
	}
	if f.Many {
		return &jsonschema.Schema{Type: "array", Items: schema}
	}
	return schema
}

// reference adds a type to the components, with a number if another has its name.
func (all *schemas) reference(of reflect.Type) *jsonschema.Schema {
	base, _, _ := strings.Cut(cmp.Or(of.Name(), "Record"), "[")
	base = strings.ToUpper(base[:1]) + base[1:]
	name := base
	for n := 2; all.types[name] != nil && all.types[name] != of; n++ {
		name = base + strconv.Itoa(n)
	}
	if all.types[name] == nil {
		all.types[name], all.named[name] = of, all.of(of)
	}
	return &jsonschema.Schema{Ref: schemaPrefix + name}
}

func (all *schemas) of(t reflect.Type) *jsonschema.Schema {
	known := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[uuid.UUID]():  {Type: "string", Format: "uuid"},
		reflect.TypeFor[time.Time]():  {Type: "string", Format: "date-time"},
		reflect.TypeFor[[]byte]():     {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[api.Code]():   enum(slices.Sorted(maps.Keys(statuses))...),
		reflect.TypeFor[page.State](): enum(page.States...),
	}
	addMarshalers(t, known, map[reflect.Type]bool{})
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
	all.err = cmp.Or(all.err, err)
	return schema
}

// addMarshalers finds the types within t that write themselves, whose fields say nothing of their JSON.
func addMarshalers(t reflect.Type, known map[reflect.Type]*jsonschema.Schema, seen map[reflect.Type]bool) {
	if seen[t] || known[t] != nil {
		return
	}
	seen[t] = true
	switch kind := t.Kind(); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
		known[t] = &jsonschema.Schema{Types: []string{"null", "boolean", "number", "string", "array", "object"}}
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		known[t] = &jsonschema.Schema{Type: "string"}
	case kind == reflect.Struct:
		for f := range t.Fields() {
			addMarshalers(f.Type, known, seen)
		}
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		addMarshalers(t.Elem(), known, seen)
	}
}
