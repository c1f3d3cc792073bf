package paths

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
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
// One job waits for another's edges only until the shard's backlog has been taken.
const shards = 8

func bucketOf(target string) int { return int(xxhash.Sum64String(target) % buckets) }

func shardOf(target string) int { return bucketOf(target) % shards }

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
