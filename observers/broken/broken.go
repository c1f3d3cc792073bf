package broken

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Kind is what sort of target is broken.
type Kind string

// The kinds of broken target.
const (
	Page    Kind = "page"
	Anchor  Kind = "anchor"
	Asset   Kind = "asset"
	Sitemap Kind = "sitemap"
)

// Target is something that is linked to and is not there.
type Target struct {
	URL       string     `json:"url"` // with the fragment, for an anchor
	Kind      Kind       `json:"kind"`
	Status    *int       `json:"status"`
	Reason    string     `json:"reason"`
	Referrers []Referrer `json:"referrers"`
}

// Referrer is a page that links to a broken target, or a sitemap that lists it.
type Referrer struct {
	From string `json:"from"`
	Text string `json:"text"`
}

// List streams each broken target once. For a site, they are those in it and those that it links to.
func List(ctx context.Context, ix page.Index, q api.SiteRequest, emit func(Target) error) error {
	return ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, in page.Selection) error {
		send, anchorsOf := page.Emitter(s, emit), ""
		for cell := range s.Scan(percolator.Table(marksTable)) {
			if node := cell.Row; cell.Column == brokenNodes.Name {
				if target := brokenNode(s, node, in); len(target.Referrers) > 0 || in.Contains(target.URL) {
					send(target)
				}
			} else if node != anchorsOf {
				anchorsOf = node
				for _, target := range brokenAnchorsOf(s, node, in) {
					send(target)
				}
			}
		}
		return nil
	})
}

func brokenNode(s *percolator.Snapshot, node string, in page.Selection) Target {
	p := page.Pages.Get(s, node)
	kind, key := page.Split(node)
	target := Target{URL: key, Kind: cmp.Or(Kind(kind), Page), Status: page.UnlessZero(p.Status), Reason: p.Reason, Referrers: []Referrer{}}
	sources := []string{node}
	if kind == page.KindPage {
		sources = append(sources, page.KindEntry.Node(key))
	}
	for _, to := range sources {
		for link := range page.Inlinks(s, to) {
			if from := page.KeyOf(link.From); in.Contains(from) {
				target.Referrers = append(target.Referrers, Referrer{from, link.Text})
			}
		}
	}
	return target
}

func brokenAnchorsOf(s *percolator.Snapshot, key string, in page.Selection) (targets []Target) {
	referrers := map[string][]Referrer{}
	if in.Contains(key) {
		for _, anchor := range page.Summaries.Get(s, key).LostAnchors {
			referrers[anchor] = []Referrer{{From: key}}
		}
	}
	if ids := landingIDs(s, key); ids.lacksAny(wantedAnchors.Get(s, key)) {
		for link := range page.Inlinks(s, key) {
			for _, anchor := range link.Anchors {
				if ids.lacks(anchorHash(anchor)) && in.Contains(link.From) {
					referrers[anchor] = append(referrers[anchor], Referrer{link.From, link.Text})
				}
			}
		}
	}
	for _, anchor := range slices.Sorted(maps.Keys(referrers)) {
		targets = append(targets, Target{URL: key + "#" + anchor, Kind: Anchor, Reason: "the page has no such anchor", Referrers: referrers[anchor]})
	}
	return targets
}
