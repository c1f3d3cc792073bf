package observers

import (
	"slices"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

var (
	seeds = newColumn[seed]("seeds", "")
	// namedHosts counts the seeds on each hostname. Only those may have private addresses.
	namedHosts = newColumn[count]("hosts", "seeds")
)

type seed struct {
	site  string
	scope Scope  // its own, since the root directory and the host are one site
	areas []area // what it brings into the site
}

func (s *seed) Wire(c *wire.Codec) {
	wire.String(c, &s.site)
	wire.String(c, &s.scope)
	wire.Slice(c, &s.areas, wire.String)
}

// newSeed returns the seed at key, whose redirects are hops. Where they end joins
// the site, and so does each page on the way.
func newSeed(key string, scope Scope, hops []string) seed {
	own := areaOf(key, scope)
	s := seed{site: string(own), scope: scope, areas: []area{own}}
	for i, hop := range slices.Backward(hops) {
		if slices.ContainsFunc(s.areas, func(a area) bool { return a.contains(hop) }) {
			continue
		}
		if i == len(hops)-1 {
			s.areas = append(s.areas, areaOf(hop, scope))
		} else {
			s.areas = append(s.areas, area(singleArea+hop))
		}
	}
	return s
}

// replaceSeed changes the seed at key from old to s. Either may be the zero seed.
func replaceSeed(tx *percolator.Tx, key string, old, s seed) {
	if !seeds.replace(tx, key, old, s) {
		return
	}
	// Adding comes first, so that what both have is never let go.
	if s.site != "" {
		countSeed(tx, key, s, +1)
		fromSeeds.AddSource(tx, key)
	} else {
		fromSeeds.RemoveSource(tx, key)
	}
	if old.site != "" {
		countSeed(tx, key, old, -1)
	}
	tx.Notify(reachName, key)
}

func countSeed(tx *percolator.Tx, key string, s seed, delta count) {
	for _, a := range s.areas {
		cover(tx, s.site, a, delta)
	}
	namedHosts.set(tx, urlkey.Hostname(key), namedHosts.get(tx.Snapshot, urlkey.Hostname(key))+delta)
	left := siteSeeds.get(tx.Snapshot, s.site) + delta
	if siteSeeds.set(tx, s.site, left); left == 0 {
		tx.Delete(sites.At(s.site))
		tx.Delete(siteJobs.At(s.site))
	}
}

// siteFor returns the site that the seed at key has, or would have, with the given settings.
func siteFor(s *percolator.Snapshot, key string, given Settings) site {
	var previous site
	if known, ok := seeds.find(s, key); ok {
		previous = readSite(s, known.site)
		previous.scope = known.scope
	}
	scope := previous.with(given).scope
	found := readSite(s, string(areaOf(key, scope)))
	if found.scope == "" {
		// A seed that moves to a new site takes its other flags along.
		previous.name = found.name
		found = previous
	}
	found.scope = scope
	return found.with(given)
}

// prefetchSeeds fetches, from a shared store, most of what adding seeds will read.
func prefetchSeeds(s *percolator.Snapshot, keys []string, given Settings) {
	if !s.Remote() {
		return
	}
	var cells []percolator.Cell
	for _, key := range keys {
		site := string(areaOf(key, valueOr(given.Scope, ScopeHost)))
		cells = append(cells, seeds.At(key), versions.At(key), standings.At(key), fromSeeds.SourceCell(key), namedHosts.At(urlkey.Hostname(key)),
			sites.At(site), siteSeeds.At(site), siteJobs.At(site), areaCoverage.At(site), percolator.Cell{Table: areasTable, Row: site, Column: site})
	}
	s.Prefetch(cells...)
}

// addSeed adds or renews a seed for a job. A known seed has its whole site refreshed.
func addSeed(tx *percolator.Tx, key string, given Settings, j job) {
	old, known := seeds.find(tx.Snapshot, key)
	s := siteFor(tx.Snapshot, key, given)
	before := sites.get(tx.Snapshot, s.name)
	changed := sites.replace(tx, s.name, before, s) && before.scope != ""
	// Or the site could be deleted with its last seed while this one joins it.
	tx.Lock(sites.At(s.name))
	replaceSeed(tx, key, old, newSeed(key, s.scope, versions.get(tx.Snapshot, key).landing.hops))
	if changed {
		sweepSite(tx, s.name, sweep{})
	}

	last := siteJobs.get(tx.Snapshot, s.name)
	// A seed that this job has already added is only a line typed twice.
	known = known && tx.Get(j.seedCell(key)) == nil
	if known && last.refreshed != j.tag {
		last.refreshed = j.tag
		sweepSite(tx, s.name, sweep{refresh: j.started})
	} else if !known && standings.get(tx.Snapshot, key).fetched() {
		requestFetch(tx, key, j.started)
	}
	switch {
	case !j.bulk:
	case last.bulk == 0 || last.bulk == j.tag:
		last.bulk = j.tag
	default:
		last.bulk = anyBulk(IngestJob)
	}
	siteJobs.set(tx, s.name, last)
	tx.Set(j.seedCell(key), nil)
}
