package history

import (
	"encoding/binary"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// logs lists the start of every version that is kept. A row is a slot of time and
// a transaction, so that a batch of pages shares one record and no two batches conflict.
var logs = percolator.ColumnOf[logEntries]("history log", "")

const logSlot = time.Second / 4

type logEntry struct {
	key      string
	offset   time.Duration // from the start of the slot
	replaces bool          // it ended another version
}

func (e *logEntry) Wire(c *wire.Codec) {
	wire.String(c, &e.key)
	wire.Int(c, &e.offset)
	wire.Bool(c, &e.replaces)
}

// logEntries is each entry's bytes, one after the other, so that adding one decodes nothing.
type logEntries []byte

func (l *logEntries) Wire(c *wire.Codec) { wire.String(c, (*[]byte)(l)) }

func (l logEntries) with(e logEntry) logEntries {
	encoded := wire.Encode(&e)
	return append(binary.AppendUvarint(l, uint64(len(encoded))), encoded...)
}

func (l logEntries) decode(r percolator.Reader) (entries []logEntry) {
	for len(l) > 0 {
		size, n := binary.Uvarint(l)
		if n <= 0 || size > uint64(len(l)-n) {
			r.Fail(wire.ErrMalformed)
			return nil
		}
		var e logEntry
		r.Fail(wire.Decode(l[n:n+int(size)], &e))
		entries, l = append(entries, e), l[n+int(size):]
	}
	return entries
}

var writerSeed = maphash.MakeSeed()

// writerOf tells apart the transactions that run at one time. A collision costs only a conflict.
// Each entry copies its row, so where a row is cheap a long transaction begins one every millisecond.
func writerOf(tx *percolator.Tx) uint32 {
	writer := uint32(maphash.Comparable(writerSeed, tx.Snapshot))
	if tx.Remote() {
		return writer
	}
	return writer + uint32(time.Now().UnixMilli())
}

// slotRow returns the row before all those of a time's slot.
func slotRow(t time.Time) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(max(t.Truncate(logSlot).UnixNano(), 0))))
}

func (s stamp) logRow() string {
	return string(binary.BigEndian.AppendUint32([]byte(slotRow(s.start)), s.writer))
}

func (s stamp) offset() time.Duration { return s.start.Sub(s.start.Truncate(logSlot)) }

func log(tx *percolator.Tx, key string, s stamp, replaces bool) {
	row := s.logRow()
	logs.Set(tx, row, logs.Get(tx, row).with(logEntry{key, s.offset(), replaces}))
}

func unlog(tx *percolator.Tx, key string, s stamp) {
	var rest logEntries
	for _, e := range logs.Get(tx, s.logRow()).decode(tx) {
		if e.key != key || e.offset != s.offset() {
			rest = rest.with(e)
		}
	}
	logs.Put(tx, s.logRow(), rest)
}

// changedSince returns, in order, the selected pages whose present version began after a time.
func changedSince(r percolator.Reader, in page.Selection, t time.Time) []string {
	keys, first := map[string]bool{}, slotRow(t)
	for row, entries := range logs.Scan(r, percolator.Table(logs.Table).From(first)) {
		for _, e := range entries.decode(r) {
			if (row[:len(first)] != first || e.offset > (stamp{start: t}).offset()) && in.Contains(e.key) {
				keys[e.key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}
