package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"example.com/percolator/observers/api"
)

const (
	maxJSONBody   = 4 << 20
	maxUploadBody = 1 << 30
)

// route is an operation that is served over HTTP.
type route struct {
	api.Spec
	operation Operation
}

func routesOf(operations []Operation) (routes []route) {
	for _, op := range operations {
		if spec := op.Spec(); spec.Route != "" {
			routes = append(routes, route{spec, op})
		}
	}
	return routes
}

func (r *route) hasCSV() bool { return slices.Contains(r.Formats, api.CSV) }

func (r *route) inQuery(f api.Field) bool { return f.Extra || !r.Request.InBody(r.Method()) }

func (r *route) serve(c *call) error {
	query, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return api.Invalid("the query string is malformed: %v", err)
	}
	var format api.Format
	if r.hasCSV() {
		format = api.Format(query.Get("format"))
		query.Del("format")
	}
	if r.ReadToken {
		query.Del("token")
	}
	if format != "" && format != api.JSONLines && format != api.CSV {
		return api.Invalid("format: it must be %s or %s", api.JSONLines, api.CSV)
	}
	response, err := r.operation.Serve(c.service, format, func(request any) error { return r.decode(c, query, request) })
	if err != nil {
		return err
	}
	class, follow := r.Class, response.Trial != nil
	if follow {
		class = api.OpenEnded
	}
	return c.withSlot(class, func(ctx context.Context) error {
		if follow {
			if err := response.Trial(ctx); err != nil {
				return err
			}
		}
		r.setHeaders(c.w, format)
		if r.Record != nil && !r.IsList() {
			return response.Write(ctx, c)
		}
		return c.stream(follow, func(w io.Writer) error { return response.Write(ctx, w) })
	})
}

func (r *route) setHeaders(w http.ResponseWriter, format api.Format) {
	filename := r.Filename
	switch {
	case r.Record == nil:
		setType(w, []string{r.ContentType})
		// Whatever its type, what was crawled never runs in the API's origin.
		w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	case format == api.CSV:
		setType(w, csvType)
		filename = strings.ReplaceAll(strings.TrimPrefix(r.Path(), "/v1/"), "/", "-") + ".csv"
	case r.IsList():
		setType(w, linesType)
	default:
		setType(w, jsonType)
	}
	if filename != "" {
		w.Header().Set("Content-Disposition", `attachment; filename="`+filename+`"`)
	} else if r.ContentType == "application/octet-stream" {
		w.Header().Set("Content-Disposition", "attachment")
	}
}

func (r *route) decode(c *call, query url.Values, request any) error {
	fields := r.Request.Fields
	for name, texts := range query {
		i := slices.IndexFunc(fields, func(f api.Field) bool { return f.QueryName() == name && r.inQuery(f) })
		if i < 0 {
			return api.Invalid("unknown parameter %.40q", name)
		}
		if f := fields[i]; len(texts) == 1 && texts[0] == "" && !f.Many && !f.Extra {
			continue // as a form sends what was left blank
		}
		if err := fields[i].Set(request, texts...); err != nil {
			return api.Invalid("%s: %v", name, err)
		}
	}
	if r.Request.HasUpload() {
		r.Request.SetUpload(request, api.Upload{ContentType: c.r.Header.Get("Content-Type"), Body: c.body()})
	} else if r.Request.InBody(c.r.Method) {
		if err := decodeBody(c, request); err != nil {
			return err
		}
	}
	for _, f := range fields {
		if f.Missing(request) {
			return api.Invalid("the parameter %s is required", f.Name)
		}
	}
	return nil
}

func decodeBody(c *call, request any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(c.w, c.r.Body, maxJSONBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(request)
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	if known := describe(err); known.Code != api.CodeInternal {
		return known
	}
	return api.Invalid("the request body: %v", err)
}
