package crawl

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/wire"
)

// sweepStep is how many rows one transaction of a sweep takes.
const sweepStep = 1024

// sweep visits many nodes, a bounded step at a time. It does one of four things.
//
// To reconsider an area, it goes by the trees. A node gets its place before reach
// looks at it, so either the sweep finds it or reach sees what caused the sweep.
//
// To refresh an area, it goes by the decisions. A node that has lost its place may
// get one back with no new fetch, while any node that is admitted later is fetched for that.
//
// To retire an area's lost pages, it goes by the decisions too.
//
// To backfill a feature, it notifies an observer of each row of a table.
type sweep struct {
	area sites.Area // empty to refresh every site
	// refresh is when a user asked to have the area fetched again. Any fetch that began after after will do.
	refresh time.Time
	after   percolator.Timestamp
	force   bool
	lost    bool // have retire look again at the pages that wait to be found
	// table and observer are set for a backfill.
	table, observer string

	prefix     string // the part of the area that this sweep has
	tree       int
	from, site string // where it goes on
}

func (w *sweep) Wire(c *wire.Codec) {
	wire.String(c, &w.area)
	wire.Time(c, &w.refresh)
	wire.String(c, &w.prefix)
	wire.Int(c, &w.tree)
	wire.String(c, &w.from)
	wire.Int(c, &w.after)
	wire.Bool(c, &w.force)
	wire.String(c, &w.table)
	wire.String(c, &w.observer)
	wire.String(c, &w.site)
	wire.Bool(c, &w.lost)
}

func (w sweep) start(tx *percolator.Tx) { sendByJob(tx, sweepName, string(w.area), w) }

func (w sweep) startOnSite(tx *percolator.Tx, site string) {
	for _, w.area = range sites.AreasOf(tx, site) {
		w.start(tx)
	}
}

// askSeedFirst refreshes a site once one of its seeds has answered, which shows most outages before anything is recorded.
func (w sweep) askSeedFirst(tx *percolator.Tx, site string) {
	for seed := range sites.SeedsOf(tx, site) {
		request{node: seed, after: w.after, since: w.refresh, force: w.force, thenSite: site}.send(tx)
		return
	}
}

func (w sweep) run(tx *percolator.Tx) {
	switch {
	case w.table != "":
		w.backfill(tx)
	case w.area == "":
		w.refreshEverySite(tx)
	case w.from != "":
		w.step(tx)
	default:
		for _, w.prefix = range w.prefixes(tx) {
			w.from = w.prefix
			w.step(tx)
		}
	}
}

// prefixes adds, to reconsider them, the other nodes whose keys are in the area. Any site's pages may lead to those.
func (w sweep) prefixes(r percolator.Reader) (prefixes []string) {
	for _, prefix := range w.area.Prefixes(r) {
		prefixes = append(prefixes, prefix, page.KindRelation.Node(prefix))
		if w.reconsiders() {
			prefixes = append(prefixes, page.KindAsset.Node(prefix), page.KindSitemap.Node(prefix), page.KindNofollow.Node(prefix))
		}
	}
	return prefixes
}

func (w sweep) reconsiders() bool { return w.refresh.IsZero() && !w.lost }

func (w sweep) step(tx *percolator.Tx) {
	if w.reconsiders() {
		w.reconsider(tx)
		return
	}
	helpers := map[string]bool{}
	for node, d := range w.decisions(tx) {
		if !d.lostAt.IsZero() || d.trap != "" {
			tx.Notify(retireName, node)
		}
		if !w.lost {
			w.revalidate(tx, node, d, helpers)
		}
	}
}

func (w sweep) has(node string) bool {
	return strings.HasPrefix(node, w.prefix) && w.area.Contains(page.KeyOf(node))
}

// leaveRest sends the sweep on from a row.
func (w sweep) leaveRest(tx *percolator.Tx, row string) {
	w.from = row
	w.start(tx)
}

func (w sweep) reconsider(tx *percolator.Tx) {
	trees := []paths.Tree{page.FromSeeds, page.FromEntries}
	for seen := 0; w.tree < len(trees); w.tree, w.from = w.tree+1, w.prefix {
		for node := range trees[w.tree].Reached(tx.Snapshot, w.from) {
			if !w.has(node) {
				break
			}
			if seen == sweepStep {
				w.leaveRest(tx, node)
				return
			}
			seen++
			if key, isLink := page.LinkTarget(node); isLink {
				node = key
			}
			tx.Notify(reachName, node)
		}
	}
}

func (w sweep) refreshEverySite(tx *percolator.Tx) {
	w.after = cmp.Or(w.after, tx.Timestamp())
	seen := 0
	for site := range sites.Sites.Scan(tx, percolator.Table(sites.Sites.Table).From(w.site)) {
		if seen == sweepStep {
			w.site = site
			w.start(tx)
			return
		}
		seen++
		setStopped(tx, site, false)
		w.askSeedFirst(tx, site)
	}
}

func (w sweep) request(node string) request {
	return request{node: node, after: w.after, since: w.refresh, force: w.force}
}

// decisions yields those of one step, and leaves the rest to the next.
func (w sweep) decisions(tx *percolator.Tx) iter.Seq2[string, decision] {
	return func(yield func(string, decision) bool) {
		seen := 0
		for node, d := range decisions.Scan(tx, percolator.RowPrefix(page.Table, w.prefix).From(w.from)) {
			if !w.has(node) {
				return
			}
			if seen == sweepStep {
				w.leaveRest(tx, node)
				return
			}
			seen++
			if !yield(node, d) {
				return
			}
		}
	}
}

func (w sweep) revalidate(tx *percolator.Tx, node string, d decision, helpers map[string]bool) {
	// What the seed's new answer has just let in is being fetched for that.
	if d.fetched() && (w.force || w.after == 0 || d.admittedAt <= w.after) {
		w.request(node).send(tx)
		recheckTarget(tx, node, d)
	}
	if d.flags.Seed || d.flags.CheckAssets || d.flags.CheckExternal {
		w.refreshHelpers(tx, node, helpers)
	}
}

// refreshHelpers takes in the sitemaps, assets and checked links of a page, which may lie outside the area.
func (w sweep) refreshHelpers(tx *percolator.Tx, from string, seen map[string]bool) {
	for _, edge := range page.Graph.Out(tx.Snapshot, from) {
		node := edge.Node
		kind, key := page.Split(node)
		if kind == page.KindNofollow {
			kind, node = page.KindPage, key
		}
		if seen[node] || kind == page.KindEntry || kind == page.KindPage && w.area.Contains(node) {
			continue
		}
		seen[node] = true
		d := decisions.Get(tx, node)
		if d.role == probed || d.fetched() && kind == page.KindSitemap {
			w.request(node).send(tx)
		}
		if kind != page.KindPage {
			w.refreshHelpers(tx, node, seen)
		}
	}
}

func (w sweep) backfill(tx *percolator.Tx) {
	seen, last := 0, ""
	for cell := range tx.Scan(percolator.Table(w.table).From(w.from)) {
		if cell.Row == last {
			continue
		}
		if seen == sweepStep {
			w.leaveRest(tx, cell.Row)
			return
		}
		seen, last = seen+1, cell.Row
		tx.Notify(w.observer, cell.Row)
	}
}
