package server

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"example.com/percolator/internal/server/ui"
	"example.com/percolator/observers/api"
)

// Report is a list that the web page gives a tab.
type Report struct {
	Name    string   `json:"name"` // its path after /v1/
	Summary string   `json:"summary"`
	Fields  []string `json:"fields"`
	Site    bool     `json:"site"` // it takes that parameter
	CSV     bool     `json:"csv"`
	View    bool     `json:"view"` // the page has a view of its own for it
}

var reports = api.List[*Service, api.None, Report]{
	Route:   "GET /v1/reports",
	Summary: "List the reports, which are the lists that need no parameter, in order of name",
	Group:   api.GroupOperate,
	Class:   api.Lookup,
	Formats: noCSV,
	Answer: func(_ context.Context, s *Service, _ api.None, emit func(Report) error) error {
		var all []Report
		for _, r := range s.routes {
			if name := strings.TrimPrefix(r.Path(), "/v1/"); r.isReport() && !strings.Contains(name, "/") {
				site := slices.ContainsFunc(r.Request.Fields, func(f api.Field) bool { return f.Name == "site" })
				all = append(all, Report{name, r.Summary, r.RecordFields(), site, r.hasCSV(), ui.HasReportView(name)})
			}
		}
		slices.SortFunc(all, func(a, b Report) int { return strings.Compare(a.Name, b.Name) })
		return emitAll(all, emit)
	},
}

func (r *route) isReport() bool {
	return r.Group == api.GroupReport && r.IsList() && r.Trailer == nil && r.Method() == http.MethodGet &&
		!slices.ContainsFunc(r.Request.Fields, func(f api.Field) bool { return f.Required })
}
