package crawl

import (
	"bytes"
	"fmt"
	"time"

	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// PrefetchSeeds fetches, from a shared store, most of what adding seeds will read.
func PrefetchSeeds(s *percolator.Snapshot, keys []string, given sites.Settings) {
	if !s.Remote() {
		return
	}
	var cells []percolator.Cell
	for _, key := range keys {
		cells = append(cells, sites.SeedCells(key, given)...)
		cells = append(cells, page.Responses.At(key), decisions.At(key), page.FromSeeds.SourceCell(key))
	}
	s.Prefetch(cells...)
}

// Reconfigures reports whether ingesting a seed would change the flags of a site that exists.
func Reconfigures(r percolator.Reader, key string, given sites.Settings) bool {
	next := sites.For(r, key, given)
	if seed, known := sites.Seeds.Find(r, key); known && seed.Site != next.Name {
		return true
	}
	old := sites.Read(r, next.Name)
	old.Stopped = false
	return old.Exists() && !bytes.Equal(sites.Sites.Encode(old), sites.Sites.Encode(next))
}

// AddSeed adds or renews a seed for a job. A known seed has its whole site refreshed.
func (c *Crawler) AddSeed(tx *percolator.Tx, key string, given sites.Settings, j jobs.Record) {
	old, known := sites.Seeds.Find(tx, key)
	site := sites.For(tx, key, given)
	before := sites.Read(tx, site.Name)
	reconfigured := sites.Sites.Replace(tx, site.Name, before, site) && before.Exists()
	// Or the site could be deleted with its last seed while this one joins it.
	tx.Lock(sites.Sites.At(site.Name))
	replaceSeed(tx, key, old, sites.NewSeed(key, site.Scope, page.Responses.Get(tx, key).Landing.Hops))
	if reconfigured {
		sweep{}.startOnSite(tx, site.Name)
	}
	if j.Narrows {
		c.narrowedAt.Store(time.Now().UnixNano())
	}

	last := sites.LastJobs.Get(tx, site.Name)
	// A seed that this job has already added is only a line typed twice.
	known = known && tx.Get(j.SeedCell(key)) == nil
	switch {
	case known && last.Refreshed != j.Tag:
		last.Refreshed = j.Tag
		request{node: key, since: j.Started, thenSite: site.Name}.send(tx)
	case !known && decisions.Get(tx, key).fetched():
		request{node: key, since: j.Started}.send(tx)
	}
	switch {
	case !j.Bulk:
	case last.Bulk == 0 || last.Bulk == j.Tag:
		last.Bulk = j.Tag
	default:
		last.Bulk = jobs.AnyBulk(jobs.Ingest)
	}
	sites.LastJobs.Put(tx, site.Name, last)
	tx.Set(j.SeedCell(key), nil)
}

// RemoveSeed removes a seed.
func (c *Crawler) RemoveSeed(tx *percolator.Tx, key string) {
	replaceSeed(tx, key, sites.Seeds.Get(tx, key), sites.Seed{})
	c.narrowedAt.Store(time.Now().UnixNano())
}

// replaceSeed changes the seed at key from old to next, and has the pages that this bears on looked at again.
func replaceSeed(tx *percolator.Tx, key string, old, next sites.Seed) {
	moved, changed := sites.ReplaceSeed(tx, key, old, next)
	if !changed {
		return
	}
	for _, area := range moved {
		sweep{area: area}.start(tx)
	}
	if next.Site != "" {
		page.FromSeeds.AddSource(tx, key)
	} else {
		page.FromSeeds.RemoveSource(tx, key)
	}
	tx.Notify(reachName, key)
}

// SitesToRefresh returns the sites of a page that a user asks to have refreshed.
func SitesToRefresh(s *percolator.Snapshot, key string) ([]string, error) {
	d := decisions.Get(s, key)
	if d.role != unknown && !d.fetched() {
		return nil, fmt.Errorf("%w: %s is not fetched: %s", page.ErrInvalid, key, d.reason)
	}
	return d.sites, Known(s, key)
}

// RefreshPage revalidates one page for a job, with its assets and checked links that are failing.
func RefreshPage(tx *percolator.Tx, key string, j jobs.Record) {
	request{node: key, since: j.Started, force: j.Force}.send(tx)
	if tx.Get(sites.Seeds.At(key)) != nil {
		tx.Set(j.SeedCell(key), nil)
	}
	if flags := decisions.Get(tx, key).flags; !flags.CheckAssets && !flags.CheckExternal {
		return
	}
	for _, edge := range page.Graph.Out(tx.Snapshot, key) {
		if p := page.Pages.Get(tx, edge.Node); p.Probed && (p.State == page.Broken || p.Failure.Reason != "") {
			request{node: edge.Node, since: j.Started}.send(tx)
		}
	}
}

// RefreshSites revalidates every page of a job's sites, or of all if it is bulk.
func RefreshSites(tx *percolator.Tx, j jobs.Record) {
	w := sweep{refresh: j.Started, after: tx.Timestamp(), force: j.Force}
	if j.Bulk {
		w.start(tx)
	}
	for _, site := range j.Sites {
		if j.Kind == jobs.Refresh {
			setStopped(tx, site, false)
		}
		w.askSeedFirst(tx, site)
	}
}

// ForgetPage deletes all that is stored of a page, unless it is crawled.
func (c *Crawler) ForgetPage(tx *percolator.Tx, key string) {
	switch d := decisions.Get(tx, key); {
	case d.role == orphaned:
		c.enact(tx, key, d, decision{})
	case !d.fetched():
		tx.Lock(decisions.At(key))
		c.erase(tx, key)
		c.restate(tx, key)
	}
}
