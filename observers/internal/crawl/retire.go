package crawl

import (
	"time"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// retire decides again once the job has nothing else to do, so that a link which
// moves between two pages neither removes nor refetches its target.
func (c *Crawler) retire(tx *percolator.Tx, node string) {
	old := decisions.Get(tx, node)
	judged := old
	judged.trap = trapOf(tx.Snapshot, node, old)
	next := decide(tx.Snapshot, node, judged)
	if old.losesBy(next) && c.mayBeFoundAgain(tx, node, old) {
		next = old
		if next.lostAt.IsZero() {
			next.lostAt = time.Now()
		}
	}
	c.enact(tx, node, old, next)
}

// mayBeFoundAgain reports whether a link to a good page may have moved to a page
// that has not been read since. If so, it sees to it that the daemon looks.
//
// The schedule reads a site's pages at different times: page 1 of a blog drops a
// post long before page 2 is seen to have it. So only a refresh of the whole site
// that began after the loss can confirm it, and only if it could read every page.
func (c *Crawler) mayBeFoundAgain(tx *percolator.Tx, node string, d decision) bool {
	if d.role != admitted || !page.IsPage(node) {
		return false
	}
	if r := page.Responses.Get(tx, node); !d.counts(r.Answer) || r.Outcome != fetch.OK {
		return false
	}
	job, ofJob := jobs.Of(tx)
	if job.Narrows || job.Accept {
		return false
	}
	site, now := d.site(), time.Now()
	if !ofJob || job.Kind == jobs.Recheck && (d.lostAt.IsZero() || d.lostAt.After(job.Started)) {
		requestRecheck(tx, site, now)
		return true
	}
	if !reviews.Get(tx, site).heldSince.IsZero() {
		return true
	}
	if !d.lostAt.IsZero() && hasStaged(tx, site) {
		// The link may be in one of those answers.
		requestReview(tx, site, fresh)
		tx.Notify(retireName, node)
		return true
	}
	giveUp := now.Add(c.Hold)
	if !d.lostAt.IsZero() {
		giveUp = d.lostAt.Add(c.Hold)
	}
	if _, stale := c.Size(tx, site); stale == 0 || giveUp.Before(now) {
		return false
	}
	requestRecheck(tx, site, giveUp)
	return true
}
