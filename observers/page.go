package observers

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/percolator"
)

// Page is the record of one key. A nil field is null.
type Page struct {
	URL         string     `json:"url"`
	State       State      `json:"state"`
	Reason      string     `json:"reason"`
	Status      *int       `json:"status"`
	Depth       *int       `json:"depth"`
	Title       string     `json:"title"`
	Content     *string    `json:"content"`
	Text        *string    `json:"text"`
	Simhash     *string    `json:"simhash"`
	Fingerprint string     `json:"fingerprint"`
	Inlinks     int        `json:"inlinks"`
	Outlinks    int        `json:"outlinks"`
	FetchedAt   *time.Time `json:"fetched_at"`
	ChangedAt   *time.Time `json:"changed_at"`
}

// pageColumns are the cells that make a [Page].
var pageColumns = []percolator.Column{summaries.Column, documents.Column, visits.Column, imprints.Column}

// take fills in what one cell of the page's row has to say.
func (p *Page) take(s *percolator.Snapshot, column string, value []byte) {
	switch column {
	case summaries.Name:
		sum := summaries.decode(s, p.URL, value)
		if p.State, p.Reason, p.Status = sum.state, sum.reason, unlessZero(sum.status); sum.depth > 0 {
			p.Depth = new(sum.depth - 1)
		}
	case documents.Name:
		d := documents.decode(s, p.URL, value)
		p.Title, p.Content, p.Text, p.Outlinks = d.title, hex(d.content), hex(d.text), d.outlinks.count
		if p.Text != nil {
			p.Simhash = new(fmt.Sprintf("%016x", d.simhash))
		}
	case visits.Name:
		v := visits.decode(s, p.URL, value)
		p.FetchedAt, p.ChangedAt = unlessZero(v.fetchedAt), unlessZero(v.changedAt)
	case imprints.Name:
		m := imprints.decode(s, p.URL, value)
		p.Fingerprint, p.Inlinks = m.public().String(), m.inlinks.count
	}
}

func unlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func hex(h digest.Hash) *string {
	if h.IsZero() {
		return nil
	}
	return new(h.String())
}

func readPage(s *percolator.Snapshot, key string) Page {
	s.PrefetchRows([]string{key}, pageColumns...)
	p := Page{URL: key}
	for _, column := range pageColumns {
		p.take(s, column.Name, s.Get(column.At(key)))
	}
	if p.State == "" {
		p.State, p.Reason = Pending, "not fetched yet"
	}
	return p
}

// scanPages yields the pages that have a state, among the rows with a prefix.
func scanPages(s *percolator.Snapshot, prefix string) iter.Seq[Page] {
	blank := blankFingerprint.String()
	return func(yield func(Page) bool) {
		nextImprint, stop := iter.Pull2(s.Scan(percolator.RowPrefix(imprints.Table, prefix)))
		defer stop()
		imprinted, value, more := nextImprint()
		var p Page
		for cell, stored := range s.Scan(percolator.RowPrefix(pagesTable, prefix)) {
			if cell.Row != p.URL {
				if p.State != "" && !yield(p) {
					return
				}
				p = Page{URL: cell.Row, Fingerprint: blank}
				for ; more && imprinted.Row <= p.URL; imprinted, value, more = nextImprint() {
					if imprinted.Row == p.URL {
						p.take(s, imprints.Name, value)
					}
				}
			}
			p.take(s, cell.Column, stored)
		}
		if p.State != "" {
			yield(p)
		}
	}
}

// known returns a page's standing, which is zero for a seed that no observer has seen yet.
func known(s *percolator.Snapshot, key string) (standing, error) {
	st, ok := standings.find(s, key)
	if !isPage(key) || !ok && s.Get(seeds.At(key)) == nil {
		return st, fmt.Errorf("page %s: %w", key, ErrNotFound)
	}
	return st, nil
}

// viewPage runs a query about a page that the index knows.
func (ix *Index) viewPage(ctx context.Context, key string, query func(*percolator.Snapshot) error) error {
	return ix.db.View(ctx, func(s *percolator.Snapshot) error {
		if _, err := known(s, key); err != nil {
			return err
		}
		return query(s)
	})
}

// viewSite runs a query about the site that has key, or about all if key is empty.
func (ix *Index) viewSite(ctx context.Context, key string, query func(*percolator.Snapshot, selection)) error {
	return ix.db.View(ctx, func(s *percolator.Snapshot) error {
		in, err := selectSite(s, key)
		if err == nil {
			query(s, in)
		}
		return err
	})
}

