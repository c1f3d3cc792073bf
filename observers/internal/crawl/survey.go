package crawl

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

// enoughNewPages shows that a site of any size has moved, and has not gone.
const enoughNewPages = 200

// survey is a crawl of a site as it answers now, which stores nothing. It takes
// the staged and stored answers for the pages that it knows, and asks for the
// others. It ends as soon as it is clear that the site should not be held.
type survey struct {
	*Crawler
	site sites.Site
	in   sites.Selection
	size int

	seen           map[string]bool
	known, strange []visit
	kept           int             // the site's pages that it has found
	newTexts       map[uint64]bool // the main contents of the new ones, since a login page has many URLs
	cause          string
}

type visit struct {
	node     string
	distance int
}

// survey returns why a site should be held, or "" if it should not.
func (c *Crawler) survey(ctx context.Context, site string, f findings) (reason string, err error) {
	s := &survey{Crawler: c, size: f.size, seen: map[string]bool{}, newTexts: map[uint64]bool{}}
	err = c.DB.View(ctx, func(snapshot *percolator.Snapshot) error {
		s.site, s.in = sites.Read(snapshot, site), sites.Named(snapshot, site)
		for seed := range sites.SeedsOf(snapshot, site) {
			s.add(seed, 0)
		}
		return nil
	})
	for asked := 0; err == nil; asked++ {
		err = c.DB.View(ctx, s.visitKnown)
		// Session ids make new URLs without end. A site that still has some variety behind them is alive.
		endless := asked > 4*s.newPagesNeeded()+leastLoss
		switch {
		case err != nil, !s.looksLost(), endless && len(s.newTexts) > 2*leastLoss:
			return "", err
		case len(s.strange) == 0, endless:
			return fmt.Sprintf("%d of its %d pages would be lost: %s", s.size-s.kept, s.size, s.cause), nil
		}
		err = s.askStranger(ctx)
	}
	return "", err
}

func (s *survey) newPagesNeeded() int { return min((s.size-s.kept+1)/2, enoughNewPages) }

func (s *survey) looksLost() bool {
	return isMost(s.size-s.kept, s.size) && len(s.newTexts) < s.newPagesNeeded()
}

func (s *survey) add(node string, distance int) {
	if !s.seen[node] {
		s.seen[node] = true
		s.known = append(s.known, visit{node, distance})
	}
}

func (s *survey) follow(from visit, edges []paths.Edge) {
	for _, edge := range edges {
		switch kind, key := page.Split(edge.Node); {
		case kind == page.KindSitemap:
			s.add(edge.Node, from.distance)
		case kind == page.KindEntry && s.admits(key, 0):
			s.add(key, 0)
		case kind == page.KindPage && s.admits(key, from.distance+1):
			s.add(key, from.distance+1)
		}
	}
}

func (s *survey) admits(key string, distance int) bool {
	return s.in.Contains(key) && s.site.Refuses(key, distance) == ""
}

// visitKnown goes as far as the answers that the index has will take it.
func (s *survey) visitKnown(snapshot *percolator.Snapshot) error {
	for ; len(s.known) > 0 && s.looksLost() && snapshot.Err() == nil; s.known = s.known[1:] {
		v := s.known[0]
		in := s.inputsOf(snapshot, v.node)
		if in.decision.role != admitted || !in.decision.counts(in.response.Answer) {
			s.strange = append(s.strange, v)
			continue
		}
		wasGood := page.IsPage(v.node) && in.response.Outcome == fetch.OK
		var edges []paths.Edge
		if site := page.Visits.Get(snapshot, v.node).StagedIn; site != "" {
			in.response, edges = s.readStaged(snapshot, site, in)
		} else {
			edges = page.Graph.Out(snapshot, v.node)
		}
		if wasGood && in.response.Outcome == fetch.OK {
			s.kept++
		}
		s.follow(v, edges)
	}
	return nil
}

func (s *survey) readStaged(snapshot *percolator.Snapshot, site string, in inputs) (page.Response, []paths.Edge) {
	entry, stored := stagedAt(in.node).Get(snapshot, site), in.response
	in.response = entry.response
	if entry.gone || entry.cutOff != nil {
		s.cause = cmp.Or(s.cause, describeLoss(page.KeyOf(in.node), entry.response))
	}
	if seed, isSeed := sites.Seeds.Find(snapshot, in.node); isSeed {
		s.in.Areas = append(s.in.Areas, sites.NewSeed(in.node, seed.Scope, entry.response.Landing.Hops).Areas...)
	}
	if entry.response.Content.IsZero() || sameBody(entry.response, stored) {
		return in.response, s.readStored(snapshot, in).edges
	}
	body, err := page.DecompressShown(nil, snapshot.Get(stagedBodies.At(in.node)))
	snapshot.Fail(err)
	return in.response, s.read(in, body).edges
}

func describeLoss(key string, r page.Response) string {
	switch {
	case r.Outcome == fetch.Redirect && r.Location != "":
		return key + " redirects to " + r.Location
	case r.Reason != "":
		return key + ": " + r.Reason
	}
	return key + " has lost its links"
}

// askStranger fetches the next page that the index does not have.
func (s *survey) askStranger(ctx context.Context) error {
	v := s.strange[0]
	s.strange = s.strange[1:]
	task := &fetchTask{request: request{node: v.node, insist: true}}
	err := s.DB.View(ctx, func(snapshot *percolator.Snapshot) error {
		task.inputs = inputs{node: v.node, decision: decision{role: admitted, flags: s.site.CrawlFlags}, reading: s.site.Reading, active: s.activeFeatures(snapshot)}
		task.named = sites.IsNamed(snapshot, page.KeyOf(v.node))
		return nil
	})
	if err != nil {
		return err
	}
	r, err := s.run(ctx, task)
	defer r.Release()
	if err != nil {
		return err
	}
	read := r.read
	if read == nil {
		task.response = r.next
		read = s.read(task.inputs, nil)
	}
	if page.IsPage(v.node) && r.Outcome == fetch.OK && !s.leadsBack(v.node) {
		s.newTexts[cmp.Or(read.summary.Main, page.ShortHash(read.summary.Content))] = true
	}
	s.follow(v, read.edges)
	return nil
}

// leadsBack reports whether a URL's query names a page that the survey has met, as that of a login page does.
func (s *survey) leadsBack(key string) bool {
	_, query, _ := strings.Cut(key, "?")
	return slices.ContainsFunc(strings.Split(query, "&"), func(parameter string) bool {
		_, value, _ := strings.Cut(parameter, "=")
		back := urlkey.PercentDecode(value)
		return s.seen[back] || strings.HasPrefix(back, "/") && s.seen[urlkey.Origin(key)+back]
	})
}
