package paths

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const (
	// windowChanges is how many waiting changes to one target are sorted at a time.
	windowChanges = 1 << 17
	// indexedBytes is the most waiting messages that an [inReader] keeps.
	indexedBytes = 16 << 20
	// scansPerIndex is how many scans of some messages cost as much as sorting them by target.
	scansPerIndex = 4
)

// In yields the edges into node, in order. It is exact in every snapshot, since it
// also reads the changes that wait to be stored, and so is slower while many do.
func (g Graph) In(s *percolator.Snapshot, node string) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		s.Prefetch(g.heads().At(node), g.bucketCell(bucketOf(node)))
		deferred, sent := g.deferred(s, bucketOf(node)), g.messages(s, shardOf(node))
		g.edgesInto(s, node, g.head(s, node), g.waiting(s, node, deferred), g.waiting(s, node, sent))(yield)
	}
}

func (g Graph) edgesInto(s *percolator.Snapshot, target string, h head, waiting ...*cursor) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		cursors := append(append(g.cursors(s, target, h.runs), cursorOver(h.recent, target)), waiting...)
		for source, c := range merge(s, target, cursors) {
			if c.had {
				s.Fail(g.damaged(target)) // nothing comes before the oldest run
				return
			}
			if !yield(Edge{string(source), c.label}) {
				return
			}
		}
	}
}

func (g Graph) damaged(target string) error {
	return fmt.Errorf("graph %q: the edges into %q: %w", g.Name, target, wire.ErrMalformed)
}

func (g Graph) messages(s *percolator.Snapshot, shard int) iter.Seq[[]byte] {
	return s.Messages(g.inName(), strconv.Itoa(shard))
}

func encodeArrivals(target string, arrivals []arrival) []byte {
	var e encoder
	e.reset(target)
	for _, a := range arrivals {
		encodeChange(&e, a.source, a.change)
	}
	return e.data
}

// waiting returns the changes to target's edges in messages. It reads
// them again for each window of sources, which bounds its memory.
func (g Graph) waiting(s *percolator.Snapshot, target string, messages iter.Seq[[]byte]) *cursor {
	from, more := "", true
	return &cursor{nextPiece: func() []byte {
		if !more {
			return nil
		}
		var window []arrival
		window, more = g.waitingFrom(s, target, from, messages)
		if more {
			from = window[len(window)-1].source + "\x00"
		}
		return encodeArrivals(target, window)
	}}
}

// waitingFrom returns the changes from the first sources that are not before from, and whether there are more.
func (g Graph) waitingFrom(s *percolator.Snapshot, target, from string, messages iter.Seq[[]byte]) (window []arrival, more bool) {
	size, last := g.scaled(windowChanges), ""
	trim := func() {
		slices.SortStableFunc(window, func(a, b arrival) int { return strings.Compare(a.source, b.source) })
		sorted := window
		window = window[:0]
		for _, a := range sorted {
			window = appendArrival(window, a)
		}
		if len(window) > size {
			window, more, last = window[:size], true, window[size-1].source
		}
	}
	var d decoder
	for message := range messages {
		source, _ := d.openMessage(message)
		if string(source) < from || more && string(source) > last {
			continue
		}
		for c, ok := d.nextChange(); ok && string(d.node) <= target; c, ok = d.nextChange() {
			if string(d.node) == target && (c.had || c.has) {
				window = append(window, arrival{string(source), change{had: c.had, has: c.has, label: bytes.Clone(c.label)}})
			}
		}
		if len(window) >= 2*size {
			trim()
		}
	}
	s.Fail(d.err)
	trim()
	return window, more
}

// AllIn yields every edge with the node that it enters, in order. It reads what
// [Graph.In] reads, in one pass, and holds the changes that wait to be stored in memory.
func (g Graph) AllIn(s *percolator.Snapshot) iter.Seq2[string, Edge] {
	return func(yield func(string, Edge) bool) {
		var messages [][]byte
		for cell := range s.Scan(percolator.Table(g.bucketCell(0).Table)) {
			n, err := strconv.Atoi(cell.Row)
			s.Fail(err)
			messages = slices.AppendSeq(messages, g.deferred(s, n))
		}
		for shard := range shards {
			messages = slices.AppendSeq(messages, g.messages(s, shard))
		}
		inboxes, err := byTarget(messages)
		s.Fail(err)
		visit := func(target string, h head) bool {
			missing := h.edges + growth(inboxes[target].changes())
			for edge := range g.edgesInto(s, target, h, cursorOver(encodeArrivals(target, inboxes[target].changes()), target)) {
				missing--
				if !yield(target, edge) {
					return false
				}
			}
			if missing != 0 {
				s.Fail(g.damaged(target))
			}
			return s.Err() == nil
		}
		awaited := slices.Sorted(maps.Keys(inboxes))
		for cell, value := range s.Scan(percolator.Table(g.heads().Table)) {
			for ; len(awaited) > 0 && awaited[0] <= cell.Row; awaited = awaited[1:] {
				if awaited[0] < cell.Row && !visit(awaited[0], head{}) {
					return
				}
			}
			var h head
			s.Fail(wire.DecodeExact(value, &h))
			if !visit(cell.Row, h) {
				return
			}
		}
		for _, target := range awaited {
			if !visit(target, head{}) {
				return
			}
		}
	}
}

// inReader is [Graph.In] for a transaction that may ask about many nodes. Once it has
// been through a shard's or a bucket's messages a few times, it sorts them by target.
type inReader struct {
	graph   Graph
	s       *percolator.Snapshot
	shards  [shards]messageIndex
	buckets map[int]*messageIndex
	bytes   int // of the messages in those
}

type messageIndex struct {
	scans   int
	inboxes map[string]*inbox
}

// swamped reports whether there were too many messages to keep.
func (r *inReader) swamped() bool { return r.bytes > r.graph.scaled(indexedBytes) }

func (r *inReader) in(target string) iter.Seq[Edge] {
	g, n := r.graph, bucketOf(target)
	if r.buckets == nil {
		r.buckets = map[int]*messageIndex{}
	}
	if r.buckets[n] == nil {
		r.buckets[n] = &messageIndex{}
	}
	return g.edgesInto(r.s, target, g.head(r.s, target),
		r.waiting(target, r.buckets[n], g.deferred(r.s, n)),
		r.waiting(target, &r.shards[n%shards], g.messages(r.s, n%shards)))
}

func (r *inReader) waiting(target string, index *messageIndex, messages iter.Seq[[]byte]) *cursor {
	index.scans++
	if index.inboxes == nil && !r.swamped() && (index.scans == scansPerIndex || r.s.Remote()) {
		index.inboxes = r.index(messages)
	}
	if index.inboxes == nil {
		return r.graph.waiting(r.s, target, messages)
	}
	return cursorOver(encodeArrivals(target, index.inboxes[target].changes()), target)
}

// index returns nil if there is no room.
func (r *inReader) index(messages iter.Seq[[]byte]) map[string]*inbox {
	var kept [][]byte
	for message := range messages {
		r.bytes += len(message)
		if r.swamped() {
			return nil
		}
		kept = append(kept, message)
	}
	inboxes, err := byTarget(kept)
	r.s.Fail(err)
	return inboxes
}
