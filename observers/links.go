package observers

import (
	"context"
	"iter"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

// Link stands for the links on one page to one key.
type Link struct {
	From string `json:"from"`
	To   string `json:"to"`
	Text string `json:"text"`
	Rel  string `json:"rel"`
}

// outlinks yields the edges out of a page that are links.
func outlinks(s *percolator.Snapshot, key string) iter.Seq[paths.Edge] {
	return func(yield func(paths.Edge) bool) {
		for _, edge := range graph.Out(s, key) {
			if isPage(edge.Node) && !yield(edge) {
				return
			}
		}
	}
}

func sendOutlinks(s *percolator.Snapshot, key string, send func(Link) bool) {
	for edge := range outlinks(s, key) {
		l := labelOf(s, edge)
		send(Link{key, edge.Node, l.text, l.rel})
	}
}

func sendInlinks(s *percolator.Snapshot, key string, send func(Link) bool) {
	for edge := range graph.In(s, key) {
		l := labelOf(s, edge)
		send(Link{edge.Node, key, l.text, l.rel})
	}
}

// Outlinks streams the links on a page, in order of target.
func (ix *Index) Outlinks(ctx context.Context, key string, emit func(Link) error) error {
	return ix.viewPage(ctx, key, func(s *percolator.Snapshot) error {
		sendOutlinks(s, key, emitter(s, emit))
		return nil
	})
}

// Inlinks streams the links to a page, in order of source.
func (ix *Index) Inlinks(ctx context.Context, key string, emit func(Link) error) error {
	return ix.viewPage(ctx, key, func(s *percolator.Snapshot) error {
		sendInlinks(s, key, emitter(s, emit))
		return nil
	})
}

// ExportLinks streams the links on the pages of a site, or of all if site is empty.
func (ix *Index) ExportLinks(ctx context.Context, site string, emit func(Link) error) error {
	return ix.viewSite(ctx, site, func(s *percolator.Snapshot, in selection) {
		send := emitter(s, emit)
		for _, prefix := range in.prefixes(s) {
			for cell := range s.Scan(percolator.RowPrefix(graph.OutColumn().Table, prefix)) {
				if in.contains(cell.Row) {
					sendOutlinks(s, cell.Row, send)
				}
			}
		}
	})
}
