package crawl

import (
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/wire"
)

// checkedLinks counts the links to a page that ask for it to be checked if it is external.
var checkedLinks = percolator.ColumnOf[int]("checked", "")

// graph is [page.Graph] with what follows from its changes.
func (c *Crawler) graph() paths.Graph {
	g := page.Graph
	g.Changed, g.InChanged = placeChanged, c.inlinksChanged
	for _, f := range c.Features {
		g.InReads = append(g.InReads, f.InlinkReads...)
	}
	return g
}

func placeChanged(tx *percolator.Tx, _, node string) {
	switch kind, key := page.Split(node); {
	case kind == page.KindEntry && page.Reached(tx.Snapshot, node):
		page.FromEntries.AddSource(tx, key)
	case kind == page.KindEntry:
		page.FromEntries.RemoveSource(tx, key)
	case kind == page.KindNofollow:
		sites.NoteOrigin(tx, key)
		reachNow(tx, key)
	default:
		sites.NoteOrigin(tx, key)
		reachNow(tx, node)
	}
}

func reachNow(tx *percolator.Tx, node string) {
	tx.Notify(reachName, node)
	tx.RunNow(reachName, node)
}

func (c *Crawler) inlinksChanged(tx *percolator.Tx, node string, added, removed []paths.Edge) {
	key, isLink := page.LinkTarget(node)
	if !isLink {
		return
	}
	gained, checkedGained := linksTo(tx, key, added)
	lost, checkedLost := linksTo(tx, key, removed)
	if checkedGained != checkedLost {
		before := checkedLinks.Get(tx, key)
		after := before + checkedGained - checkedLost
		checkedLinks.Put(tx, key, after)
		if before == 0 || after == 0 {
			tx.Notify(reachName, key)
		}
	}
	for _, f := range c.Features {
		if f.OnInlinks != nil && IsActive(tx, f) {
			f.OnInlinks(tx, key, gained, lost)
		}
	}
}

func linksTo(r percolator.Reader, key string, edges []paths.Edge) (links []page.Link, checked int) {
	links = make([]page.Link, len(edges))
	for i, edge := range edges {
		links[i].From, links[i].To = edge.Node, key
		r.Fail(wire.Decode(edge.Label, &links[i].Label))
		if links[i].Checked {
			checked++
		}
	}
	return links, checked
}
