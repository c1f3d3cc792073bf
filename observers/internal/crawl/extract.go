package crawl

import (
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
	e := c.ahead.take(node, in.hash())
	if e == nil {
		e = c.readStored(tx, in)
	}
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

// lookahead holds what fetch has read of new bodies until extract takes it. It is
// only a short cut: extract reads the stored body if it finds nothing that fits.
type lookahead struct {
	mu    sync.Mutex
	read  map[string]*extraction
	bytes int
}

const lookaheadBytes = 48 << 20

func (l *lookahead) put(node string, e *extraction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bytes > lookaheadBytes || l.read == nil {
		// Some were never taken, because another process ran extract or the answer was held back.
		l.read, l.bytes = map[string]*extraction{}, 0
	}
	if old := l.read[node]; old != nil {
		l.bytes -= old.size
	}
	l.read[node] = e
	l.bytes += e.size
}

func (l *lookahead) take(node string, inputs uint64) *extraction {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.read[node]
	if e == nil || e.inputs != inputs {
		return nil
	}
	delete(l.read, node)
	l.bytes -= e.size
	return e
}
