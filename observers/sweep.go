package observers

import (
	"strings"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/wire"
)

const (
	sweepName  = "sweep"
	sweepNodes = 1024
)

// sweep visits the nodes of an area, a bounded step at a time.
//
// To reconsider, it goes by the trees. A node gets its place before reach looks at
// it, so either the sweep finds it or reach sees what caused the sweep. To refresh,
// it goes by the standings. A node that has lost its place may get one back with
// no new fetch, while any node that is admitted later is fetched for that.
type sweep struct {
	area    area      // empty for everything
	refresh time.Time // if set, fetch again, as asked at this time; if not, have reach decide again

	prefix string // the part of the area that this sweep has
	tree   int
	from   string
}

func (w *sweep) Wire(c *wire.Codec) {
	wire.String(c, &w.area)
	wire.Time(c, &w.refresh)
	wire.String(c, &w.prefix)
	wire.Int(c, &w.tree)
	wire.String(c, &w.from)
}

func sweepObserver() percolator.Observer {
	return percolator.Observer{Name: sweepName, Receive: func(tx *percolator.Tx, _ string, messages [][]byte, _ bool) error {
		for _, message := range messages {
			var w sweep
			if err := wire.Decode(message, &w); err != nil {
				return err
			}
			if w.from != "" {
				w.step(tx)
				continue
			}
			for _, w.prefix = range w.prefixes(tx.Snapshot) {
				w.from = w.prefix
				w.step(tx)
			}
		}
		return nil
	}}
}

// prefixes adds, to reconsider them, the helpers whose keys are in the area. Any site's pages may lead to those.
func (w sweep) prefixes(s *percolator.Snapshot) (prefixes []string) {
	for _, prefix := range w.area.prefixes(s) {
		if prefixes = append(prefixes, prefix); w.refresh.IsZero() {
			prefixes = append(prefixes, assetNode+prefix, sitemapNode+prefix)
		}
	}
	return prefixes
}

func (w sweep) start(tx *percolator.Tx) { tx.Send(sweepName, string(w.area), wire.Encode(&w)) }

func sweepSite(tx *percolator.Tx, site string, w sweep) {
	for w.area = range areasOf(tx.Snapshot, site) {
		w.start(tx)
	}
}

func (w sweep) step(tx *percolator.Tx) {
	if w.refresh.IsZero() {
		w.reconsider(tx)
	} else {
		w.revalidate(tx)
	}
}

func (w sweep) has(node string) bool {
	return strings.HasPrefix(node, w.prefix) && (w.area == "" || w.area.contains(keyOf(node)))
}

// leaveRest sends the sweep on from node, once a step has seen enough.
func (w sweep) leaveRest(tx *percolator.Tx, node string, seen int) bool {
	if seen > sweepNodes {
		w.from = node
		w.start(tx)
	}
	return seen > sweepNodes
}

func (w sweep) reconsider(tx *percolator.Tx) {
	trees := []paths.Tree{fromSeeds, fromEntries}
	for seen := 0; w.tree < len(trees); w.tree, w.from = w.tree+1, w.prefix {
		for node := range trees[w.tree].Reached(tx.Snapshot, w.from) {
			if !w.has(node) {
				break
			}
			if seen++; w.leaveRest(tx, node, seen) {
				return
			}
			tx.Notify(reachName, node)
		}
	}
}

func (w sweep) revalidate(tx *percolator.Tx) {
	seen, helpers := 0, map[string]bool{}
	for cell, value := range tx.Scan(percolator.RowPrefix(pagesTable, w.prefix).From(w.from)) {
		node := cell.Row
		if cell.Column == versions.Name {
			recheckChain(tx, node, versions.decode(tx.Snapshot, node, value).location)
		}
		if cell.Column != standings.Name {
			continue
		}
		if seen++; !w.has(node) || w.leaveRest(tx, node, seen) {
			return
		}
		s := standings.decode(tx.Snapshot, node, value)
		if s.fetched() {
			requestFetch(tx, node, w.refresh)
		}
		if w.area != "" && (s.seed || s.checkAssets || s.checkExternal) {
			w.refreshHelpers(tx, node, helpers)
		}
	}
}

// refreshHelpers takes in the sitemaps, assets and checked links of a page, which may lie outside the area.
func (w sweep) refreshHelpers(tx *percolator.Tx, from string, seen map[string]bool) {
	for _, edge := range graph.Out(tx.Snapshot, from) {
		node := edge.Node
		if seen[node] || strings.HasPrefix(node, entryNode) || isPage(node) && w.area.contains(node) {
			continue
		}
		seen[node] = true
		s := standings.get(tx.Snapshot, node)
		if isPage(node) && s.role != probed {
			continue
		}
		if s.fetched() {
			requestFetch(tx, node, w.refresh)
		}
		w.refreshHelpers(tx, node, seen)
	}
}
