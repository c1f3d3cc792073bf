package sites

import (
	"slices"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

var (
	// Seeds has a row for each seed's key.
	Seeds = percolator.ColumnOf[Seed]("seeds", "")
	// namedHosts counts the seeds on each hostname.
	namedHosts = percolator.ColumnOf[int]("hosts", "seeds")
)

// IsNamed reports whether a seed names the hostname of key. Only those may have private addresses.
func IsNamed(r percolator.Reader, key string) bool {
	return namedHosts.Get(r, urlkey.Hostname(key)) > 0
}

// Seed is a page that a user named. The zero Seed stands for none.
type Seed struct {
	Site  string
	Scope Scope  // its own, since the root directory and the host are one site
	Areas []Area // what it brings into the site
}

// Wire implements the stored encoding.
func (s *Seed) Wire(c *wire.Codec) {
	wire.String(c, &s.Site)
	wire.String(c, &s.Scope)
	wire.Slice(c, &s.Areas, wire.String)
}

// NewSeed returns the seed at key, whose redirects are hops. Where they end joins
// the site, and so does each page on the way.
func NewSeed(key string, scope Scope, hops []string) Seed {
	own := areaOf(key, scope)
	s := Seed{Site: string(own), Scope: scope, Areas: []Area{own}}
	for i, hop := range slices.Backward(hops) {
		if slices.ContainsFunc(s.Areas, func(a Area) bool { return a.Contains(hop) }) {
			continue
		}
		if i == len(hops)-1 {
			s.Areas = append(s.Areas, areaOf(hop, scope))
		} else {
			s.Areas = append(s.Areas, Area(singleArea+hop))
		}
	}
	return s
}

// ReplaceSeed changes the seed at key from old to s. It reports whether they
// differ, and returns the areas that have joined or left a site.
func ReplaceSeed(tx *percolator.Tx, key string, old, s Seed) (moved []Area, changed bool) {
	if !Seeds.Replace(tx, key, old, s) {
		return nil, false
	}
	// Adding comes first, so that what both have is never let go.
	moved = countSeed(tx, key, s, +1)
	return append(moved, countSeed(tx, key, old, -1)...), true
}

func countSeed(tx *percolator.Tx, key string, s Seed, delta int) (moved []Area) {
	if s.Site == "" {
		return nil
	}
	for _, a := range s.Areas {
		if cover(tx, s.Site, a, delta) {
			moved = append(moved, a)
		}
	}
	NoteOrigin(tx, key)
	hostname := urlkey.Hostname(key)
	namedHosts.Put(tx, hostname, namedHosts.Get(tx, hostname)+delta)
	left := SeedCounts.Get(tx, s.Site) + delta
	SeedCounts.Put(tx, s.Site, left)
	if left == 0 {
		Sites.Delete(tx, s.Site)
		LastJobs.Delete(tx, s.Site)
	}
	return moved
}

// For returns the site that the seed at key has, or would have, with the given settings.
func For(r percolator.Reader, key string, given Settings) Site {
	var previous Site
	if known, ok := Seeds.Find(r, key); ok {
		previous = Read(r, known.Site)
		previous.Scope = known.Scope
	}
	scope := previous.with(given).Scope
	found := Read(r, string(areaOf(key, scope)))
	if !found.Exists() {
		// A seed that moves to a new site takes its other flags along.
		previous.Name = found.Name
		found = previous
	}
	found.Scope, found.Stopped = scope, false
	return found.with(given)
}

// SeedCells returns most of the cells that adding a seed reads here, to fetch them ahead.
func SeedCells(key string, given Settings) []percolator.Cell {
	area := areaOf(key, valueOr(given.Scope, ScopeHost))
	site := string(area)
	return []percolator.Cell{
		Seeds.At(key), namedHosts.At(urlkey.Hostname(key)), OriginCell(key),
		Sites.At(site), SeedCounts.At(site), LastJobs.At(site), areaCoverage.At(site), area.uses().At(site),
	}
}
