package page

import (
	"iter"
	"time"

	"example.com/percolator/percolator"
)

// SiteReader is the part of an [Index] that tells of sites. It takes them by name.
type SiteReader interface {
	// SitesOf returns the site of a seed, or else those whose scope has key. It fails with [ErrNotFound] if there is none.
	SitesOf(s *percolator.Snapshot, key string) ([]string, error)
	// Select returns the selection of some sites, or of all if none is named.
	Select(r percolator.Reader, sites ...string) Selection
	// Sites yields the sites of a selection.
	Sites(r percolator.Reader, in Selection) iter.Seq[Site]
	// FirstSeed returns the first of a site's seeds in order of key, or "" if it has none.
	FirstSeed(r percolator.Reader, site string) string
	// Outage says why a site is down or held, if it is.
	Outage(r percolator.Reader, site string) Outage
	// Lapse returns why the index cannot speak for a site as a whole, or nil if it can.
	Lapse(r percolator.Reader, site string) *Lapse
}

// Site is a site, with the flags that features go by.
type Site struct {
	Name                       string
	CheckExternal, CheckAssets bool
	Held                       bool
	// The flags that correct the main content and name fields, as they were typed.
	Main, Noise, NoiseText, Fields []string
	Reading                        uint64 // as in the [Summary] of a page that is read by the site's present flags
}

// Outage is why a site cannot be crawled. It is zero for one that can.
type Outage struct {
	Cause string
	Held  bool
	Since time.Time
}

// Lapse is an [Outage] that takes in most of a site, and not only a seed.
type Lapse struct {
	Seed, Reason string
	Since        time.Time
}

// Selection is the part of the index that a query is about: some sites, or all.
type Selection interface {
	// Contains reports whether a key is in the scope of those sites.
	Contains(key string) bool
	// Ranges returns, in order, ranges of a table that between them have each
	// selected key's row once. They may have other rows too.
	Ranges(r percolator.Reader, table string) []percolator.Range
}
