package broken

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Kind is what sort of target is broken.
type Kind string

// The kinds of broken target.
const (
	Page      Kind = "page"
	Anchor    Kind = "anchor"
	Asset     Kind = "asset"
	Sitemap   Kind = "sitemap"
	Malformed Kind = "malformed"
	Site      Kind = "site" // a whole site that is down or held
)

// Target is something that is linked to and is not there.
type Target struct {
	URL       string     `json:"url"` // with the fragment, for an anchor; as written, if it is malformed
	Kind      Kind       `json:"kind"`
	Status    *int       `json:"status"`
	Reason    string     `json:"reason"`
	Referrers []Referrer `json:"referrers"`
	Since     *time.Time `json:"since"`   // it has been broken at least so long
	Lasting   bool       `json:"lasting"` // false for a failure that may pass
}

// Referrer is a page that links to a broken target, or a sitemap that lists it.
type Referrer struct {
	From string `json:"from"`
	Text string `json:"text"`
	Via  string `json:"via,omitempty"` // the URL that the link names, if that redirects to the target
}

// Request selects broken targets.
type Request struct {
	api.SiteRequest
	Lasting bool `json:"lasting,omitzero" doc:"Leave out the failures that may pass, such as a 500 or a time-out."`
}

// List streams each broken target once. For a site, they are those in it and those that it links to.
func List(ctx context.Context, ix page.Index, q Request, emit func(Target) error) error {
	return ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, in page.Selection) error {
		r := newReport(ix, s, in)
		emitter := page.Emitter(s, emit)
		send := func(t Target) {
			if t.Lasting || !q.Lasting {
				emitter(t)
			}
		}
		for _, site := range slices.Sorted(maps.Keys(r.outages)) {
			o := r.outages[site]
			seed := page.Pages.Get(s, o.Seed)
			send(Target{o.Seed, Site, page.UnlessZero(seed.Failure.Status), o.Reason, []Referrer{}, new(o.Since.UTC()), seed.Failure.Lasting})
		}
		var inMarkup []Target
		malformed, anchorsOf := map[string][]Referrer{}, ""
		for cell := range s.Scan(percolator.Table(marksTable)) {
			switch node := cell.Row; cell.Column {
			case brokenNodes.Name, failingNodes.Name:
				if target, listed := r.deadNode(node); listed {
					send(target)
				}
			case malformedLinks.Name:
				r.addMalformed(malformed, node)
			default:
				if node != anchorsOf {
					anchorsOf, inMarkup = node, append(inMarkup, r.lostAnchors(node)...)
				}
			}
		}
		for _, written := range slices.Sorted(maps.Keys(malformed)) {
			inMarkup = append(inMarkup, r.lastingTarget(written, Malformed, "it is not a URL", "", malformed[written]))
		}
		r.findTexts(inMarkup)
		for _, target := range inMarkup {
			send(target)
		}
		return nil
	})
}

// report is one query.
type report struct {
	ix      page.Index
	s       *percolator.Snapshot
	in      page.Selection
	outages map[string]*page.Lapse // by site
}

func newReport(ix page.Index, s *percolator.Snapshot, in page.Selection) *report {
	return &report{ix, s, in, outagesOf(ix, s, in)}
}

// outagesOf returns, by name, the selected sites that are down or held.
func outagesOf(ix page.Index, s *percolator.Snapshot, in page.Selection) map[string]*page.Lapse {
	// Only a site with a marked page can be down.
	suspects := map[string]bool{}
	for cell := range s.Scan(percolator.RowPrefix(marksTable, page.KeyPrefix)) {
		if (cell.Column == brokenNodes.Name || cell.Column == failingNodes.Name) && in.Contains(cell.Row) {
			for _, site := range page.Pages.Get(s, cell.Row).Sites {
				suspects[site] = true
			}
		}
	}
	outages := map[string]*page.Lapse{}
	for site := range ix.Sites(s, in) {
		if !site.Held && !suspects[site.Name] {
			continue
		}
		if outage := ix.Lapse(s, site.Name); outage != nil {
			outages[site.Name] = outage
		}
	}
	return outages
}

