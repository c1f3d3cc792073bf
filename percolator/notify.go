package percolator

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/percolator/wire"
)

const (
	notifyPrefix = "_notify."
	placeBytes   = 3

	// A notification holds this much before its writer starts another.
	noteMessages = 1024
	noteBytes    = 256 << 10
)

// note is a notification: one writer's mark on one row for one observer.
//
// It is a cell that its writer's transaction sets, so no crash can part it from
// the change. Each writer has a cell of its own, so writers never conflict over
// a hot row. A run deletes, in its own transaction, exactly the notes that its
// snapshot saw; one shared mark for each row would let it erase a newer change,
// or one that is still locked.
type note struct {
	tags     tagSet
	weak     bool // run whatever the ack says
	depth    int  // see [Tx.Depth]
	messages int
	packed   []byte // the messages, each after its length

	observer *observer
	row      string
	key      string
	asOf     Timestamp // when it was the newest of its row's notes, or read with them
	// scanned notes came from an earlier snapshot, and may have been cleared since.
	scanned bool
	served  bool // by a run in its writer's own transaction
}

func (n *note) Wire(c *wire.Codec) {
	wire.String(c, &n.tags)
	flags := n.depth << 1
	if n.weak {
		flags++
	}
	wire.Int(c, &flags)
	if !c.Reading() {
		wire.Int(c, &n.messages)
		wire.Array(c, n.packed)
		return
	}
	n.depth, n.weak = flags>>1, flags&1 != 0
	var messages [][]byte
	wire.Slice(c, &messages, wire.String)
	size := 0
	for _, message := range messages {
		size += binary.MaxVarintLen32 + len(message)
	}
	n.packed = make([]byte, 0, size)
	for _, message := range messages {
		n.add(message)
	}
}

func (n *note) add(message []byte) {
	n.packed = slices.Grow(n.packed, binary.MaxVarintLen32+len(message))
	n.packed = append(binary.AppendUvarint(n.packed, uint64(len(message))), message...)
	n.messages++
}

// all yields the note's messages.
func (n *note) all(yield func([]byte) bool) {
	for rest := n.packed; len(rest) > 0; {
		length, start := binary.Uvarint(rest)
		end := start + int(length)
		if !yield(rest[start:end:end]) {
			return
		}
		rest = rest[end:]
	}
}

// weight estimates the note's memory.
func (n *note) weight() int { return 200 + 2*len(n.key) + len(n.packed) }

// notifyRange covers the notes of all observers.
var notifyRange = Range{lo: cellPrefix + notifyPrefix, hi: successor(cellPrefix + notifyPrefix)}

func (db *DB) observerOf(noteCell Cell) *observer {
	return db.named[noteCell.Table[len(notifyPrefix):]]
}

// notes yields the stored notes in r. Those of an observer that the DB lacks stay for its return.
func (s *Snapshot) notes(r Range) iter.Seq[*note] {
	return func(yield func(*note) bool) {
		for key, v := range s.scanStored(r) {
			cell := cellOf(key)
			n := &note{observer: s.db.observerOf(cell), key: key, row: cell.Row[placeBytes:], asOf: s.ts}
			if err := wire.DecodeExact(v.value, n); err != nil {
				s.Fail(fmt.Errorf("%v: %w", cell, err))
				return
			}
			if n.observer != nil && !yield(n) {
				return
			}
		}
	}
}

// notesOf is notes for a range of one observer's. It spares the scan of an empty
// queue, which would cross all the notes that were cleared lately.
func (s *Snapshot) notesOf(o *observer, r Range) iter.Seq[*note] {
	if s.db.path.surelyIdle(s, o) {
		r.hi = r.lo
	}
	return s.notes(r)
}

// anyNote reports whether the snapshot has a note that f selects.
func (s *Snapshot) anyNote(f workFilter) bool {
	// Ranges of neighbouring observers are joined, since each costs a round trip.
	rest := notifyRange
	for _, o := range s.db.byTable {
		if !f.observer(o) {
			skipped := Table(o.notifyTable)
			if s.anyNoteIn(Range{lo: rest.lo, hi: skipped.lo}, f) {
				return true
			}
			rest.lo = skipped.hi
		}
	}
	return s.anyNoteIn(rest, f)
}

func (s *Snapshot) anyNoteIn(r Range, f workFilter) bool {
	for n := range s.notes(r) {
		if f.tags(n.tags) {
			return true
		}
	}
	return false
}

