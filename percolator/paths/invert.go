package paths

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/percolator"
)

// Edges are stored with their targets in two steps, so that writers never meet at
// a hub, and a target is written once for many edges:
//
//  1. SetEdges sends one message to each shard that has any of the changed targets.
//  2. The inverter takes a shard's messages, thousands at a time, sorts their
//     changes by target, and adds them to each target's runs.
//
// A shard is one row, shared by all jobs. An edge always falls in the same one,
// and two changes to a node's edges conflict, so its changes arrive in order.
// A run of the inverter leaves no work behind for itself, so one job's tags
// are on another's edges for one batch and no longer.
const shards = 8

func shardOf(target string) int { return int(xxhash.Sum64String(target) % shards) }

func (g Graph) inName() string { return cmp.Or(g.InName, g.Name+".in") }

func (g Graph) inverter() percolator.Observer {
	return percolator.Observer{
		Name: g.inName(), Receive: g.invert, Batch: shards / 2, Patience: 2 * time.Second,
		UncheckedReads: true, // a shard's cells are written under its lock
	}
}

// outbox gathers the changes to the edges out of one source. A message is the
// source, and then a list of changes by target.
type outbox struct {
	source   string
	messages [shards]encoder
}

func (b *outbox) add(target string, c change) {
	e := &b.messages[shardOf(target)]
	if len(e.data) == 0 {
		e.reset(b.source)
		e.data = appendText(e.data, b.source)
	}
	encodeChange(e, target, c)
}

var outboxes = sync.Pool{New: func() any { return new(outbox) }}

func newOutbox(source string) *outbox {
	b := outboxes.Get().(*outbox)
	b.source = source
	return b
}

// post sends the messages, and is the last use of b.
func (g Graph) post(tx *percolator.Tx, b *outbox) {
	name := g.inName()
	for shard := range b.messages {
		if e := &b.messages[shard]; len(e.data) > 0 {
			tx.Send(name, strconv.Itoa(shard), e.data)
			e.reset("")
		}
	}
	outboxes.Put(b)
}

// openMessage returns a message's source, and leaves d at its changes.
func (d *decoder) openMessage(message []byte) (source []byte) {
	d.data = message
	source = d.bytes()
	d.node = append(d.node[:0], source...)
	return source
}

// TouchIn has [Graph.InChanged] called for node, even if no edge into it changes.
func (g Graph) TouchIn(tx *percolator.Tx, node string) {
	b := newOutbox("")
	b.add(node, change{})
	g.post(tx, b)
}

// arrival is a change to an edge, as its target sees it.
type arrival struct {
	source string
	change
}

// appendArrival adds to a list in order of source, and of time within one source.
func appendArrival(list []arrival, a arrival) []arrival {
	if last := len(list) - 1; last >= 0 && list[last].source == a.source {
		list[last].change = list[last].then(a.change)
		return list
	}
	return append(list, a)
}

func (a arrival) changesNothing() bool { return a.had == a.has && bytes.Equal(a.old, a.label) }

// inbox is what some messages say about one target.
type inbox struct {
	arrivals []arrival // in order of source
	touched  bool
}

func (in *inbox) changes() []arrival {
	if in == nil {
		return nil
	}
	return in.arrivals
}

// growth returns how many more edges there are after changes.
func growth(changes []arrival) (edges int) {
	for _, a := range changes {
		if a.has {
			edges++
		}
		if a.had {
			edges--
		}
	}
	return edges
}

// byTarget sorts the changes in messages, which are oldest first.
func byTarget(messages [][]byte) (map[string]*inbox, error) {
	type sent struct {
		source  string
		message []byte
	}
	var d decoder
	sorted := make([]sent, len(messages))
	for i, message := range messages {
		sorted[i] = sent{string(d.openMessage(message)), message}
	}
	// One sort of the messages leaves every target's list in order.
	slices.SortStableFunc(sorted, func(a, b sent) int { return strings.Compare(a.source, b.source) })
	inboxes := map[string]*inbox{}
	for _, m := range sorted {
		d.openMessage(m.message)
		for c, ok := d.nextChange(); ok; c, ok = d.nextChange() {
			in := inboxes[string(d.node)]
			if in == nil {
				in = &inbox{}
				inboxes[string(d.node)] = in
			}
			if c.had || c.has {
				in.arrivals = appendArrival(in.arrivals, arrival{m.source, c})
			} else {
				in.touched = true
			}
		}
	}
	return inboxes, d.err
}

func (g Graph) invert(tx *percolator.Tx, shard string, messages [][]byte, _ bool) error {
	inboxes, err := byTarget(messages)
	if err != nil || len(inboxes) == 0 {
		return err
	}
	// Two processes may both think that the shard is theirs.
	tx.Lock(percolator.Cell{Table: g.turnCell().Table, Row: shard})
	targets := slices.Sorted(maps.Keys(inboxes))
	tx.PrefetchRows(targets, append([]percolator.Column{g.heads()}, g.InReads...)...)
	runs := g.newRunWriter(tx)
	for _, target := range targets {
		in := inboxes[target]
		changes := slices.DeleteFunc(in.arrivals, arrival.changesNothing)
		if len(changes) > 0 {
			runs.add(target, changes)
		}
		if g.InChanged != nil && (len(changes) > 0 || in.touched) {
			added, removed := difference(changes)
			g.InChanged(tx, target, added, removed)
		}
	}
	return nil
}

func difference(changes []arrival) (added, removed []Edge) {
	added = make([]Edge, 0, len(changes))
	for _, a := range changes {
		if a.had {
			removed = append(removed, Edge{a.source, a.old})
		}
		if a.has {
			added = append(added, Edge{a.source, a.label})
		}
	}
	return added, removed
}
