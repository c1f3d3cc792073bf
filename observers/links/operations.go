package links

import (
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{linksCommand, listInlinks, listOutlinks, listReach, listPath, listMap, exportLinks}

var linksCommand = page.Command[api.None]{
	Command: "links",
	Summary: "List a page's links, one key a line",
	Help:    "List a page's links, one key a line. --json adds the link's text, or with --reach the distance and the first hop.",
	Example: `percolator links https://example.com/old --in
percolator links https://example.com/ --reach --json`,
	Group: api.GroupPage,
}

var listInlinks = page.List[api.PageRequest, Link]{
	Route:   "GET /v1/links/in",
	Command: "links URL --in",
	Summary: "List the links to a page, in order of source",
	Group:   api.GroupPage,
	Formats: []api.Format{api.Text, api.JSONLines},
	Answer:  In,
	Text:    func(p api.Printer, l Link) { p.Line("%s", l.From) },
}

var listOutlinks = page.List[api.PageRequest, Link]{
	Route:   "GET /v1/links/out",
	Command: "links URL --out",
	Summary: "List the links on a page, in order of target",
	Group:   api.GroupPage,
	Formats: []api.Format{api.Text, api.JSONLines},
	Answer:  Out,
	Text:    func(p api.Printer, l Link) { p.Line("%s", l.To) },
}

var listReach = page.List[api.PageRequest, Reached]{
	Route:   "GET /v1/links/reach",
	Command: "links URL --reach",
	Summary: "List all that a page reaches beyond its direct links, nearest first",
	Group:   api.GroupPage,
	Formats: []api.Format{api.Text, api.JSONLines},
	Answer:  Secondary,
	Text:    func(p api.Printer, r Reached) { p.Line("%s", r.URL) },
}

var listPath = page.List[PathRequest, Step]{
	Route:   "GET /v1/path",
	Command: "path [FROM] TO",
	Summary: "Print a shortest path to a page",
	Help:    "Print a shortest path, one key a line with both ends. By default it starts at the nearest seed.",
	Example: `percolator path https://example.com/deep/page
percolator path https://example.com/a https://example.com/b`,
	Group:   api.GroupPage,
	Class:   api.Query,
	Formats: []api.Format{api.Text, api.JSONLines},
	Answer:  Path,
	Text:    func(p api.Printer, s Step) { p.Line("%s", s.URL) },
}

var listMap = page.List[MapRequest, MapEntry]{
	Route:   "GET /v1/map",
	Command: "map URL [--secondary]",
	Summary: "Print every document that a page reaches, as JSON Lines",
	Help: `Print every document that a page reaches, with its fingerprint and its tables
of outgoing and incoming links. The first also has its secondary links.`,
	Example: "percolator map https://example.com/ > map.jsonl",
	Group:   api.GroupPage,
	Formats: []api.Format{api.JSONLines},
	Answer:  Map,
}

var exportLinks = page.List[api.SiteRequest, Link]{
	Route:   "GET /v1/export/links",
	Command: "export links",
	Summary: "Print all links, from one snapshot",
	Example: "percolator export links --site https://example.com/ --format csv",
	Formats: []api.Format{api.JSONLines, api.CSV},
	Answer:  Export,
}
