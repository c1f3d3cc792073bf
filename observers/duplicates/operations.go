package duplicates

import (
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{
	page.List[api.SiteRequest, Cluster]{
		Route:   "GET /v1/duplicates",
		Command: "duplicates",
		Summary: "List clusters of exact and of near duplicates",
		Help:    "List clusters of exact and of near duplicates. Each is headed by its canonical page: the one that rel=canonical names, else the shallowest, then the shortest key.",
		Example: "percolator duplicates --site https://example.com/",
		Answer:  List,
		Text: func(p api.Printer, c Cluster) {
			p.Line("%-5s  %s", c.Kind, c.Canonical)
			for _, page := range c.Pages {
				if page != c.Canonical {
					p.Line("       %s", page)
				}
			}
		},
		Columns: []string{"kind", "canonical", "url"},
		Rows: func(c Cluster, add func(...any)) {
			for _, page := range c.Pages {
				add(c.Kind, c.Canonical, page)
			}
		},
	},
}
