package crawl

import (
	"time"

	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// A stopped site keeps the pages that have answered, and admits no others. Like a
// spent page budget, that makes its pages depend on the order of the crawl. So a
// user's refresh or ingest resumes it, and the index then equals a fresh crawl.
// The daemon's own rechecks do not.

const stoppedReason = "the crawl was stopped"

// StopSite stops a site's crawl.
func (c *Crawler) StopSite(tx *percolator.Tx, name string) {
	setStopped(tx, name, true)
	c.narrowedAt.Store(time.Now().UnixNano())
}

func setStopped(tx *percolator.Tx, name string, stopped bool) {
	if site := sites.Read(tx, name); site.Exists() && site.Stopped != stopped {
		site.Stopped = stopped
		sites.Sites.Put(tx, name, site)
		sweep{}.startOnSite(tx, name)
	}
}

// refusalByStop returns why a site keeps out a page because it is stopped, or "" if it does not.
func refusalByStop(r percolator.Reader, site sites.Site, key string, old decision) string {
	if !site.Stopped || old.role == admitted && old.counts(page.Responses.Get(r, key).Answer) {
		return ""
	}
	return stoppedReason
}
