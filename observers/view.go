package observers

import (
	"context"
	"errors"
	"fmt"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/internal/crawl"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

func parseURL(typed string) (string, error) {
	key, err := urlkey.Parse(typed)
	if err != nil {
		return "", fmt.Errorf("%w: %w", page.ErrInvalid, err)
	}
	return key, nil
}

func parseURLs(typed []string) (keys []string, err error) {
	keys = make([]string, len(typed))
	for i := 0; i < len(typed) && err == nil; i++ {
		keys[i], err = parseURL(typed[i])
	}
	return keys, err
}

// Key implements [page.Index].
func (ix *Index) Key(s *percolator.Snapshot, url string) (string, error) {
	// Most callers give a key, and parsing one costs more than looking it up.
	if len(url) <= percolator.MaxName/2 && crawl.Known(s, url) == nil {
		return url, nil
	}
	key, err := parseURL(url)
	if err != nil {
		return "", err
	}
	return key, crawl.Known(s, key)
}

// ViewPage implements [page.Index].
func (ix *Index) ViewPage(ctx context.Context, url string, query func(*percolator.Snapshot, string) error) error {
	return ix.db.View(ctx, func(s *percolator.Snapshot) error {
		key, err := ix.Key(s, url)
		if err != nil {
			return err
		}
		return query(s, key)
	})
}

// ViewSite implements [page.Index].
func (ix *Index) ViewSite(ctx context.Context, url string, query func(*percolator.Snapshot, page.Selection) error) error {
	return ix.viewSite(ctx, url, func(s *percolator.Snapshot, in sites.Selection) error { return query(s, in) })
}

func (ix *Index) viewSite(ctx context.Context, url string, query func(*percolator.Snapshot, sites.Selection) error) error {
	return ix.viewSelected(ctx, url, sites.Select, query)
}

// viewOrphans is like viewSite, and also finds a site that has been forgotten, by an orphan or its directory.
func (ix *Index) viewOrphans(ctx context.Context, url string, query func(*percolator.Snapshot, sites.Selection) error) error {
	return ix.viewSelected(ctx, url, func(s *percolator.Snapshot, key string) (sites.Selection, error) {
		if p := page.Pages.Get(s, key); p.State == page.Orphan && len(p.Sites) > 0 {
			return sites.Named(s, p.Sites...), nil
		}
		in, err := sites.Select(s, key)
		if errors.Is(err, page.ErrNotFound) {
			for range s.Scan(percolator.RowPrefix(crawl.Leftovers.Table, urlkey.Dir(key))) {
				return sites.Named(s, urlkey.Dir(key)), nil
			}
		}
		return in, err
	}, query)
}

func (ix *Index) viewSelected(ctx context.Context, url string, selected func(*percolator.Snapshot, string) (sites.Selection, error),
	query func(*percolator.Snapshot, sites.Selection) error,
) error {
	return ix.db.View(ctx, func(s *percolator.Snapshot) error {
		if url == "" {
			return query(s, sites.Selection{})
		}
		key, err := parseURL(url)
		if err != nil {
			return err
		}
		in, err := selected(s, key)
		if err != nil {
			return err
		}
		return query(s, in)
	})
}

// Document implements [page.Index].
func (ix *Index) Document(s *percolator.Snapshot, key string) *page.Document {
	return ix.crawler.Document(s, key)
}