// Messages yields the messages that wait for one row of an observer, parked ones
// included, in the order that it will receive them. A transaction sees its own
// last. The caller must not change them.
func (s *Snapshot) Messages(observer, row string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		o := s.observerNamed(observer)
		if o == nil {
			return
		}
		all := func(n *note) bool {
			for message := range n.all {
				if !yield(message) {
					return false
				}
			}
			return true
		}
		for _, p := range s.parkedNotes(Row(parkedTable, o.parkedRow(row))) {
			if !all(p.note) {
				return
			}
		}
		for n := range s.notesOf(o, Row(o.notifyTable, o.notifyRow(row))) {
			if !all(n) {
				return
			}
		}
		for _, n := range s.outbox.to(o, row) {
			if !all(n) {
				return
			}
		}
	}
}

func (s *Snapshot) observerNamed(name string) *observer {
	o := s.db.named[name]
	if o == nil {
		s.Fail(fmt.Errorf("no observer named %q was given to Open", name))
	}
	return o
}

// place spreads rows over the notify range, so that scanners can start anywhere.
func (o *observer) place(row string) int {
	if o.Serial {
		row = o.Name
	} else if o.Perform != nil {
		row, _, _ = strings.Cut(row, "\x00")
	}
	return int(xxhash.Sum64String(row) % places)
}

func placeName(place int) string {
	return string([]byte{byte(place >> 16), byte(place >> 8), byte(place)})
}

func (o *observer) notifyRow(row string) string { return placeName(o.place(row)) + row }

// Notify wakes a row for the named observer once the transaction commits.
// Any number of transactions can notify one row without a conflict.
func (tx *Tx) Notify(observer, row string) {
	if o := tx.addressee(observer, row, 0); o != nil {
		tx.outbox.open(o, row, tx.depth).weak = true
	}
}

// Send is like [Tx.Notify], with a copy of message for the observer's Receive or Perform.
func (tx *Tx) Send(observer, row string, message []byte) {
	o := tx.addressee(observer, row, len(message))
	if o == nil {
		return
	}
	if o.Run != nil {
		tx.Fail(fmt.Errorf("observer %q takes no messages", observer))
		return
	}
	tx.outbox.open(o, row, tx.depth).add(message)
	tx.outbox.bytes += len(message)
}

func (tx *Tx) addressee(name, row string, size int) *observer {
	o := tx.observerNamed(name)
	if !tx.fits(len(name)+len(row), size) {
		return nil
	}
	return o
}

// outbox gathers a transaction's notifications, one for each row unless it fills.
type outbox struct {
	notes  []*note
	latest map[address]*note
	bytes  int
}

type address struct {
	observer *observer
	row      string
}

// to returns the notes for one row.
func (b *outbox) to(o *observer, row string) []*note {
	if b == nil || b.latest[address{o, row}] == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(b.notes), func(n *note) bool { return n.observer != o || n.row != row })
}

func (b *outbox) open(o *observer, row string, depth int) *note {
	n := b.latest[address{o, row}]
	if n != nil && n.messages < noteMessages && len(n.packed) < noteBytes {
		n.depth = min(n.depth, depth)
		return n
	}
	if b.latest == nil {
		b.latest = map[address]*note{}
	}
	n = &note{observer: o, row: row, depth: depth}
	b.notes, b.latest[address{o, row}] = append(b.notes, n), n
	b.bytes += len(row)
	return n
}

// sealNotes turns the notes sent and cleared into writes. The id is above that
// of every transaction that tx saw, so a row's notes sort in causal order.
func (tx *Tx) sealNotes(id Timestamp) {
	tx.writes.list = slices.Grow(tx.writes.list, len(tx.outbox.notes)+len(tx.cleared))
	for i, n := range tx.outbox.notes {
		key := tx.keyOf(Cell{Table: n.observer.notifyTable, Row: n.observer.notifyRow(n.row)}).bytes
		tx.key = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(key, uint64(id)), uint32(i))
		n.tags, n.key = tx.tags, string(tx.key)
		tx.encoded = wire.Append(tx.encoded[:0], n)
		tx.writes.add(mutation{key: n.key, record: encodePlain(&tx.arena, tx.encoded), private: true})
	}
	deletion := encodePlain(&tx.arena, nil)
	for _, n := range tx.cleared {
		tx.writes.add(mutation{key: n.key, record: deletion, private: true})
	}
}
