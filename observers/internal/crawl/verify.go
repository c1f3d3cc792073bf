package crawl

import (
	"crypto/sha256"
	"maps"
	"slices"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// verifier checks the crawl's own tables, from the seeds and bodies up. It uses
// nothing that observers remember between runs.
type verifier struct {
	*page.Check
	crawler  *Crawler
	fetching bool // some fetch is still to come

	nodes  map[string]*arrivals
	counts map[percolator.Cell]int
}

// Verify checks all that the crawl derives, with the values that features extract and track.
func (c *Crawler) Verify(check *page.Check) {
	v := &verifier{Check: check, crawler: c, fetching: check.HasWork(FetchName), nodes: map[string]*arrivals{}, counts: map[percolator.Cell]int{}}
	tables, extracted := []string{sites.Seeds.Table, page.Table, page.Bodies.Table, page.Graph.OutColumn().Table}, []percolator.Column{}
	for _, f := range c.Features {
		if f.Extract != nil && IsActive(check, f) {
			tables, extracted = append(tables, f.Extract.Target().Table), append(extracted, f.Extract.Target())
		}
	}
	// Every row that any table has for a node is taken in, so that leftovers are checked too.
	for _, table := range tables {
		for cell := range check.Scan(percolator.Table(table)) {
			v.node(cell.Row)
		}
	}
	v.eachNode(v.checkExtraction, append(extracted, page.Bodies, page.Graph.OutColumn())...)
	v.checkInlinks()
	v.checkTrees(sites.Expect(check))
	v.eachNode(v.checkNode, append(reachReads, repeats.Column)...)
	for cell, n := range v.counts {
		page.Expect(check, counter(cell.Table, cell.Column), cell.Row, n)
	}
	check.CompareTables(slices.Concat(sites.Tables, []string{
		page.FromSeeds.SourceCell("").Table, scheduleTable, checkedLinks.Table, Leftovers.Table, Problems.Table, stagedTable, stagedBodies.Table,
		chargesTable, refusalsTable,
	})...)
}

// eachNode calls check on the nodes known so far, in order.
func (v *verifier) eachNode(check func(string), reads ...percolator.Column) {
	reads = slices.Concat(reads, stateReads)
	for some := range slices.Chunk(slices.Sorted(maps.Keys(v.nodes)), page.PrefetchRows) {
		v.PrefetchRows(some, reads...)
		for _, node := range some {
			v.Fail(v.Context().Err())
			if v.Err() != nil {
				return
			}
			check(node)
		}
	}
}

func (v *verifier) checkExtraction(node string) {
	in := v.crawler.inputsOf(v, node)
	body, intact := v.checkBody(node, in.response.Content)
	if intact && !in.response.Rendered.IsZero() {
		body, intact = v.checkRendering(node, in.response.Rendered)
	}
	if !intact {
		return
	}
	e := v.crawler.read(in, body)
	page.Compare(v.Check, "document", page.Summaries, node, e.summary)
	for i, f := range v.crawler.Features {
		if f.Extract != nil && in.active.has(i) {
			cell := f.Extract.Target().At(node)
			v.CompareBytes(cell, v.Get(cell), e.values[i])
		}
	}
	v.checkEdges(node, e.edges)
}

// checkBody returns the stored body, and whether it is the one with this hash.
func (v *verifier) checkBody(node string, content page.Hash) (body []byte, intact bool) {
	got, want := page.Absent, page.Absent
	if packed := v.Get(page.Bodies.At(node)); packed != nil {
		var err error
		if body, err = page.Decompress(nil, packed); err != nil {
			got = "damaged: " + err.Error()
		} else {
			got = page.Hash(sha256.Sum256(body)).String()
		}
	}
	if !content.IsZero() {
		want = content.String()
	}
	if got != want {
		v.Differ(node, "body", got, want)
	}
	return body, got == want
}

func (v *verifier) checkNode(node string) {
	page.Expect(v.Check, checkedLinks, node, v.nodes[node].checked)
	d := v.checkDecision(node)
	v.checkVisit(node, d)

	stored, want := page.Pages.Get(v, node), stateOf(v, node)
	want.Tracked, want.Notes = slices.Clone(stored.Tracked), stored.Notes
	for _, f := range v.crawler.Features {
		if f.Track != nil && IsActive(v, f) {
			want.Tracked = withTracked(want.Tracked, f, f.Track.Value(want))
		}
	}
	page.Compare(v.Check, "state", page.Pages, node, *want)
	v.ExpectMark(Leftovers.At(node), want.Leftover)
	v.ExpectMark(Problems.At(node), want.HasProblem)
}

func (v *verifier) checkDecision(node string) decision {
	stored := decisions.Get(v, node)
	want := decide(v.Snapshot, node, stored)
	switch {
	case !stored.lostAt.IsZero() && stored.losesBy(want):
		want = stored
	case want.fetched():
		want.admittedAt = stored.admittedAt
	}
	page.Compare(v.Check, "decision", decisions, node, want)
	if want.charged != "" {
		v.counts[sites.Charges.At(want.charged)]++
	}
	if want.trap != "" {
		v.counts[counter(refusalsTable, want.trap).At(want.site())]++
	}
	for _, family := range repeats.Get(v, node).Charged {
		v.counts[counter(chargesTable, family).At(urlkey.Origin(node))]++
	}
	v.ExpectMark(sites.OriginCell(page.KeyOf(node)), want.reachable())
	return want
}

func (v *verifier) checkVisit(node string, d decision) {
	visit, visited := page.Visits.Find(v, node)
	if !visit.Filed.IsZero() {
		v.ExpectMark(scheduleCell(node, visit.Filed), true)
	}
	if visit.StagedIn != "" {
		for _, cell := range []percolator.Cell{stagedAt(node).At(visit.StagedIn), stagedBodies.At(node)} {
			v.ExpectBytes(cell, append([]byte{}, v.Get(cell)...))
		}
	}
	switch current, answered := page.Responses.Find(v, node); {
	case d.role == unknown && (visited || answered):
		v.Differ(node, "response", page.Present, page.Absent)
	case !d.fetched() || v.fetching:
	case !d.counts(current.Answer):
		v.Differ(node, "response", page.Absent, "present, or a fetch in the queue")
	case visit.Filed.IsZero():
		v.Differ(node, scheduleTable, page.Absent, page.Present)
	}
}
