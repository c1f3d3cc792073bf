package crawl

import (
	"context"
	"sync"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// extractVersion is raised when stored bodies should be read again.
const extractVersion = 1

func (c *Crawler) extractObserver() percolator.Observer {
	reads := append([]percolator.Column{page.Graph.OutColumn(), repeats.Column}, stateReads...)
	for _, f := range c.Features {
		if f.Extract != nil {
			reads = append(reads, f.Extract.Target())
		}
	}
	return percolator.Observer{
		Name: extractName, Watch: []percolator.Column{page.Responses.Column}, Version: extractVersion,
		Run: each(c.extract), Reads: reads, ReadsCells: placeCells, Batch: 128,
	}
}

// extract stores what a new response says, and passes on only how its links differ from the last.
func (c *Crawler) extract(tx *percolator.Tx, node string) {
	in := c.inputsOf(tx, node)
	e := c.extractionOf(tx, in)
	if page.IsPage(node) {
		c.judge(tx, in, !page.Summaries.Get(tx, node).Content.IsZero(), e)
	}
	before := page.Summaries.Get(tx, node)
	for _, f := range c.Features {
		if f.OnSummary != nil && IsActive(tx, f) {
			f.OnSummary(tx, node, &before, &e.summary)
		}
	}
	page.Summaries.Put(tx, node, e.summary)
	page.Graph.SetEdges(tx, node, e.edges)
	for i, f := range c.Features {
		if f.Extract != nil && page.IsPage(node) && in.active.has(i) {
			f.Extract.Store(tx, node, e.values[i])
		}
	}
	c.restate(tx, node)
	if e.summary.Location != "" && e.summary.Answer != before.Answer {
		// Two redirects that close a loop at the same moment see it only afterwards.
		tx.Notify(stateName, node)
	}
}

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *Crawler) readStored(r percolator.Reader, in inputs) *extraction {
	if !in.decision.counts(in.response.Answer) || in.response.Content.IsZero() {
		return c.read(in, nil)
	}
	buffer := bodyBuffers.Get().(*[]byte)
	defer bodyBuffers.Put(buffer)
	*buffer = page.Shown(r, in.node, *buffer)
	return c.read(in, *buffer)
}

// readAhead is what fetch has read of new bodies, by node. It travels in the context of the
// transaction that stores them, and is only a short cut: extract can read the stored body.
type readAhead map[string]*extraction

type readAheadKey struct{}

func (r readAhead) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, readAheadKey{}, r)
}

func (c *Crawler) extractionOf(tx *percolator.Tx, in inputs) *extraction {
	ahead, _ := tx.Context().Value(readAheadKey{}).(readAhead)
	if e := ahead[in.node]; e != nil && e.inputs == in.hash() {
		return e
	}
	return c.readStored(tx, in)
}
