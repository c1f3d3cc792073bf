package crawl

import (
	"slices"
	"time"

	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

var reachReads = slices.Concat(stateReads, sites.RowReads, []percolator.Column{checkedLinks.Column})

func placeCells(node string) []percolator.Cell {
	return []percolator.Cell{page.FromSeeds.PlaceCell(node), page.FromEntries.PlaceCell(node), page.FromEntries.SourceCell(node)}
}

// reach decides, from a node's distance and its sites, whether it is fetched. It
// leaves a loss to retire, unless it is by a pattern or a stop: that is what the user asked
// for, and the requests for what lies behind the page must stop.
func (c *Crawler) reach(tx *percolator.Tx, node string) {
	old := decisions.Get(tx, node)
	next := decide(tx.Snapshot, node, old)
	if old.losesBy(next) && next.reason != stoppedReason && !isExcluded(tx.Snapshot, node, next) {
		tx.Notify(retireName, node)
		return
	}
	c.enact(tx, node, old, next)
}

func isExcluded(s *percolator.Snapshot, node string, d decision) bool {
	if d.role != skipped {
		return false
	}
	_, excluded := sites.Excluded(s, node)
	return excluded
}

// enact puts a decision into effect.
func (c *Crawler) enact(tx *percolator.Tx, node string, old, next decision) {
	switch {
	case !next.fetched():
	case next.role == old.role:
		next.admittedAt = old.admittedAt
	default:
		next.admittedAt = tx.Timestamp()
	}
	if !decisions.Replace(tx, node, old, next) {
		// Several observers write here, and no two may act on one old decision.
		tx.Lock(decisions.At(node))
		return
	}
	newSpell := next.admittedAt != old.admittedAt
	if next.fetched() && (newSpell || next.flags.IgnoreRobots != old.flags.IgnoreRobots || next.flags.Render != old.flags.Render) {
		r := request{node: node}
		if next.flags.Seed {
			r.since = time.Now() // what is remembered of its host's failures is from before the user asked
		}
		r.send(tx)
	}
	if old.fetched() && newSpell {
		endSpell(tx, node)
	}
	if old.fetched() && (newSpell || next.flags != old.flags || next.reading != old.reading) {
		tx.Notify(extractName, node)
	}
	countRefusal(tx, old, next)
	if next.charged != old.charged {
		charge(tx, old.charged, -1)
		charge(tx, next.charged, +1)
	}
	if next.role == unknown {
		c.erase(tx, node)
	}
	c.restate(tx, node)
}

// endSpell conflicts with a fetch of the node that is being recorded, which must not land behind the new decision.
func endSpell(tx *percolator.Tx, node string) {
	v := page.Visits.Get(tx, node)
	if v.StagedIn == "" {
		tx.Lock(page.Visits.At(node))
		return
	}
	unstage(tx, node, &v)
	page.Visits.Put(tx, node, v)
}

// erase deletes what fetch stored for a node. The observers take back the rest.
func (c *Crawler) erase(tx *percolator.Tx, node string) {
	unschedule(tx, node, page.Visits.Get(tx, node))
	for _, column := range []percolator.Column{page.Responses.Column, page.Visits.Column, page.Bodies} {
		tx.Delete(column.At(node))
	}
	for _, f := range c.Features {
		if f.Erase != nil && page.IsPage(node) {
			f.Erase(tx, node)
		}
	}
}

func charge(tx *percolator.Tx, site string, delta int) {
	if site == "" {
		return
	}
	used := sites.Charges.Get(tx, site)
	sites.Charges.Put(tx, site, used+delta)
	if delta < 0 && used == sites.Read(tx, site).MaxPages {
		sweep{}.startOnSite(tx, site)
	}
}
