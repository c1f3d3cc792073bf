package observers

import (
	"strings"
	"time"

	"example.com/percolator/internal/wire"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

const (
	sweepName  = "sweep"
	sweepNodes = 1024
)

// sweep visits the reachable nodes of an area, a bounded step at a time.
//
// It goes by the trees and not by the standings. A node gets its place before
// reach looks at it, so either the sweep finds it or reach sees what caused the sweep.
type sweep struct {
	area       area      // empty for everything
	reconsider bool      // have reach decide again
	refresh    time.Time // if set, fetch again, as asked at this time

	prefix string // the part of the area that this sweep has
	tree   int
	from   string
}

func (w *sweep) Wire(c *wire.Codec) {
	wire.String(c, &w.area)
	wire.Bool(c, &w.reconsider)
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
			for _, w.prefix = range w.area.prefixes(tx.Snapshot) {
				w.from = w.prefix
				w.step(tx)
			}
		}
		return nil
	}}
}

func (w sweep) start(tx *percolator.Tx) { tx.Send(sweepName, string(w.area), wire.Encode(&w)) }

func sweepSite(tx *percolator.Tx, site string, w sweep) {
	for w.area = range areasOf(tx.Snapshot, site) {
		w.start(tx)
	}
}

func (w sweep) step(tx *percolator.Tx) {
	var nodes []string
	trees := []paths.Tree{fromSeeds, fromEntries}
	for seen := 0; w.tree < len(trees); w.tree, w.from = w.tree+1, w.prefix {
		for node := range trees[w.tree].Reached(tx.Snapshot, w.from) {
			if !strings.HasPrefix(node, w.prefix) || w.area != "" && !w.area.contains(node) {
				break
			}
			if seen++; seen > sweepNodes {
				w.from = node
				w.start(tx)
				w.visit(tx, nodes)
				return
			}
			if w.tree > 0 {
				if _, visited := fromSeeds.Place(tx.Snapshot, node); visited {
					continue
				}
			}
			if !strings.HasPrefix(node, entryNode) {
				nodes = append(nodes, node)
			}
		}
	}
	w.visit(tx, nodes)
}

func (w sweep) visit(tx *percolator.Tx, nodes []string) {
	prefetch(tx.Snapshot, nodes, standings.Column)
	helpers := map[string]bool{}
	for _, node := range nodes {
		s := standings.get(tx.Snapshot, node)
		// A skipped page's reason can lie in its ancestors, which do not tell it when they change.
		if w.reconsider || s.role == skipped {
			tx.Notify(reachName, node)
		}
		if !w.refresh.IsZero() && s.fetched() {
			requestFetch(tx, node, w.refresh)
		}
		if w.area != "" && (s.seed || s.checkAssets || s.checkExternal) {
			w.visitHelpers(tx, node, helpers)
		}
	}
}

// visitHelpers takes in the sitemaps, assets and checked links of a page, which may lie outside the area.
func (w sweep) visitHelpers(tx *percolator.Tx, from string, seen map[string]bool) {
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
		if w.reconsider {
			tx.Notify(reachName, node)
		}
		if !w.refresh.IsZero() && s.fetched() {
			requestFetch(tx, node, w.refresh)
		}
		w.visitHelpers(tx, node, seen)
	}
}

func prefetch(s *percolator.Snapshot, rows []string, columns ...percolator.Column) {
	if !s.Remote() {
		return
	}
	var cells []percolator.Cell
	for _, row := range rows {
		for _, column := range columns {
			cells = append(cells, column.At(row))
		}
	}
	s.Prefetch(cells...)
}
