package crawl

import (
	"context"
	"time"

	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/percolator"
)

// recheckPause is how many times as long as the last recheck took that a site is left in peace.
const recheckPause = 10

// requestRecheck has the daemon refresh a whole site, no later than at.
func requestRecheck(tx *percolator.Tx, site string, at time.Time) {
	r := reviews.Get(tx, site)
	if r.recheckAt.IsZero() || at.Before(r.recheckAt) {
		r.recheckAt = at
		reviews.Put(tx, site, r)
	} else {
		// Or it could be met by a recheck that began too early to see the cause.
		tx.Lock(reviews.At(site))
	}
}

// startRechecks starts those that are due, and forgets the sites that need none.
func (c *Crawler) startRechecks(ctx context.Context) error {
	var due []string
	err := c.update(ctx, func(tx *percolator.Tx) {
		due = nil
		for site, r := range reviews.Scan(tx, percolator.Table(reviews.Table)) {
			if expiry := r.heldSince.Add(c.Hold); !r.heldSince.IsZero() && (r.recheckAt.IsZero() || expiry.Before(r.recheckAt)) {
				r.recheckAt = expiry
				reviews.Put(tx, site, r)
			}
			switch {
			case !sites.Read(tx, site).Exists():
				reviews.Delete(tx, site)
			case r.recheckAt.After(time.Now()), !c.hasRested(tx, r):
			case !r.recheckAt.IsZero():
				due = append(due, site)
			case !r.open():
				reviews.Delete(tx, site)
			}
		}
	})
	for i := 0; i < len(due) && err == nil; i++ {
		err = c.startRecheck(ctx, due[i])
	}
	return err
}

// hasRested bounds how often a site is rechecked. One that is held is owed a quick answer.
func (c *Crawler) hasRested(r percolator.Reader, review review) bool {
	last, err := jobs.Find(r, review.lastRecheck)
	switch {
	case err != nil:
		return true
	case last.Ended.IsZero():
		return false
	case !review.heldSince.IsZero():
		return time.Since(last.Ended) >= min(time.Minute, c.RecrawlMin)
	}
	return time.Since(last.Ended) >= max(c.RecrawlMin, recheckPause*last.Ended.Sub(last.Started))
}

func (c *Crawler) startRecheck(ctx context.Context, site string) error {
	j := jobs.New(jobs.Recheck)
	j.Sites, j.WholeSites = []string{site}, true
	return j.Advance(ctx, c.DB, func(tx *percolator.Tx) error {
		r := reviews.Get(tx, site)
		if r.recheckAt.IsZero() {
			return nil // another daemon has started it
		}
		r.recheckAt, r.lastRecheck = time.Time{}, j.ID
		reviews.Put(tx, site, r)
		RefreshSites(tx, j)
		requestReview(tx, site, fresh)
		return nil
	})
}
