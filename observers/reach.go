package observers

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

const (
	reachName  = "reach"
	retireName = "retire"
	// sitemapDepth ends an endless chain of sitemap indexes.
	sitemapDepth = fetch.MaxRedirects + 5
)

var reachReads = []percolator.Column{
	standings.Column, versions.Column, imprints.Column, seeds.Column, singleCoverage.Column,
}

func placeCells(node string) []percolator.Cell {
	return []percolator.Cell{fromSeeds.PlaceCell(node), fromEntries.PlaceCell(node)}
}

// reachObserver decides, from a node's distance and its sites, whether it is fetched.
// It leaves every loss to the retire observer.
func reachObserver() percolator.Observer {
	return percolator.Observer{Name: reachName, Reads: reachReads, ReadsCells: placeCells, Run: func(tx *percolator.Tx, node string) error {
		old := standings.get(tx.Snapshot, node)
		if s := decide(tx.Snapshot, node, old); old.reachable() && !s.reachable() || old.fetched() && s.role < old.role {
			tx.Notify(retireName, node)
		} else {
			stand(tx, node, old, s)
		}
		return nil
	}}
}

// retireObserver decides again once the job has nothing else to do, so that a
// link which moves between two pages neither removes nor refetches its target.
func retireObserver() percolator.Observer {
	return percolator.Observer{Name: retireName, Reads: reachReads, ReadsCells: placeCells, Last: true, Run: func(tx *percolator.Tx, node string) error {
		old := standings.get(tx.Snapshot, node)
		stand(tx, node, old, decide(tx.Snapshot, node, old))
		return nil
	}}
}

// stand puts a decision into effect.
func stand(tx *percolator.Tx, node string, old, s standing) {
	if s.fetched() {
		if s.admission = old.admission; s.role != old.role {
			s.admission = tx.Timestamp()
		}
	}
	if !standings.replace(tx, node, old, s) {
		// Reach and retire both write here, and must not both act on one old standing.
		tx.Lock(standings.At(node))
		return
	}
	if s.fetched() && (s.admission != old.admission || s.ignoreRobots != old.ignoreRobots) {
		requestFetch(tx, node, time.Time{})
	}
	if old.fetched() && s.admission != old.admission {
		// A fetch from the spell that ends here must not be recorded behind this decision.
		tx.Lock(visits.At(node))
	}
	if old.fetched() && (s.admission != old.admission || s.duties != old.duties) {
		tx.Notify(extractName, node)
	}
	if s.charged != old.charged {
		charge(tx, old.charged, -1)
		charge(tx, s.charged, +1)
	}
	if s.role == unknown {
		erase(tx, node)
	}
}

// erase deletes what fetch stored for a node. The observers take back the rest.
func erase(tx *percolator.Tx, node string) {
	unschedule(tx, node, visits.get(tx.Snapshot, node))
	for _, column := range []percolator.Column{standings.Column, versions.Column, visits.Column, bodies} {
		tx.Delete(column.At(node))
	}
}

func charge(tx *percolator.Tx, site string, delta count) {
	if site == "" {
		return
	}
	used := siteCharges.get(tx.Snapshot, site)
	siteCharges.set(tx, site, used+delta)
	if delta < 0 && int(used) == sites.get(tx.Snapshot, site).maxPages {
		sweepSite(tx, site, sweep{})
	}
}

// decide returns what a node's standing should be, apart from its admission.
func decide(s *percolator.Snapshot, node string, old standing) standing {
	place, reached := nearest(s, node)
	if !reached {
		if v := versions.get(s, node); isPage(node) && !v.probe && v.status != 0 {
			return standing{role: orphaned, reason: "no seed or sitemap leads here any more", sites: old.sites}
		}
		return standing{}
	}
	want := standing{sites: covering(s, keyOf(node))}
	if fromSeed, ok := fromSeeds.Place(s, node); ok {
		want.depth = fromSeed.Distance + 1
	}
	switch {
	case !isPage(node):
		return decideHelper(s, node, want)
	case len(want.sites) == 0:
		if want.role, want.reason = outside, "outside every site's scope"; imprints.get(s, node).inlinks.checked > 0 {
			want.role = probed
		}
		return want
	}
	own, isSeed := seeds.find(s, node)
	want.role, want.seed = skipped, isSeed
	chain := endlessRedirects(s, node, place)
	var budgets []site
	unlimited := false
	for _, name := range want.sites {
		site := readSite(s, name)
		if reason := cmp.Or(site.refuses(node, place.Distance), chain); reason != "" && name != own.site {
			want.reason = cmp.Or(want.reason, reason)
			continue
		}
		want.role = admitted
		want.ignoreRobots = want.ignoreRobots || site.ignoreRobots
		want.sitemaps = want.sitemaps || site.sitemaps && name == own.site
		want.checkExternal = want.checkExternal || site.checkExternal
		want.checkAssets = want.checkAssets || site.checkAssets
		unlimited, budgets = unlimited || site.maxPages == 0, append(budgets, site)
	}
	if want.role != admitted {
		return want
	}
	if want.reason = ""; !unlimited {
		if want.charged = payer(s, budgets, old.charged, isSeed); want.charged == "" {
			want.role, want.duties, want.reason = skipped, duties{}, fmt.Sprintf("the budget of %d pages is spent", budgets[0].maxPages)
		}
	}
	return want
}

// nearest returns a node's place in whichever tree has it nearer.
func nearest(s *percolator.Snapshot, node string) (paths.Place, bool) {
	fromSeed, bySeed := fromSeeds.Place(s, node)
	if fromEntry, byEntry := fromEntries.Place(s, node); byEntry && (!bySeed || fromEntry.Distance < fromSeed.Distance) {
		return fromEntry, true
	}
	return fromSeed, bySeed
}

func decideHelper(s *percolator.Snapshot, node string, want standing) standing {
	for _, name := range want.sites {
		want.ignoreRobots = want.ignoreRobots || sites.get(s, name).ignoreRobots
	}
	switch {
	case strings.HasPrefix(node, assetNode):
		want.role = probed
	case want.depth > sitemapDepth:
		want.role, want.reason = skipped, "sitemaps are nested too deeply"
	default:
		want.role = admitted
	}
	return want
}

// payer returns the site whose budget has room for a page, if any has.
func payer(s *percolator.Snapshot, budgets []site, charged string, isSeed bool) (name string) {
	for _, site := range budgets {
		used := int(siteCharges.get(s, site.name))
		if site.name == charged && (used <= site.maxPages || isSeed) {
			return charged
		}
		if name == "" && (used < site.maxPages || isSeed) {
			name = site.name
		}
	}
	return name
}
