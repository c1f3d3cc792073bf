package paths

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const (
	// windowChanges is how many waiting changes to one target are sorted at a time.
	windowChanges = 1 << 17
	// indexedBytes is about the most waiting changes that an [inReader] keeps.
	indexedBytes = 16 << 20
	// scansPerIndex is how many scans of a shard's messages cost as much as sorting every shard's by target.
	scansPerIndex = 16
)

// In yields the edges into node, in order. It is exact in every snapshot, since it
// also reads the changes that wait to be stored, and so is slower while many do.
func (g Graph) In(s *percolator.Snapshot, node string) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		s.Prefetch(g.heads().At(node), g.bucketCell(bucketOf(node)))
		waiting := append(g.deferredRuns(s, node), g.waiting(s, node))
		g.edgesInto(s, node, g.head(s, node), waiting...)(yield)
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

func (g Graph) deferredRuns(s *percolator.Snapshot, target string) (cursors []*cursor) {
	for node, run := range g.deferred(s, bucketOf(target)) {
		if string(node) == target {
			cursors = append(cursors, cursorOver(run, target))
		}
	}
	return cursors
}

func cursorOf(target string, changes []arrival) *cursor {
	var e encoder
	e.writeRun(target, changes)
	return cursorOver(e.data, target)
}

// waiting returns the changes to target's edges that are still messages. It reads
// the messages again for each window of sources, which bounds its memory.
func (g Graph) waiting(s *percolator.Snapshot, target string) *cursor {
	from, more := "", true
	return &cursor{nextPiece: func() []byte {
		if !more {
			return nil
		}
		var window []arrival
		window, more = g.waitingFrom(s, target, from)
		if more {
			from = window[len(window)-1].source + "\x00"
		}
		var e encoder
		e.writeRun(target, window)
		return e.data
	}}
}

// waitingFrom returns the changes from the first sources that are not before from, and whether there are more.
func (g Graph) waitingFrom(s *percolator.Snapshot, target, from string) (window []arrival, more bool) {
	size, last := g.scaled(windowChanges), ""
	trim := func() {
		window = sumBySource(window)
		if len(window) > size {
			window, more, last = window[:size], true, window[size-1].source
		}
	}
	var d decoder
	for message := range g.messages(s, shardOf(target)) {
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
		deferred := runsByTarget{}
		for cell := range s.Scan(percolator.Table(g.bucketCell(0).Table)) {
			n, err := strconv.Atoi(cell.Row)
			s.Fail(err)
			g.loadBucket(s, n, deferred)
		}
		var messages [][]byte
		for shard := range shards {
			messages = slices.AppendSeq(messages, g.messages(s, shard))
		}
		inboxes, err := byTarget(messages)
		s.Fail(err)
		visit := func(target string, h head) bool {
			earlier, later := deferred.changes(s, target, nil), inboxes[target].changes()
			missing := h.edges + growth(earlier) + growth(later)
			for edge := range g.edgesInto(s, target, h, cursorOf(target, earlier), cursorOf(target, later)) {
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
		awaited := slices.AppendSeq(slices.Collect(maps.Keys(inboxes)), maps.Keys(deferred))
		slices.Sort(awaited)
		awaited = slices.Compact(awaited)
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

// inReader is [Graph.In] for a transaction that may ask about many nodes. Once it
// has been asked a few times, it keeps the changes that wait, by target.
type inReader struct {
	graph   Graph
	s       *percolator.Snapshot
	asked   int
	shards  [shards]map[string]*inbox
	buckets map[int]runsByTarget
	bytes   int // of those
}

// swamped reports whether there were too many changes to keep.
func (r *inReader) swamped() bool { return r.bytes > r.graph.scaled(indexedBytes) }

func (r *inReader) in(target string) iter.Seq[Edge] {
	g, n := r.graph, bucketOf(target)
	r.asked++
	if r.asked >= scansPerIndex || r.s.Remote() {
		r.load(n)
	}
	if r.buckets[n] == nil {
		return g.In(r.s, target)
	}
	return g.edgesInto(r.s, target, g.head(r.s, target),
		cursorOf(target, r.buckets[n].changes(r.s, target, nil)), cursorOf(target, r.shards[n%shards][target].changes()))
}

// load takes in a bucket and its shard's messages, if there is room.
func (r *inReader) load(n int) {
	if r.buckets[n] != nil || r.swamped() {
		return
	}
	if shard := n % shards; r.shards[shard] == nil {
		var messages [][]byte
		for message := range r.graph.messages(r.s, shard) {
			r.bytes += len(message)
			if r.swamped() {
				return
			}
			messages = append(messages, message)
		}
		inboxes, err := byTarget(messages)
		r.s.Fail(err)
		r.shards[shard] = inboxes
	}
	if r.buckets == nil {
		r.buckets = map[int]runsByTarget{}
	}
	r.buckets[n] = r.graph.loadBucket(r.s, n, runsByTarget{})
	r.bytes += r.graph.bucket(r.s, n).bytes
}
