package audit

import (
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const journalName = "audit journal"

// journal is an undo log, from which the findings at any moment can be worked out,
// though nobody had asked for an audit then. A change stores what it replaces. A
// new page stores nothing but its name, among hundreds in one record.
var journal = &page.Feature{
	Name:      journalName,
	Doc:       "Remembers what pages were like before each change.",
	Needs:     []*page.Feature{broken.Feature},
	Track:     page.Track[facts]{Of: factsOf, Changed: keepFacts, AllKinds: true},
	OnSummary: keepReferences,
	Observers: func(ix page.Index) []percolator.Observer {
		receive := func(tx *percolator.Tx, _ string, messages [][]byte, _ bool) error {
			fileEvents(tx, messages)
			prune(tx, ix)
			return nil
		}
		return []percolator.Observer{{Name: journalName, Receive: receive, Patience: time.Second / 4, UncheckedReads: true}}
	},
	Erase: erase,
}

const (
	// eventsTable has batches of events, in order of their newest.
	eventsTable = "audit events"
	// pastTable has what each event replaced, by node, part and time.
	pastTable = "audit past"
)

// event says that a part of a node changed.
type event struct {
	Nanos int64
	Node  string
	Part  part
}

func (e *event) Wire(c *wire.Codec) {
	wire.Int(c, &e.Nanos)
	wire.String(c, &e.Node)
	wire.Int(c, &e.Part)
}

type part uint8

const (
	firstFacts part = iota // it had none, so nothing is kept
	laterFacts
	laterReferences
)

func timeRow(nanos int64) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(max(nanos, 0))))
}

func pastPrefix(node string, p part) string { return node + "\x00" + string(rune(p)) }

func (e event) cell() percolator.Cell {
	return percolator.Cell{Table: pastTable, Row: pastPrefix(e.Node, e.Part) + timeRow(e.Nanos)}
}

func record(tx *percolator.Tx, node string, p part, replaced []byte) {
	e := event{time.Now().UnixNano(), node, p}
	if p != firstFacts {
		tx.Set(e.cell(), replaced)
	}
	tx.Send(journalName, "", wire.Encode(&e))
}

func keepFacts(tx *percolator.Tx, p *page.Page, before, _ facts) {
	if before.is(answered) {
		record(tx, p.Node, laterFacts, wire.Marshal(&before))
	} else {
		record(tx, p.Node, firstFacts, nil)
	}
}

func keepReferences(tx *percolator.Tx, node string, before, after *page.Summary) {
	if before.References != 0 && (before.References != after.References || before.IDs != after.IDs) {
		old := references{storedEdges(tx.Snapshot, node), broken.Markups.Get(tx, node)}
		record(tx, node, laterReferences, page.Compress(wire.Marshal(&old)))
	}
}

func fileEvents(tx *percolator.Tx, messages [][]byte) {
	if len(messages) == 0 {
		return
	}
	newest := int64(0)
	for _, message := range messages {
		var e event
		tx.Fail(wire.Decode(message, &e))
		newest = max(newest, e.Nanos)
	}
	batch := wire.Marshal(&messages)
	tx.Set(percolator.Cell{Table: eventsTable, Row: timeRow(newest), Column: timeRow(int64(xxhash.Sum64(batch) >> 1))}, page.Compress(batch))
}

// unpack decodes a value that was stored compressed.
func unpack[T any](r percolator.Reader, packed []byte) (v T) {
	raw, err := page.Decompress(nil, packed)
	if err == nil {
		err = wire.Unmarshal(raw, &v)
	}
	r.Fail(err)
	return v
}

func decodeEvents(r percolator.Reader, messages iter.Seq[[]byte]) (events []event) {
	for message := range messages {
		var e event
		r.Fail(wire.Decode(message, &e))
		events = append(events, e)
	}
	return events
}

func batchEvents(r percolator.Reader, packed []byte) []event {
	return decodeEvents(r, slices.Values(unpack[[][]byte](r, packed)))
}

// firstEvents returns, for each node whose facts have changed since a time, the first event that says so, and the time of the newest.
func firstEvents(s *percolator.Snapshot, since int64) (first map[string]event, newest int64) {
	first = map[string]event{}
	take := func(events []event) {
		for _, e := range events {
			newest = max(newest, e.Nanos)
			if known, ok := first[e.Node]; e.Nanos > since && e.Part != laterReferences && (!ok || e.Nanos < known.Nanos) {
				first[e.Node] = e
			}
		}
	}
	for _, packed := range s.Scan(percolator.Table(eventsTable).After(timeRow(since))) {
		take(batchEvents(s, packed))
	}
	take(decodeEvents(s, s.Messages(journalName, "")))
	return first, newest
}

// replacedFacts returns the facts before an event.
func replacedFacts(r percolator.Reader, e event) (f facts) {
	if e.Part == laterFacts {
		if value := r.Get(e.cell()); value != nil {
			r.Fail(wire.Unmarshal(value, &f))
		}
	}
	return f
}

// referencesAt returns a node's references at a time, or nil if they have not changed since.
func referencesAt(r percolator.Reader, node string, nanos int64) *references {
	prefix := pastPrefix(node, laterReferences)
	for _, packed := range r.Scan(percolator.RowPrefix(pastTable, prefix).After(prefix + timeRow(nanos))) {
		return new(unpack[references](r, packed))
	}
	return nil
}

// prunedBatches is more than one, so that pruning gains on filing.
const prunedBatches = 2

// prune drops the oldest events, once no moment can be before them.
func prune(tx *percolator.Tx, ix page.Index) {
	oldest := history.KeptSince(tx, ix, time.Now())
	if oldest.IsZero() {
		return
	}
	oldest = slices.MinFunc(append(history.MarkTimes(tx), oldest), time.Time.Compare)
	pruned := 0
	for cell, packed := range tx.Scan(percolator.Table(eventsTable).Before(timeRow(oldest.UnixNano()))) {
		tx.Delete(cell)
		for _, e := range batchEvents(tx, packed) {
			if e.Part != firstFacts {
				tx.Delete(e.cell())
			}
		}
		pruned++
		if pruned == prunedBatches {
			return
		}
	}
}

// erase drops all that came from a page's bodies. That it was dead is kept, or mending the last link to it would not show as a fix.
func erase(tx *percolator.Tx, key string) {
	factsPrefix := pastPrefix(key, laterFacts)
	for cell, value := range tx.Scan(percolator.RowPrefix(pastTable, key+"\x00")) {
		var f facts
		if cell.Row[:len(factsPrefix)] != factsPrefix || wire.Unmarshal(value, &f) != nil || f.is(content) {
			tx.Delete(cell)
		}
	}
}
