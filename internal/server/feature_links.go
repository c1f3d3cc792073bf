package server

import (
	"context"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
)

var linksOperations = []api.Operation[*observers.Index]{linksCommand, listInlinks, listOutlinks, listReach, listPath, listMap, exportLinks}

var linksCommand = api.Command[*observers.Index, api.None]{
	Command: "links",
	Summary: "List a page's links, one key a line",
	Help:    "List a page's links, one key a line. --json adds the link's text, or with --reach the distance and the first hop.",
	Example: `percolator links https://example.com/old --in
percolator links https://example.com/ --reach --json`,
	Group: api.GroupPage,
}

var listInlinks = api.List[*observers.Index, api.PageRequest, observers.Link]{
	Route:   "GET /v1/links/in",
	Command: "links URL --in",
	Summary: "List the links to a page, in order of source",
	Group:   api.GroupPage,
	Formats: []api.Format{api.Text, api.JSONLines},
	Answer: func(ctx context.Context, ix *observers.Index, q api.PageRequest, emit func(observers.Link) error) error {
		return ix.Inlinks(ctx, string(q.URL), emit)
	},
	Text: func(p api.Printer, l observers.Link) { p.Line("%s", l.From) },
}

var listOutlinks = api.List[*observers.Index, api.PageRequest, observers.Link]{
	Route:   "GET /v1/links/out",
	Command: "links URL --out",
	Summary: "List the links on a page, in order of target",
	Group:   api.GroupPage,
	Formats: []api.Format{api.Text, api.JSONLines},
	Answer: func(ctx context.Context, ix *observers.Index, q api.PageRequest, emit func(observers.Link) error) error {
		return ix.Outlinks(ctx, string(q.URL), emit)
	},
	Text: func(p api.Printer, l observers.Link) { p.Line("%s", l.To) },
}

var listReach = api.List[*observers.Index, api.PageRequest, observers.Reached]{
	Route:   "GET /v1/links/reach",
	Command: "links URL --reach",
	Summary: "List all that a page reaches beyond its direct links, nearest first",
	Group:   api.GroupPage,
	Formats: []api.Format{api.Text, api.JSONLines},
	Answer: func(ctx context.Context, ix *observers.Index, q api.PageRequest, emit func(observers.Reached) error) error {
		return ix.Secondary(ctx, string(q.URL), emit)
	},
	Text: func(p api.Printer, r observers.Reached) { p.Line("%s", r.URL) },
}

type pathRequest struct {
	From api.URL `json:"from,omitzero" doc:"Where the path starts. Default: the nearest seed."`
	To   api.URL `json:"to" doc:"Where it ends."`
}

// Step is one page on a path.
type Step struct {
	URL      string `json:"url"`
	Distance int    `json:"distance"`
}

var listPath = api.List[*observers.Index, pathRequest, Step]{
	Route:   "GET /v1/path",
	Command: "path [FROM] TO",
	Summary: "Print a shortest path to a page",
	Help:    "Print a shortest path, one key a line with both ends. By default it starts at the nearest seed.",
	Example: `percolator path https://example.com/deep/page
percolator path https://example.com/a https://example.com/b`,
	Group:   api.GroupPage,
	Class:   api.Query,
	Formats: []api.Format{api.Text, api.JSONLines},
	Answer: func(ctx context.Context, ix *observers.Index, q pathRequest, emit func(Step) error) error {
		path, err := ix.Path(ctx, string(q.From), string(q.To))
		for i := 0; i < len(path) && err == nil; i++ {
			err = emit(Step{path[i], i})
		}
		return err
	},
	Text: func(p api.Printer, s Step) { p.Line("%s", s.URL) },
}

type mapRequest struct {
	api.PageRequest
	Secondary bool `json:"secondary,omitzero" doc:"Give each document its secondary links; the output grows with the square of the site."`
}

var listMap = api.List[*observers.Index, mapRequest, observers.MapEntry]{
	Route:   "GET /v1/map",
	Command: "map URL [--secondary]",
	Summary: "Print every document that a page reaches, as JSON Lines",
	Help: `Print every document that a page reaches, with its fingerprint and its tables
of outgoing and incoming links. The first also has its secondary links.`,
	Example: "percolator map https://example.com/ > map.jsonl",
	Group:   api.GroupPage,
	Formats: []api.Format{api.JSONLines},
	Answer: func(ctx context.Context, ix *observers.Index, q mapRequest, emit func(observers.MapEntry) error) error {
		return ix.Map(ctx, string(q.URL), q.Secondary, emit)
	},
}

var exportLinks = api.List[*observers.Index, api.SiteRequest, observers.Link]{
	Route:   "GET /v1/export/links",
	Command: "export links",
	Summary: "Print all links, from one snapshot",
	Example: "percolator export links --site https://example.com/ --format csv",
	Formats: []api.Format{api.JSONLines, api.CSV},
	Answer: func(ctx context.Context, ix *observers.Index, q api.SiteRequest, emit func(observers.Link) error) error {
		return ix.ExportLinks(ctx, string(q.Site), emit)
	},
}
