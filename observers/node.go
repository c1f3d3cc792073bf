package observers

import (
	"strings"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/wire"
)

// A node of the graph is a page, named by its key, or one of these helpers, named
// by a prefix and a key. Helpers lead to no page, so they add nothing to any depth.
const (
	assetNode   = "asset "   // checked, never crawled
	sitemapNode = "sitemap " // a sitemap, a sitemap index, or the robots.txt that names them
	entryNode   = "entry "   // a sitemap lists the page
)

const pagePrefix = "http"

func isPage(node string) bool { return strings.HasPrefix(node, pagePrefix) }

func keyOf(node string) string {
	if isPage(node) {
		return node
	}
	_, key, _ := strings.Cut(node, " ")
	return key
}

// graph has an edge for every link that counts. Its two trees give the distance
// from the nearest seed, which is the depth, and from the nearest sitemap entry.
var (
	graph       = paths.Graph{Name: graphName, Changed: placeChanged}
	fromSeeds   = paths.Graph{Name: graphName}.Tree("seeds")
	fromEntries = paths.Graph{Name: graphName}.Tree("entries")
)

const graphName = "depth"

// origins lists, for each registrable domain, the origins that have ever had a page.
const originsTable = "origins"

func placeChanged(tx *percolator.Tx, _, node string) {
	if key, ok := strings.CutPrefix(node, entryNode); ok {
		if _, listed := fromSeeds.Place(tx.Snapshot, node); listed {
			fromEntries.AddSource(tx, key)
		} else {
			fromEntries.RemoveSource(tx, key)
		}
		return
	}
	if origin := (percolator.Cell{Table: originsTable, Row: urlkey.Domain(keyOf(node)), Column: urlkey.Origin(keyOf(node))}); tx.Get(origin) == nil {
		tx.Set(origin, nil)
	}
	tx.Notify(reachName, node)
}

// label is what an edge says about its link.
type label struct {
	text, rel string
	anchors   []string
	checked   bool // its page's site checks external links
}

func (l *label) Wire(c *wire.Codec) {
	wire.String(c, &l.text)
	wire.String(c, &l.rel)
	wire.Slice(c, &l.anchors, wire.String)
	wire.Bool(c, &l.checked)
}

func labelOf(s *percolator.Snapshot, edge paths.Edge) (l label) {
	if len(edge.Label) > 0 {
		s.Fail(wire.Decode(edge.Label, &l))
	}
	return l
}
