package observers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/internal/crawl"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Record implements [page.Index].
func (ix *Index) Record(s *percolator.Snapshot, key string) page.Record {
	s.PrefetchRows([]string{key}, append(ix.recordReads(), page.Pages.Column, page.Summaries.Column, page.Visits.Column)...)
	return ix.describe(s, page.Read(s, key), page.Visits.Get(s, key))
}

func (ix *Index) recordReads() (columns []percolator.Column) {
	for _, f := range ix.features {
		columns = append(columns, f.RecordReads...)
	}
	return columns
}

func (ix *Index) describe(s *percolator.Snapshot, p *page.Page, v page.Visit) page.Record {
	record := page.NewRecord(p, v)
	for _, f := range ix.features {
		if f.Describe != nil {
			f.Describe(s, p, &record)
		}
	}
	return record
}

// Page returns a page's record. An orphan's has the title of its stored body.
func (ix *Index) Page(ctx context.Context, url string) (record page.Record, err error) {
	err = ix.ViewPage(ctx, url, func(s *percolator.Snapshot, key string) error {
		record = ix.Record(s, key)
		if record.State != page.Orphan {
			return nil
		}
		if d := ix.Document(s, key); d != nil {
			record.Title = d.Title
		}
		return nil
	})
	return record, err
}

// Body returns a page's stored body, or with text its visible text.
func (ix *Index) Body(ctx context.Context, url string, text bool) (body []byte, err error) {
	err = ix.ViewPage(ctx, url, func(s *percolator.Snapshot, key string) error {
		response := page.Responses.Get(s, key)
		if response.Content.IsZero() {
			return fmt.Errorf("body of %s, which is %s: %w", key, ix.Record(s, key).State, page.ErrNotFound)
		}
		if text {
			body, err = ix.TextOf(ctx, key, response.ShownType(), page.Shown(s, key, nil))
		} else {
			body = page.Body(s, key, nil)
		}
		return err
	})
	return body, err
}

// TextOf implements [page.Index].
func (ix *Index) TextOf(ctx context.Context, key, contentType string, body []byte) ([]byte, error) {
	for _, f := range ix.features {
		if f.Text == nil {
			continue
		}
		if text, err := f.Text(ctx, ix, contentType, body); text != "" || err != nil {
			return []byte(text), err
		}
	}
	if text := htmldoc.Text(contentType, body); text != "" {
		return []byte(text), nil
	}
	return nil, page.NoText(key, "its body, of the type "+contentType+", shows none")
}

// ExportPages streams the reachable pages of a site, or of all if site is empty,
// in order of key. A site's are followed by the outside pages that they link to.
func (ix *Index) ExportPages(ctx context.Context, site string, emit func(page.Record) error) error {
	return ix.viewSite(ctx, site, func(s *percolator.Snapshot, in sites.Selection) error {
		send, beyond := page.Emitter(s, emit), map[string]bool{}
		ix.eachRecord(s, in, func(record page.Record) {
			if !send(record) || site == "" {
				return
			}
			for _, edge := range page.OutEdges(s, record.URL) {
				if !in.Contains(edge.Node) {
					beyond[edge.Node] = true
				}
			}
		})
		for _, key := range slices.Sorted(maps.Keys(beyond)) {
			send(ix.Record(s, key))
		}
		return nil
	})
}

// eachRecord visits the reachable pages of a selection, a group to each round trip.
func (ix *Index) eachRecord(s *percolator.Snapshot, in sites.Selection, visit func(page.Record)) {
	var keys []string
	var pages []*page.Page
	var visits []page.Visit
	flush := func() {
		s.PrefetchRows(keys, ix.recordReads()...)
		for i, p := range pages {
			visit(ix.describe(s, p, visits[i]))
		}
		keys, pages, visits = keys[:0], pages[:0], visits[:0]
	}
	for _, within := range in.Ranges(s, page.Table) {
		for p, v := range page.All(s, within) {
			if p.State != page.Orphan && in.Contains(p.Node) {
				keys, pages, visits = append(keys, p.Node), append(pages, p), append(visits, v)
			}
			if len(keys) == page.PrefetchRows {
				flush()
			}
		}
	}
	flush()
}

// Search selects pages for [Index.Search].
type Search struct {
	// Text is the start of a key if it has a scheme, and otherwise any part of one, in either case.
	Text  string
	State page.State // empty for any
	After string     // the last key of the previous page of results
	Limit int
}

// Search streams the pages that match, in order of key.
func (ix *Index) Search(ctx context.Context, q Search, emit func(page.Record) error) error {
	prefix, part := page.KeyPrefix, strings.ToLower(q.Text)
	if strings.HasPrefix(q.Text, "http://") || strings.HasPrefix(q.Text, "https://") {
		prefix, part = q.Text, ""
	}
	return ix.db.View(ctx, func(s *percolator.Snapshot) error {
		send, found := page.Emitter(s, emit), 0
		for cell, value := range s.Scan(percolator.RowPrefix(page.Table, prefix).After(q.After)) {
			if cell.Column != page.Pages.Name || !strings.Contains(strings.ToLower(cell.Row), part) {
				continue
			}
			if state := page.Pages.Decode(s, cell.Row, value).State; state == "" || q.State != "" && state != q.State {
				continue
			}
			found++
			if !send(ix.Record(s, cell.Row)) || found == q.Limit {
				break
			}
		}
		return nil
	})
}

// Orphans streams the pages that were fetched once and are now unreachable.
func (ix *Index) Orphans(ctx context.Context, site string, emit func(page.Record) error) error {
	return ix.viewOrphans(ctx, site, func(s *percolator.Snapshot, in sites.Selection) error {
		send := page.Emitter(s, emit)
		eachOrphan(s, in, func(key string) { send(ix.Record(s, key)) })
		return nil
	})
}

// CountOrphans returns how many pages [Index.Orphans] would stream.
func (ix *Index) CountOrphans(ctx context.Context, site string) (n int, err error) {
	err = ix.viewOrphans(ctx, site, func(s *percolator.Snapshot, in sites.Selection) error {
		eachOrphan(s, in, func(string) { n++ })
		return nil
	})
	return n, err
}

func eachOrphan(s *percolator.Snapshot, in sites.Selection, visit func(key string)) {
	for _, within := range in.Ranges(s, crawl.Leftovers.Table) {
		for cell := range s.Scan(within) {
			if in.Contains(cell.Row) && isOrphan(s, cell.Row) {
				visit(cell.Row)
			}
		}
	}
}

func isOrphan(r percolator.Reader, key string) bool {
	return page.Pages.Get(r, key).State == page.Orphan
}
