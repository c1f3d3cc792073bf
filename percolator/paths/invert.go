package paths

import (
	"bytes"
	"cmp"
	"encoding/binary"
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
//     changes by target, and adds them to each target's runs. In a large graph
//     it first puts some of them aside; see buckets.go.
//
// A shard is one row, shared by all jobs. An edge always falls in the same one,
// and two changes to a node's edges conflict, so its changes arrive in order.
// A batch never wakes its shard again, so one job's tags are on another's edges
// for one batch and no longer.
const shards = 8

func bucketOf(target string) int { return int(xxhash.Sum64String(target) % buckets) }

func shardOf(target string) int { return bucketOf(target) % shards }

// jobHash tells one set of tags from another, nearly always.
func jobHash(tx *percolator.Tx) int { return int(xxhash.Sum64String(tx.Tags()) % jobHashes) }

const jobHashes = 1 << 14

func (g Graph) inName() string { return cmp.Or(g.InName, g.Name+".in") }

func (g Graph) inverter() percolator.Observer {
	return percolator.Observer{
		Name: g.inName(), Receive: g.invert, Batch: shards / 2, Patience: 2 * time.Second,
		ReadsCells:     g.bucketsOfShard,
		UncheckedReads: true, // a target's cells are written under the lock of its shard or its bucket
	}
}

func (g Graph) bucketsOfShard(row string) (cells []percolator.Cell) {
	shard, err := strconv.Atoi(row)
	for n := shard; err == nil && n < buckets; n += shards {
		cells = append(cells, g.bucketCell(n))
	}
	return cells
}

// outbox gathers the changes to the edges out of one source. A message is the
// source, the hash of its job, and then a list of changes by target.
type outbox struct {
	source   string
	job      int
	messages [shards]encoder
	edges    encoder // lends its buffer to the source's own cell
}

func (b *outbox) add(target string, c change) {
	e := &b.messages[shardOf(target)]
	if len(e.data) == 0 {
		e.reset(b.source)
		e.data = binary.AppendUvarint(appendText(e.data, b.source), uint64(b.job))
	}
	encodeChange(e, target, c)
}

var outboxes = sync.Pool{New: func() any { return new(outbox) }}

func newOutbox(tx *percolator.Tx, source string) *outbox {
	b := outboxes.Get().(*outbox)
	b.source, b.job = source, jobHash(tx)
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

// openMessage leaves d at a message's changes.
func (d *decoder) openMessage(message []byte) (source []byte, job int) {
	d.data = message
	source, job = d.bytes(), d.int(jobHashes)
	d.node = append(d.node[:0], source...)
	return source, job
}

// TouchIn has [Graph.InChanged] called for node, even if no edge into it changes.
func (g Graph) TouchIn(tx *percolator.Tx, node string) {
	b := newOutbox(tx, "")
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

// sumBySource turns changes in order of time into one for each source, in their order.
func sumBySource(changes []arrival) []arrival {
	slices.SortStableFunc(changes, func(a, b arrival) int { return strings.Compare(a.source, b.source) })
	sums := changes[:0]
	for _, a := range changes {
		sums = appendArrival(sums, a)
	}
	return sums
}

// writeRun replaces e's data with changes, old labels included.
func (e *encoder) writeRun(target string, changes []arrival) {
	e.reset(target)
	for _, a := range changes {
		encodeChange(e, a.source, a.change)
	}
}

func (a arrival) changesNothing() bool { return a.had == a.has && bytes.Equal(a.old, a.label) }

// inbox is what some messages say about one target.
type inbox struct {
	arrivals []arrival // in order of source
	touched  bool
	first    [1]arrival // held here, since in a large graph most have no more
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
		source string
		index  int
	}
	var d decoder
	sorted := make([]sent, len(messages))
	for i, message := range messages {
		source, _ := d.openMessage(message)
		sorted[i] = sent{string(source), i}
	}
	// One sort of the messages leaves every target's list in order.
	slices.SortFunc(sorted, func(a, b sent) int { return cmp.Or(strings.Compare(a.source, b.source), a.index-b.index) })
	inboxes := make(map[string]*inbox, len(messages))
	for _, m := range sorted {
		d.openMessage(messages[m.index])
		for c, ok := d.nextChange(); ok; c, ok = d.nextChange() {
			in := inboxes[string(d.node)]
			if in == nil {
				in = &inbox{}
				in.arrivals = in.first[:0]
				inboxes[string(d.node)] = in
			}
			if c.had || c.has {
				in.arrivals = appendArrival(in.arrivals, arrival{m.source, c})
			} else {
				in.touched = true
			}
		}
	}
	for _, in := range inboxes {
		in.arrivals = slices.DeleteFunc(in.arrivals, arrival.changesNothing)
	}
	return inboxes, d.err
}

func (g Graph) invert(tx *percolator.Tx, row string, messages [][]byte, _ bool) error {
	if strings.HasPrefix(row, drainRow) {
		return g.drain(tx, row)
	}
	inboxes, err := byTarget(messages)
	if err != nil || len(inboxes) == 0 {
		return err
	}
	// Two processes may both think that the shard is theirs.
	tx.Lock(percolator.Cell{Table: g.turnCell().Table, Row: row})
	g.deferSome(tx, inboxes, allFrom(jobHash(tx), messages))
	maps.DeleteFunc(inboxes, func(_ string, in *inbox) bool { return len(in.arrivals) == 0 && !in.touched })
	g.apply(tx, slices.Sorted(maps.Keys(inboxes)), func(target string) ([]arrival, bool) {
		return inboxes[target].arrivals, inboxes[target].touched
	})
	return nil
}

func allFrom(job int, messages [][]byte) bool {
	var d decoder
	return !slices.ContainsFunc(messages, func(message []byte) bool {
		_, sender := d.openMessage(message)
		return sender != job
	})
}

// apply stores the changes to targets, and tells of them.
func (g Graph) apply(tx *percolator.Tx, targets []string, newsOf func(target string) (changes []arrival, touched bool)) {
	tx.PrefetchRows(targets, append([]percolator.Column{g.heads()}, g.InReads...)...)
	runs := g.newRunWriter(tx)
	for _, target := range targets {
		changes, touched := newsOf(target)
		if len(changes) > 0 {
			runs.add(target, changes)
		}
		if g.InChanged != nil && (len(changes) > 0 || touched) {
			added, removed := difference(changes)
			g.InChanged(tx, target, added, removed)
		}
	}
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
