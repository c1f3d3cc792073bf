package indextest

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Gather returns all that a query emits.
func Gather[T any](r *Rig, query func(emit func(T) error) error) (all []T) {
	r.T.Helper()
	r.Must(query(func(v T) error {
		all = append(all, v)
		return nil
	}))
	return all
}

// List gathers a feature's answer to a request.
func List[Q, T any](r *Rig, query func(context.Context, page.Index, Q, func(T) error) error, q Q) []T {
	r.T.Helper()
	return Gather(r, func(emit func(T) error) error { return query(r.Ctx, r.Index, q, emit) })
}

// OfSite gathers a feature's report on the site that has url, or on all.
func OfSite[T any](r *Rig, query func(context.Context, page.Index, api.SiteRequest, func(T) error) error, url string) []T {
	r.T.Helper()
	return List(r, query, api.SiteRequest{Site: api.URL(url)})
}

// OfPage gathers a feature's answer about a page.
func OfPage[T any](r *Rig, query func(context.Context, page.Index, api.PageRequest, func(T) error) error, url string) []T {
	r.T.Helper()
	return List(r, query, api.PageRequest{URL: api.URL(url)})
}

// Page returns a page's record.
func (r *Rig) Page(url string) page.Record {
	r.T.Helper()
	record, err := r.Index.Page(r.Ctx, url)
	r.Must(err)
	return record
}

// Pages returns the export of a site, or of all.
func (r *Rig) Pages(site string) []page.Record {
	r.T.Helper()
	return Gather(r, func(emit func(page.Record) error) error { return r.Index.ExportPages(r.Ctx, site, emit) })
}

// Orphans returns the orphans of a site, or of all.
func (r *Rig) Orphans(site string) []page.Record {
	r.T.Helper()
	return Gather(r, func(emit func(page.Record) error) error { return r.Index.Orphans(r.Ctx, site, emit) })
}

// Status returns the status.
func (r *Rig) Status() observers.Status {
	r.T.Helper()
	status, err := r.Index.Status(r.Ctx)
	r.Must(err)
	return status
}

// Visit returns what the crawl keeps of its last fetch of a node.
func (r *Rig) Visit(node string) (v page.Visit) {
	r.Update(func(tx *percolator.Tx) { v = page.Visits.Get(tx, node) })
	return v
}

// News returns the feed's records since the last call.
func (r *Rig) News() []changes.Change {
	r.T.Helper()
	news := List(r, changes.List, changes.Request{Since: &r.Cursor})
	if len(news) > 0 {
		r.Cursor = news[len(news)-1].Cursor
	}
	return news
}

// Historical lists the routes whose answers depend on what went before, so that the promise does not cover them.
var Historical = []string{"/v1/changes", "/v1/marks", "/v1/watches"}

var times = regexp.MustCompile(`"(\w+_at|since|response_ms)":("[^"]*"|\d+|null)`)

// Contents returns all that the promise covers, without times: the pages, the
// counts, and every list of every feature that needs no argument.
func (r *Rig) Contents() (lines []string) {
	r.T.Helper()
	for _, record := range r.Pages("") {
		lines = append(lines, AsJSON(record))
	}
	status := r.Status()
	delete(status.Pages, page.Orphan)
	lines = append(lines, AsJSON(status.Pages), AsJSON(status.Depths))
	for _, f := range r.Index.Features() {
		for _, op := range f.Operations {
			lines = append(lines, r.report(op)...)
		}
	}
	for i, line := range lines {
		lines[i] = times.ReplaceAllString(line, "")
	}
	return lines
}

func (r *Rig) report(op page.Operation) (lines []string) {
	r.T.Helper()
	spec := op.Spec()
	needsArgument := slices.ContainsFunc(spec.Request.Fields, func(f api.Field) bool { return f.Required })
	if !spec.IsList() || spec.Method() != http.MethodGet || needsArgument || slices.Contains(Historical, spec.Path()) {
		return nil
	}
	response, err := op.Serve(r.Index, api.JSONLines, func(any) error { return nil })
	r.Must(err)
	var out bytes.Buffer
	r.Must(response.Write(r.Ctx, &out))
	for line := range strings.Lines(out.String()) {
		lines = append(lines, spec.Path()+" "+strings.TrimSpace(line))
	}
	if spec.Trailer != nil {
		return lines[:len(lines)-1]
	}
	return lines
}
