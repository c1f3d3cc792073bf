package observers

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/percolator/percolator"
)

// BrokenKind is what sort of target is broken.
type BrokenKind string

// The kinds of broken target.
const (
	BrokenPage    BrokenKind = "page"
	BrokenAnchor  BrokenKind = "anchor"
	BrokenAsset   BrokenKind = "asset"
	BrokenSitemap BrokenKind = "sitemap"
)

// BrokenTarget is something that is linked to and is not there.
type BrokenTarget struct {
	URL       string     `json:"url"` // with the fragment, for an anchor
	Kind      BrokenKind `json:"kind"`
	Status    *int       `json:"status"`
	Reason    string     `json:"reason"`
	Referrers []Referrer `json:"referrers"`
}

// Referrer is a page that links to a broken target, or a sitemap that lists it.
type Referrer struct {
	From string `json:"from"`
	Text string `json:"text"`
}

// Broken streams each broken target once. For a site, they are those in it and those that it links to.
func (ix *Index) Broken(ctx context.Context, site string, emit func(BrokenTarget) error) error {
	return ix.viewSite(ctx, site, func(s *percolator.Snapshot, in selection) {
		send, anchorsOf := emitter(s, emit), ""
		for cell := range s.Scan(percolator.Table(brokenTable)) {
			if node := cell.Row; cell.Column == brokenNodes.Name {
				if target := brokenNode(s, node, in); len(target.Referrers) > 0 || in.contains(target.URL) {
					send(target)
				}
			} else if node != anchorsOf {
				anchorsOf = node
				for _, target := range brokenAnchorsOf(s, node, in) {
					send(target)
				}
			}
		}
	})
}

func brokenNode(s *percolator.Snapshot, node string, in selection) BrokenTarget {
	sum := summaries.get(s, node)
	target := BrokenTarget{URL: keyOf(node), Kind: BrokenPage, Status: unlessZero(sum.status), Reason: sum.reason, Referrers: []Referrer{}}
	sources := []string{node, entryNode + node}
	if !isPage(node) {
		kind, _, _ := strings.Cut(node, " ")
		target.Kind, sources = BrokenKind(kind), sources[:1]
	}
	for _, to := range sources {
		for edge := range graph.In(s, to) {
			if from := keyOf(edge.Node); in.contains(from) {
				target.Referrers = append(target.Referrers, Referrer{from, labelOf(s, edge).text})
			}
		}
	}
	return target
}

func brokenAnchorsOf(s *percolator.Snapshot, key string, in selection) (targets []BrokenTarget) {
	referrers := map[string][]Referrer{}
	if in.contains(key) {
		for _, anchor := range documents.get(s, key).lostAnchors {
			referrers[anchor] = []Referrer{{From: key}}
		}
	}
	if ids := landingIDs(s, key); ids.lacksAny(wantedAnchors.get(s, key)) {
		for edge := range graph.In(s, key) {
			l := labelOf(s, edge)
			for _, anchor := range l.anchors {
				if ids.lacks(anchorHash(anchor)) && in.contains(edge.Node) {
					referrers[anchor] = append(referrers[anchor], Referrer{edge.Node, l.text})
				}
			}
		}
	}
	for _, anchor := range slices.Sorted(maps.Keys(referrers)) {
		targets = append(targets, BrokenTarget{URL: key + "#" + anchor, Kind: BrokenAnchor, Reason: "the page has no such anchor", Referrers: referrers[anchor]})
	}
	return targets
}
