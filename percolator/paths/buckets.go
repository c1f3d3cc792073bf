package paths

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// While a large graph is being built, most targets of a batch gain a single edge.
// Each costs a read and a write at a random place, which grow dearer as the graph
// outgrows the caches. So the inverter defers such edges, in buckets on disk, and
// drains a bucket in one transaction that visits each target once.
//
//   - Only a large batch from one job defers, so no other job comes to wait for that one.
//   - Buckets are drained when the job has no other work, or sooner if they grow large or old.
//   - Only additions are deferred by choice, and other additions may pass them. A removal may
//     not, so it joins its bucket, which is then urgent: it is drained at once, and until
//     then takes every change. So the changes to one edge keep their order.
const (
	buckets = 32 * shards

	// A batch defers if it has sparseTargets that each gain under denseEdges.
	sparseTargets = 1500
	denseEdges    = 8

	bucketBytes = 4 << 20
	bucketAge   = 10 * time.Minute

	// drainRow and a bucket's number is the inverter's row for draining it.
	drainRow = "drain "
)

// bucket describes the changes that are deferred for some of a shard's targets. Each batch
// adds a part, which is a list of targets with a run as the label of each.
type bucket struct {
	parts, bytes int
	urgent       bool
	since        time.Time
}

func (b *bucket) Wire(c *wire.Codec) {
	wire.Int(c, &b.parts)
	wire.Int(c, &b.bytes)
	wire.Bool(c, &b.urgent)
	wire.Time(c, &b.since)
}

func (g Graph) bucketCell(n int) percolator.Cell {
	return percolator.Cell{Table: g.Name + ".buckets", Row: strconv.Itoa(n)}
}

func (g Graph) partCells(n int, b bucket) []percolator.Cell {
	cells := make([]percolator.Cell, b.parts)
	for part := range cells {
		cells[part] = g.partCell(n, part)
	}
	return cells
}

func (g Graph) partCell(n, part int) percolator.Cell {
	return percolator.Cell{Table: g.Name + ".deferred", Row: strconv.Itoa(n), Column: strconv.Itoa(part)}
}

func (g Graph) bucket(s *percolator.Snapshot, n int) (b bucket) {
	if value := s.Get(g.bucketCell(n)); value != nil {
		s.Fail(wire.Decode(value, &b))
	}
	return b
}

// deferred yields the targets in a bucket's parts, each with a run, oldest first. The next target overwrites the last.
func (g Graph) deferred(s *percolator.Snapshot, n int) iter.Seq2[[]byte, []byte] {
	return func(yield func(target, run []byte) bool) {
		var d decoder
		for _, part := range s.GetMany(g.partCells(n, g.bucket(s, n))) {
			if part == nil {
				s.Fail(fmt.Errorf("graph %q: a part of bucket %d is missing", g.Name, n))
			}
			d.reset(part, "")
			for c, ok := d.nextChange(); ok; c, ok = d.nextChange() {
				if !yield(d.node, c.label) {
					return
				}
			}
		}
		s.Fail(d.err)
	}
}

// runsByTarget is a bucket in memory.
type runsByTarget map[string]*[][]byte

func (g Graph) loadBucket(s *percolator.Snapshot, n int, into runsByTarget) runsByTarget {
	for target, run := range g.deferred(s, n) {
		runs := into[string(target)]
		if runs == nil {
			runs = new([][]byte)
			into[string(target)] = runs
		}
		*runs = append(*runs, run)
	}
	return into
}

// changes appends the sum of a target's runs to buffer.
func (b runsByTarget) changes(s *percolator.Snapshot, target string, buffer []arrival) []arrival {
	if b[target] == nil {
		return buffer
	}
	var d decoder
	for _, run := range *b[target] {
		d.reset(run, target)
		for c, ok := d.nextChange(); ok; c, ok = d.nextChange() {
			buffer = append(buffer, arrival{string(d.node), c})
		}
	}
	s.Fail(d.err)
	return slices.DeleteFunc(sumBySource(buffer), arrival.changesNothing)
}

func (in *inbox) onlyAdds() bool { return growth(in.arrivals) == len(in.arrivals) }

func (in *inbox) sparse() bool {
	return len(in.arrivals) > 0 && len(in.arrivals) < denseEdges && in.onlyAdds()
}

// deferSome moves the changes that may wait, or must, from inboxes to buckets.
func (g Graph) deferSome(tx *percolator.Tx, inboxes map[string]*inbox, oneJob bool) {
	var targets [buckets][]string
	sparse := 0
	for target, in := range inboxes {
		n := bucketOf(target)
		targets[n] = append(targets[n], target)
		if in.sparse() {
			sparse++
		}
	}
	bulk := oneJob && sparse >= g.scaled(sparseTargets)
	if bulk {
		tx.Notify(g.finisherName(), tx.Tags())
	}
	for n := range targets {
		if len(targets[n]) > 0 {
			g.deferInto(tx, n, targets[n], inboxes, bulk)
		}
	}
}

func (g Graph) deferInto(tx *percolator.Tx, n int, targets []string, inboxes map[string]*inbox, bulk bool) {
	b := g.bucket(tx.Snapshot, n)
	if b.parts == 0 && !bulk {
		return
	}
	var part, run encoder
	for _, target := range targets {
		in := inboxes[target]
		if b.parts > 0 && !in.onlyAdds() {
			b.urgent = true
		}
		if len(in.arrivals) > 0 && (b.urgent || bulk && in.sparse()) {
			run.writeRun(target, in.arrivals)
			encodeChange(&part, target, change{has: true, label: run.data})
			in.arrivals = nil
		}
	}
	if len(part.data) > 0 {
		tx.Set(g.partCell(n, b.parts), part.data)
		if b.parts == 0 {
			b.since = time.Now()
		}
		b.parts, b.bytes = b.parts+1, b.bytes+len(part.data)
	}
	if b.parts == 0 {
		return
	}
	// Written even if unchanged, so that a drain and this batch cannot both commit.
	tx.Set(g.bucketCell(n), wire.Encode(&b))
	if b.urgent || b.bytes > bucketBytes || time.Since(b.since) > bucketAge {
		tx.Notify(g.inName(), drainRow+strconv.Itoa(n))
	}
}

// drain applies the bucket that a row of the inverter names.
func (g Graph) drain(tx *percolator.Tx, row string) error {
	n, err := strconv.Atoi(strings.TrimPrefix(row, drainRow))
	if err != nil {
		return err
	}
	b := g.bucket(tx.Snapshot, n)
	if b.parts == 0 {
		return nil
	}
	runs := g.loadBucket(tx.Snapshot, n, runsByTarget{})
	var changes []arrival
	g.apply(tx, slices.Sorted(maps.Keys(runs)), func(target string) ([]arrival, bool) {
		changes = runs.changes(tx.Snapshot, target, changes[:0])
		return changes, false
	})
	for _, cell := range append(g.partCells(n, b), g.bucketCell(n)) {
		tx.Delete(cell)
	}
	return nil
}

func (g Graph) finisherName() string { return g.inName() + ".finish" }

// finisher has the buckets drained once a job that deferred has no other work. It does
// not drain them itself, or each would wait for all the work that the one before had caused.
func (g Graph) finisher() percolator.Observer {
	return percolator.Observer{Name: g.finisherName(), Last: true, Run: func(tx *percolator.Tx, _ string) error {
		for cell := range tx.Scan(percolator.Table(g.bucketCell(0).Table)) {
			tx.Notify(g.inName(), drainRow+cell.Row)
		}
		return nil
	}}
}
