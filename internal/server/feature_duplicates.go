package server

import (
	"context"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
)

var duplicatesOperations = []api.Operation[*observers.Index]{
	api.List[*observers.Index, api.SiteRequest, observers.Cluster]{
		Route:   "GET /v1/duplicates",
		Command: "duplicates",
		Summary: "List clusters of exact and of near duplicates",
		Help:    "List clusters of exact and of near duplicates. Each is headed by its canonical page: the shallowest, then the shortest key.",
		Example: "percolator duplicates --site https://example.com/",
		Answer: func(ctx context.Context, ix *observers.Index, q api.SiteRequest, emit func(observers.Cluster) error) error {
			return ix.Duplicates(ctx, string(q.Site), emit)
		},
		Text: func(p api.Printer, c observers.Cluster) {
			p.Line("%-5s  %s", c.Kind, c.Canonical)
			for _, page := range c.Pages {
				if page != c.Canonical {
					p.Line("       %s", page)
				}
			}
		},
		Columns: []string{"kind", "canonical", "url"},
		Rows: func(c observers.Cluster, add func(...any)) {
			for _, page := range c.Pages {
				add(c.Kind, c.Canonical, page)
			}
		},
	},
}
