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
	// indexedBytes is the most waiting messages of one shard that an [inReader] keeps.
	indexedBytes = 4 << 20
	// scansPerIndex is how many scans of a shard's messages cost as much as sorting them by target.
	scansPerIndex = 4
)

// In yields the edges into node, in order. It is exact in every snapshot, since it
// also reads the changes that wait to be stored, and so is slower while many do.
func (g Graph) In(s *percolator.Snapshot, node string) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		g.edgesInto(s, node, g.head(s, node), g.waiting(s, node))(yield)
	}
}

func (g Graph) edgesInto(s *percolator.Snapshot, target string, h head, waiting *cursor) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		cursors := append(g.cursors(s, target, h.runs), cursorOver(h.recent, target), waiting)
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
		return encodeArrivals(target, window)
	}}
}

// waitingFrom returns the changes from the first sources that are not before from, and whether there are more.
func (g Graph) waitingFrom(s *percolator.Snapshot, target, from string) (window []arrival, more bool) {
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
	for message := range g.messages(s, shardOf(target)) {
		source := d.openMessage(message)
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

// inReader is [Graph.In] for a transaction that may ask about many nodes. Once
// it has been through a shard's messages a few times, it sorts them by target.
type inReader struct {
	graph   Graph
	s       *percolator.Snapshot
	scans   [shards]int
	inboxes [shards]map[string]*inbox
	// swamped is set if a shard has too many messages to keep.
	swamped bool
}

func (r *inReader) in(target string) iter.Seq[Edge] {
	shard := shardOf(target)
	r.scans[shard]++
	if r.scans[shard] == scansPerIndex || r.scans[shard] == 1 && r.s.Remote() {
		r.index(shard)
	}
	if r.inboxes[shard] == nil {
		return r.graph.In(r.s, target)
	}
	waiting := cursorOver(encodeArrivals(target, r.inboxes[shard][target].changes()), target)
	return r.graph.edgesInto(r.s, target, r.graph.head(r.s, target), waiting)
}

func (r *inReader) index(shard int) {
	var messages [][]byte
	room := r.graph.scaled(indexedBytes)
	for message := range r.graph.messages(r.s, shard) {
		room -= len(message)
		if room < 0 {
			r.swamped = true
			return
		}
		messages = append(messages, message)
	}
	inboxes, err := byTarget(messages)
	r.s.Fail(err)
	r.inboxes[shard] = inboxes
}
