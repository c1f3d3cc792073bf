package audit

import (
	"slices"
	"strings"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/observers/page"
)

// route is where a reference leads.
type route struct {
	kind  page.Kind
	url   string
	nodes []string // from the one that it names to the one where it ends
	end   *facts
	dead  bool
	// lostAnchors are those of the link that its end lacks.
	lostAnchors []string
	// redirectsTo is the end with the fragment that a redirect gave it, if it lacks that.
	redirectsTo string
}

func (r route) redirects() int { return len(r.nodes) - 1 }

func (r route) last() string { return r.nodes[len(r.nodes)-1] }

// follow goes along a node's redirects until they end, or one is dead.
func (s *subject) follow(node string) route {
	r := route{nodes: []string{node}, end: s.world.facts(node)}
	r.kind, r.url = page.Split(node)
	for r.end.location != "" && r.end.fault == "" && r.redirects() <= fetch.MaxRedirects {
		r.nodes = append(r.nodes, r.end.location)
		r.end = s.world.facts(r.end.location)
	}
	// When a whole site fails, its links are no more broken than they were.
	r.dead = r.end.fault != "" && (!r.end.is(failing) || !s.is(failing))
	return r
}

func (s *subject) followLinks() {
	for _, edge := range s.edges {
		node, isLink := page.LinkTarget(edge.Node)
		if kind, _ := page.Split(edge.Node); kind == page.KindAsset {
			node = edge.Node
		} else if !isLink {
			continue
		}
		if s.world.facts(node).gist().sound && len(edge.Anchors) == 0 {
			continue
		}
		r := s.follow(node)
		if r.end.is(html) {
			s.checkAnchors(&r, edge.Anchors)
		}
		s.routes = append(s.routes, r)
	}
}

func (s *subject) checkAnchors(r *route, anchors []string) {
	replaced := false
	for _, hop := range r.nodes[:r.redirects()] {
		if s.world.markup(hop).Known() {
			continue
		}
		anchors, replaced = nil, true
		for _, edge := range s.world.edges(hop) {
			anchors = append(anchors, edge.Anchors...)
		}
	}
	for _, anchor := range anchors {
		switch {
		case !s.world.markup(r.last()).Lacks(anchor):
		case replaced:
			r.redirectsTo = r.last() + "#" + anchor
		default:
			r.lostAnchors = append(r.lostAnchors, anchor)
		}
	}
}

// related returns where a canonical or hreflang URL leads, if the index follows it.
func (s *subject) related(url string) (r route, followed bool) {
	probe := page.KindRelation.Node(url)
	followed = slices.ContainsFunc([]string{url, probe, page.KindNofollow.Node(url)}, func(node string) bool {
		_, found := slices.BinarySearchFunc(s.edges, node, func(edge reference, node string) int { return strings.Compare(edge.Node, node) })
		return found
	})
	if !followed {
		return r, false
	}
	if s.world.facts(url).is(answered) {
		return s.follow(url), true
	}
	return s.follow(probe), true
}
