package audit

import (
	"slices"
	"time"

	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// world is all that rules may read.
type world interface {
	facts(node string) *facts
	edges(node string) []reference
	markup(key string) broken.Markup
	group(id groupID) group
	hasInlinks(key string) bool
}

// present is the world of a snapshot.
type present struct {
	s       *percolator.Snapshot
	known   map[string]*facts
	markups map[string]broken.Markup
	changes map[string]time.Time
	gists   *gists // only the judge has them
}

// remembered bounds each of the maps of a [present].
const remembered = 1 << 16

func newPresent(s *percolator.Snapshot) *present {
	return &present{s, map[string]*facts{}, map[string]broken.Markup{}, map[string]time.Time{}, nil}
}

func remember[T any](memory map[string]T, node string, read func() T) T {
	v, ok := memory[node]
	if !ok {
		if len(memory) == remembered {
			clear(memory)
		}
		v = read()
		memory[node] = v
	}
	return v
}

func (w *present) facts(node string) *facts {
	return remember(w.known, node, func() *facts { return new(storedFacts(w.s, new(page.Pages.Get(w.s, node)))) })
}

func (w *present) markup(key string) broken.Markup {
	return remember(w.markups, key, func() broken.Markup { return broken.Markups.Get(w.s, key) })
}

func (w *present) edges(node string) []reference {
	edges := storedEdges(w.s, node)
	if !w.s.Remote() {
		return edges
	}
	var cells []percolator.Cell
	for _, edge := range edges {
		if w.known[edge.Node] == nil {
			cells = append(cells, page.Pages.At(edge.Node))
		}
		if len(edge.Anchors) > 0 {
			cells = append(cells, broken.Markups.At(edge.Node))
		}
	}
	w.s.Prefetch(cells...)
	return edges
}

func (w *present) group(id groupID) group { return groups.Get(w.s, string(id)) }

func (w *present) hasInlinks(key string) bool {
	for range page.Inlinks(w.s, key) {
		return true
	}
	return false
}

// lastChange returns when any of the nodes that decide a fault last began to answer otherwise.
func (w *present) lastChange(key string, f fault) time.Time {
	var times []time.Time
	for _, node := range append([]string{key}, f.restsOn...) {
		times = append(times, remember(w.changes, node, func() time.Time {
			v := page.Visits.Get(w.s, node)
			return slices.MaxFunc([]time.Time{v.ChangedAt, v.Failure.Since}, time.Time.Compare)
		}))
	}
	return slices.MaxFunc(times, time.Time.Compare).UTC()
}

// holders calls wake with the pages whose findings a change of another node may alter. Of
// those that only ask it for anchors, that is each that lacks one now or, by lacked, did.
func (w *present) holders(node string, before, after *facts, lacked func(page.Link) bool, wake func(key string)) {
	leads, anchors, relates := after.leadsAsDid(before), after.hasAnchorsAsDid(before), after.relatesAsDid(before)
	if leads && (!page.IsPage(node) || anchors && relates) {
		return
	}
	for link := range page.LinksThrough(w.s, node, page.KindRelation) {
		switch {
		case !page.IsPage(link.From):
		case !leads, link.To != node, !anchors && after.redirect != 0,
			!anchors && len(link.Anchors) > 0 && (w.markup(node).LacksAny(link.Anchors) || lacked(link)),
			!relates && w.gist(link.From).namesOthers:
			wake(link.From)
		}
	}
}

// pagesOf calls wake with each page of an origin that has HTML.
func (w *present) pagesOf(origin string, wake func(key string)) {
	for key, p := range page.Pages.Scan(w.s, percolator.RowPrefix(page.Table, origin+"/")) {
		if f := storedFacts(w.s, &p); f.is(html) {
			wake(key)
		}
	}
}
