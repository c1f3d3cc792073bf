package observers

import (
	"iter"
	"slices"

	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// SitesOf implements [page.SiteReader].
func (ix *Index) SitesOf(s *percolator.Snapshot, key string) ([]string, error) {
	in, err := sites.Select(s, key)
	return in.Sites, err
}

// Select implements [page.SiteReader].
func (ix *Index) Select(r percolator.Reader, names ...string) page.Selection {
	if len(names) == 0 {
		return sites.Selection{}
	}
	return sites.Named(r, names...)
}

// FirstSeed implements [page.SiteReader].
func (ix *Index) FirstSeed(r percolator.Reader, site string) string {
	for seed := range sites.SeedsOf(r, site) {
		return seed
	}
	return ""
}

func forFeatures(site sites.Site, held bool) page.Site {
	return page.Site{
		Name: site.Name, CheckExternal: site.CheckExternal, CheckAssets: site.CheckAssets, Held: held,
		Main: site.Main, Noise: site.Noise, NoiseText: site.NoiseText, Fields: site.Fields, Reading: site.Hash(),
	}
}

// Sites implements [page.SiteReader].
func (ix *Index) Sites(r percolator.Reader, in page.Selection) iter.Seq[page.Site] {
	return func(yield func(page.Site) bool) {
		holds := ix.crawler.Holds(r)
		send := func(name string, site sites.Site) bool {
			site.Name = name
			return yield(forFeatures(site, slices.ContainsFunc(holds, func(h Hold) bool { return h.Site == name })))
		}
		selected, _ := in.(sites.Selection)
		if selected.Sites == nil {
			sites.Sites.Scan(r, percolator.Table(sites.Sites.Table))(send)
		}
		for _, name := range selected.Sites {
			if !send(name, sites.Read(r, name)) {
				return
			}
		}
	}
}

// Lapse implements [page.SiteReader]. A site is down if its first seed fails and most of its pages are stale.
func (ix *Index) Lapse(r percolator.Reader, site string) *page.Lapse {
	seed := ix.FirstSeed(r, site)
	if seed == "" {
		return nil
	}
	if hold := ix.crawler.HoldOf(r, site); hold != nil {
		return &page.Lapse{Seed: seed, Reason: "the site is held: " + hold.Reason, Since: hold.Since}
	}
	tally := counts.Of(r, site)
	failing := tally.Stale() + tally.Counts()[page.Unverified]
	for at := range page.Redirects(r, seed) {
		if f := page.Pages.Get(r, at).Failure; f.Reason != "" && !f.Since.IsZero() && 2*failing > tally.Fetched() {
			return &page.Lapse{Seed: seed, Reason: "the site is down: " + f.Reason, Since: f.Since}
		}
	}
	return nil
}

// Outage implements [page.SiteReader].
func (ix *Index) Outage(r percolator.Reader, site string) page.Outage {
	status := ix.siteStatus(r, sites.Read(r, site))
	switch {
	case status.Hold != nil:
		return page.Outage{Cause: status.Cause, Held: true, Since: status.Hold.Since}
	case status.Health != Failing && !status.MostlyStale:
		return page.Outage{}
	}
	visit := page.Visits.Get(r, status.Seed)
	if visit.Failure.Since.IsZero() {
		return page.Outage{Cause: status.Cause, Since: visit.ChangedAt}
	}
	return page.Outage{Cause: status.Cause, Since: visit.Failure.Since}
}