// inOutage reports whether the row of a node's site stands for it. What was gone before stays listed.
func (r *report) inOutage(p *page.Page) bool {
	wasGone := p.Summary.Outcome == fetch.Gone || p.Loop != nil
	return !wasGone && slices.ContainsFunc(p.Sites, func(site string) bool { return r.outages[site] != nil })
}

func (r *report) deadNode(node string) (target Target, listed bool) {
	p := page.Read(r.s, node)
	if r.inOutage(p) {
		return target, false
	}
	kind, key := page.Split(node)
	target = Target{URL: key, Kind: cmp.Or(Kind(kind), Page), Referrers: r.referrers(node), Lasting: p.State == page.Broken}
	status, reason := Fault(p)
	target.Status, target.Reason, target.Since = page.UnlessZero(status), reason, page.UnlessZero(Since(r.s, p).UTC())
	return target, len(target.Referrers) > 0 || r.in.Contains(key)
}

// Fault returns what a dead node answered.
func Fault(p *page.Page) (status int, reason string) {
	if p.State == page.Broken {
		return p.Status, p.Reason
	}
	return p.Failure.Status, p.Failure.Reason
}

// Since returns when a node began to answer as it does.
func Since(r percolator.Reader, p *page.Page) time.Time {
	if p.Summary.Outcome != fetch.Gone && !p.Failure.Since.IsZero() {
		return p.Failure.Since
	}
	return page.Visits.Get(r, p.Node).ChangedAt
}

func (r *report) referrers(node string) []Referrer {
	referrers := []Referrer{}
	for link := range page.LinksThrough(r.s, node, page.KindEntry) {
		referrers = r.addReferrer(referrers, link, node)
	}
	return inOrder(referrers)
}

func (r *report) addReferrer(referrers []Referrer, link page.Link, target string) []Referrer {
	referrer := Referrer{From: page.KeyOf(link.From), Text: link.Text}
	if link.To != target {
		referrer.Via = page.KeyOf(link.To)
	}
	if !r.in.Contains(referrer.From) {
		return referrers
	}
	return append(referrers, referrer)
}

func inOrder(referrers []Referrer) []Referrer {
	slices.SortFunc(referrers, func(a, b Referrer) int { return cmp.Or(strings.Compare(a.From, b.From), strings.Compare(a.Via, b.Via)) })
	return referrers
}

func (r *report) addMalformed(byText map[string][]Referrer, key string) {
	if r.in.Contains(key) {
		for _, written := range Markups.Get(r.s, key).Malformed {
			byText[written] = append(byText[written], Referrer{From: key})
		}
	}
}

func (r *report) lostAnchors(key string) (targets []Target) {
	referrers := map[string][]Referrer{}
	if r.in.Contains(key) {
		for _, anchor := range page.Summaries.Get(r.s, key).LostAnchors {
			referrers[anchor] = []Referrer{{From: key}}
		}
	}
	for anchor, link := range linksToLostAnchors(r.s, key) {
		referrers[anchor] = r.addReferrer(referrers[anchor], link, key)
	}
	for _, anchor := range slices.Sorted(maps.Keys(referrers)) {
		if len(referrers[anchor]) > 0 {
			targets = append(targets, r.lastingTarget(key+"#"+anchor, Anchor, "the page has no such anchor", key, inOrder(referrers[anchor])))
		}
	}
	return targets
}

// lastingTarget describes a fault that lies in the referrers, and perhaps in the page at key. It has held since both last changed.
func (r *report) lastingTarget(url string, kind Kind, reason, key string, referrers []Referrer) Target {
	var times []time.Time
	for _, referrer := range referrers {
		times = append(times, page.Visits.Get(r.s, referrer.From).ChangedAt)
	}
	times = append(times[:0], slices.MinFunc(times, time.Time.Compare))
	if key != "" {
		for at := range page.Redirects(r.s, key) {
			times = append(times, page.Visits.Get(r.s, at).ChangedAt)
		}
	}
	since := slices.MaxFunc(times, time.Time.Compare).UTC()
	return Target{URL: url, Kind: kind, Reason: reason, Referrers: referrers, Since: page.UnlessZero(since), Lasting: true}
}