// Page returns a page's record.
func (ix *Index) Page(ctx context.Context, key string) (p Page, err error) {
	err = ix.viewPage(ctx, key, func(s *percolator.Snapshot) error {
		p = readPage(s, key)
		return nil
	})
	return p, err
}

// Fingerprint returns a page's fingerprint, usually with one look-up.
func (ix *Index) Fingerprint(ctx context.Context, key string) (fingerprint digest.Hash, err error) {
	err = ix.db.View(ctx, func(s *percolator.Snapshot) (err error) {
		m, found := imprints.find(s, key)
		if fingerprint = m.public(); !found {
			_, err = known(s, key)
		}
		return err
	})
	return fingerprint, err
}

// Body returns a page's stored body, or with text its visible text.
func (ix *Index) Body(ctx context.Context, key string, text bool) (body []byte, err error) {
	err = ix.viewPage(ctx, key, func(s *percolator.Snapshot) error {
		v := versions.get(s, key)
		if v.content.IsZero() {
			return fmt.Errorf("body of %s, which is %s: %w", key, readPage(s, key).State, ErrNotFound)
		}
		if body = readBody(s, key, nil); text {
			body = []byte(htmldoc.Text(v.contentType, body))
		}
		return nil
	})
	return body, err
}

// ExportPages streams the reachable pages of a site, or of all if site is empty,
// in order of key. A site's are followed by the outside pages that they link to.
func (ix *Index) ExportPages(ctx context.Context, site string, emit func(Page) error) error {
	return ix.viewSite(ctx, site, func(s *percolator.Snapshot, in selection) {
		send, beyond := emitter(s, emit), map[string]bool{}
		for _, prefix := range in.prefixes(s) {
			for p := range scanPages(s, prefix) {
				if p.State != Orphan && in.contains(p.URL) && send(p) && site != "" {
					for link := range outlinks(s, p.URL) {
						if !in.contains(link.Node) {
							beyond[link.Node] = true
						}
					}
				}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(beyond)) {
			send(readPage(s, key))
		}
	})
}

// Search selects pages for [Index.Search].
type Search struct {
	// Text is the start of a key if it has a scheme, and otherwise any part of one.
	Text  string
	State State  // empty for any
	After string // the last key of the previous page of results
	Limit int
}

// Search streams the pages that match, in order of key.
func (ix *Index) Search(ctx context.Context, q Search, emit func(Page) error) error {
	prefix := pagePrefix
	if strings.HasPrefix(q.Text, "http://") || strings.HasPrefix(q.Text, "https://") {
		prefix = q.Text
	}
	return ix.db.View(ctx, func(s *percolator.Snapshot) error {
		send, found := emitter(s, emit), 0
		for cell, value := range s.Scan(percolator.RowPrefix(pagesTable, prefix).After(q.After)) {
			if cell.Column != summaries.Name || !strings.Contains(cell.Row, q.Text) || q.State != "" && summaries.decode(s, cell.Row, value).state != q.State {
				continue
			}
			if found++; !send(readPage(s, cell.Row)) || found == q.Limit {
				break
			}
		}
		return nil
	})
}

// Orphans streams the pages that were fetched once and are now unreachable.
func (ix *Index) Orphans(ctx context.Context, site string, emit func(Page) error) error {
	return ix.viewSite(ctx, site, func(s *percolator.Snapshot, in selection) {
		send := emitter(s, emit)
		for _, prefix := range in.prefixes(s) {
			for cell := range s.Scan(percolator.RowPrefix(orphans.Table, prefix)) {
				if in.contains(cell.Row) {
					send(readPage(s, cell.Row))
				}
			}
		}
	})
}

// Seed is a seed and the name of its site.
type Seed struct {
	URL  string `json:"url"`
	Site string `json:"site"`
}

// Seeds streams the seeds in order.
func (ix *Index) Seeds(ctx context.Context, emit func(Seed) error) error {
	return ix.db.View(ctx, func(s *percolator.Snapshot) error {
		send := emitter(s, emit)
		for cell, value := range s.Scan(percolator.Table(seeds.Table)) {
			send(Seed{cell.Row, seeds.decode(s, cell.Row, value).site})
		}
		return nil
	})
}
