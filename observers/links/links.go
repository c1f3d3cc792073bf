// Package links answers questions about the link graph, which the crawl keeps.
package links

import (
	"context"
	"iter"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Feature is the queries. It stores nothing.
var Feature = &page.Feature{Name: "links", Doc: "Lists links and paths.", Operations: operations}

// Link stands for the links on one page to one key.
type Link struct {
	From string `json:"from"`
	To   string `json:"to"`
	Text string `json:"text"`
	Rel  string `json:"rel"`
}

func sendAll(links iter.Seq[page.Link], send func(Link) bool) {
	for l := range links {
		if !send(Link{l.From, l.To, l.Text, l.Rel}) {
			return
		}
	}
}

// Out streams the links on a page, in order of target.
func Out(ctx context.Context, ix page.Index, q api.PageRequest, emit func(Link) error) error {
	return ix.ViewPage(ctx, string(q.URL), func(s *percolator.Snapshot, key string) error {
		sendAll(page.Outlinks(s, key), page.Emitter(s, emit))
		return nil
	})
}

// In streams the links to a page, in order of source.
func In(ctx context.Context, ix page.Index, q api.PageRequest, emit func(Link) error) error {
	return ix.ViewPage(ctx, string(q.URL), func(s *percolator.Snapshot, key string) error {
		sendAll(page.Inlinks(s, key), page.Emitter(s, emit))
		return nil
	})
}

// Export streams the links on the pages of a site, or of all.
func Export(ctx context.Context, ix page.Index, q api.SiteRequest, emit func(Link) error) error {
	return ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, in page.Selection) error {
		for _, within := range in.Ranges(s, page.Graph.OutColumn().Table) {
			for cell := range s.Scan(within) {
				if in.Contains(cell.Row) {
					sendAll(page.Outlinks(s, cell.Row), page.Emitter(s, emit))
				}
			}
		}
		return nil
	})
}
