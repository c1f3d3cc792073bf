package observers

import (
	"context"
	"fmt"

	"example.com/percolator/observers/internal/crawl"
	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Forget removes seeds, durably. What only they led to becomes orphans as the job settles.
func (ix *Index) Forget(ctx context.Context, urls []string) (Job, error) {
	keys, err := parseURLs(urls)
	if err != nil {
		return Job{}, err
	}
	if len(keys) == 0 {
		return Job{}, fmt.Errorf("%w: no seeds", page.ErrInvalid)
	}
	j := jobs.New(jobs.Forget)
	j.Narrows = true
	err = ix.plan(ctx, &j, keys, func(s *percolator.Snapshot, key string) ([]string, error) {
		if seed, ok := sites.Seeds.Find(s, key); ok {
			return []string{seed.Site}, nil
		}
		return nil, fmt.Errorf("seed %s: %w", key, page.ErrNotFound)
	})
	if err == nil {
		err = ix.eachGroup(ctx, &j, keys, ix.crawler.RemoveSeed)
	}
	if err != nil {
		return Job{}, err
	}
	return j.Public(), ix.db.Sync(ctx)
}

// ForgetOrphans deletes, durably, all that is stored of the orphans and the excluded
// pages of a site, or of all sites if site is empty. The job's targets count them.
func (ix *Index) ForgetOrphans(ctx context.Context, site string) (Job, error) {
	return ix.forgetLeftovers(ctx, site, false)
}

// ForgetOnlyOrphans is like [Index.ForgetOrphans], but keeps what is stored of the excluded pages.
func (ix *Index) ForgetOnlyOrphans(ctx context.Context, site string) (Job, error) {
	return ix.forgetLeftovers(ctx, site, true)
}

func (ix *Index) forgetLeftovers(ctx context.Context, site string, onlyOrphans bool) (Job, error) {
	var in sites.Selection
	err := ix.viewOrphans(ctx, site, func(_ *percolator.Snapshot, selected sites.Selection) error {
		in = selected
		return nil
	})
	j := jobs.New(jobs.Forget)
	if err == nil {
		err = j.Advance(ctx, ix.db, func(*percolator.Tx) error { return nil })
	}
	for after := ""; err == nil; {
		var keys []string
		if keys, err = ix.leftovers(ctx, in, after, onlyOrphans); err != nil || len(keys) == 0 {
			break
		}
		after = keys[len(keys)-1]
		err = ix.eachGroup(ctx, &j, keys, ix.crawler.ForgetPage)
	}
	for _, f := range ix.features {
		if f.AfterErase != nil && err == nil {
			err = f.AfterErase(ctx, ix)
		}
	}
	if err != nil {
		return Job{}, err
	}
	return j.Public(), ix.db.Sync(ctx)
}

// leftovers returns a group of the pages that are stored though no longer crawled.
func (ix *Index) leftovers(ctx context.Context, in sites.Selection, after string, onlyOrphans bool) (keys []string, err error) {
	err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
		for _, within := range in.Ranges(s, crawl.Leftovers.Table) {
			for cell := range s.Scan(within.After(after)) {
				if len(keys) == groupSize {
					return nil
				}
				if in.Contains(cell.Row) && (!onlyOrphans || isOrphan(s, cell.Row)) {
					keys = append(keys, cell.Row)
				}
			}
		}
		return nil
	})
	return keys, err
}
