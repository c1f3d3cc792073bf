package crawl

import (
	"slices"
	"time"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/wire"
)

// stagedTable has a row for each site under review, with a cell for each answer that waits.
const stagedTable = "staged"

var stagedBodies = percolator.Column{Table: "staged bodies"}

func stagedAt(node string) percolator.TypedColumn[staged] {
	return percolator.ColumnOf[staged](stagedTable, node)
}

// staged is an answer that is kept out of the index until its site has been reviewed.
type staged struct {
	fetched // without its body
	harm
	since time.Time
}

// harm is what an answer would take from its site.
type harm struct {
	gone     bool     // a good page answers with no content
	replaced bool     // it answers with something else altogether
	cutOff   []string // the nodes whose shortest path it breaks
}

func (s *staged) Wire(c *wire.Codec) {
	wire.Record(c, &s.response)
	wire.String(c, &s.validators.ETag)
	wire.String(c, &s.validators.LastModified)
	wire.Int(c, &s.validators.Length)
	wire.Int(c, &s.elapsed)
	wire.Bool(c, &s.ignoredRobots)
	wire.Bool(c, &s.gone)
	wire.Bool(c, &s.replaced)
	wire.Slice(c, &s.cutOff, wire.String)
	wire.Time(c, &s.since)
	s.resources.Wire(c)
}

// heldRetry is the longest that the daemon leaves a page of a held site unasked.
const heldRetry = time.Hour

// stage keeps a changed answer back if it may be part of an outage, and reports whether it did.
func (c *Crawler) stage(tx *percolator.Tx, r *result, old page.Response, v *page.Visit, now time.Time) bool {
	node, site := r.request.node, r.decision.site()
	if r.decision.role != admitted || site == "" || !r.decision.counts(old.Answer) || old.Answer == r.next.Answer {
		return false
	}
	if r.Outcome == fetch.Blocked && v.IgnoredRobots {
		return false // the user has chosen to obey robots.txt
	}
	size, _ := c.Size(tx, site)
	job, _ := jobs.Of(tx)
	if size < leastLoss || job.Accept {
		return false
	}
	review, h := reviews.Get(tx, site), c.harmOf(tx, r, old, *v)
	switch {
	case review.open():
	case job.PagesOnly() && !isLargeLoss(tx.Snapshot, size, h.roots(node)):
		return false
	case !h.gone && !h.replaced && h.cutOff == nil:
		return false
	}

	entry := staged{r.answer(*v), h, now}
	again := v.StagedIn == site
	if again {
		entry.since = stagedAt(node).Get(tx, site).since
	} else if v.StagedIn != "" {
		unstage(tx, node, v)
	}
	stagedAt(node).Set(tx, site, entry)
	tx.Set(stagedBodies.At(node), r.packed)
	if !v.Failure.Lasting {
		v.Failure = page.Failure{} // it has answered
	}
	v.StagedIn, v.Due = site, c.retryTime(later(entry.since, now.Add(-heldRetry)), time.Time{}, now)
	if r.isSeed && !review.open() && isLargeLoss(tx.Snapshot, size, h.roots(node)) {
		review.suspect = true
		reviews.Put(tx, site, review)
	}
	if !r.scheduled || review.heldSince.IsZero() {
		requestReview(tx, site, fresh)
	}
	return true
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func hasStaged(r percolator.Reader, site string) bool {
	for range r.Scan(percolator.Row(stagedTable, site)) {
		return true
	}
	return false
}

// unstage drops an answer that waited. The caller stores the visit.
func unstage(tx *percolator.Tx, node string, v *page.Visit) {
	stagedAt(node).Delete(tx, v.StagedIn)
	tx.Delete(stagedBodies.At(node))
	if reviews.Get(tx, v.StagedIn).open() {
		requestReview(tx, v.StagedIn, fresh)
	}
	v.StagedIn = ""
}

// Pages whose main content has less than this in common are not versions of each other.
const replacedBelow = 0.1

func (c *Crawler) harmOf(tx *percolator.Tx, r *result, old page.Response, v page.Visit) (h harm) {
	node := r.request.node
	read := r.read
	if read == nil {
		in := r.inputs
		in.response = r.next
		read = c.readStored(tx, in)
	}
	before, after := page.Summaries.Get(tx, node), read.summary
	if page.IsPage(node) && !old.Content.IsZero() {
		h.gone = after.Content.IsZero()
		// A page that is new at every visit is no sign of anything.
		h.replaced = !h.gone && !v.Busy && !after.Text.IsZero() && before.Text != after.Text && before.Sketch.Similarity(&after.Sketch) < replacedBelow
	}
	if page.IsPage(node) && !r.isSeed && before.Answer == old.Answer && before.Outlinks == after.Outlinks {
		return h
	}
	kept := make(map[string]bool, len(read.edges))
	for _, edge := range read.edges {
		kept[edge.Node] = true
	}
	lost := slices.DeleteFunc(page.Graph.Out(tx.Snapshot, node), func(edge paths.Edge) bool { return kept[edge.Node] })
	h.cutOff = childrenAmong(tx.Snapshot, node, lost)
	return h
}

// roots returns the nodes that an answer would take away, with all that hangs from them.
func (h harm) roots(node string) []string {
	if h.gone {
		return []string{node}
	}
	return h.cutOff
}

// childrenAmong returns the pages, sitemaps and entries among edges whose shortest path leads through node.
func childrenAmong(s *percolator.Snapshot, node string, edges []paths.Edge) (children []string) {
	if s.Remote() {
		var cells []percolator.Cell
		for _, edge := range edges {
			cells = append(cells, placeCells(edge.Node)...)
		}
		s.Prefetch(cells...)
	}
	for _, edge := range edges {
		if kind, _ := page.Split(edge.Node); kind == page.KindAsset || kind == page.KindNofollow || kind == page.KindRelation {
			continue
		}
		fromSeed, _ := page.FromSeeds.Place(s, edge.Node)
		fromEntry, _ := page.FromEntries.Place(s, edge.Node)
		if fromSeed.Parent == node || fromEntry.Parent == node {
			children = append(children, edge.Node)
		}
	}
	return children
}

// A site is held if it would lose more than four fifths of its pages, and at least leastLoss.
const leastLoss = 5

func isMost(lost, size int) bool { return lost >= leastLoss && 5*lost > 4*size }

// isLargeLoss reports whether most of a site's pages hang from roots. If they do
// not, the site keeps enough of them whatever else links to what. Its cost is that of the loss.
func isLargeLoss(s *percolator.Snapshot, size int, roots []string) bool {
	seen, lost := map[string]bool{}, 0
	for stack := slices.Clone(roots); len(stack) > 0 && !isMost(lost, size); {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[node] {
			continue
		}
		seen[node] = true
		kind, key := page.Split(node)
		if kind == page.KindEntry {
			stack = append(stack, key)
			continue
		}
		if kind == page.KindPage && page.Pages.Get(s, node).State == page.OK {
			lost++
		}
		stack = append(stack, childrenAmong(s, node, page.Graph.Out(s, node))...)
	}
	return isMost(lost, size)
}
