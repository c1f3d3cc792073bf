package documents

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"time"

	"example.com/percolator/observers/api"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Cursor names one state of all the documents. Zero is the state with none.
//
// Cursors rise, and are times in milliseconds and not counts, so that one from
// another store, or from after a backup that has been restored, is not in the log.
type Cursor uint64

func (c Cursor) row() string { return string(binary.BigEndian.AppendUint64(nil, uint64(c))) }

// logTable has a row for each cursor, with a [change] under each key that changed. It holds no text of a page.
const logTable = "documents log"

// head has the newest cursor. Every writer changes it, so they commit in the order of their cursors.
var head = percolator.ColumnOf[Cursor]("documents head", "")

// End returns the cursor of what a snapshot has.
func End(r percolator.Reader) Cursor { return head.Get(r, "") }

// Knows reports whether a cursor is from this store.
func Knows(r percolator.Reader, c Cursor) bool {
	for range r.Scan(percolator.Row(logTable, c.row())) {
		return true
	}
	return c == 0
}

func checkCursor(r percolator.Reader, c Cursor) error {
	if Knows(r, c) {
		return nil
	}
	return api.Errorf(api.CodeInvalid, "export without --since, and keep the cursor on the last line", "no export of this store gave the cursor %d", c)
}

// hash is 128 bits of a SHA-256. Zero stands for nothing.
type hash [16]byte

func hashOf[T any](v T) hash {
	sum := sha256.Sum256(wire.Marshal(&v))
	return hash(sum[:len(hash{})])
}

func digestOf(value []byte) []byte {
	if value == nil {
		return nil
	}
	h := hashOf(value)
	return h[:]
}

// change is enough to work out, from a page's document, what its exports were before.
type change struct {
	Before         hash
	Added, Removed []hash
	Touched        bool // the document itself is the same
}

func changeBetween(before, after Content) change {
	return change{Before: before.hash(), Added: without(after.Chunks, before.Chunks), Removed: without(before.Chunks, after.Chunks)}
}

func without(these, those []hash) (rest []hash) {
	drop := make(map[hash]bool, len(those))
	for _, id := range those {
		drop[id] = true
	}
	for _, id := range these {
		if !drop[id] {
			rest = append(rest, id)
		}
	}
	return rest
}

// logWriter takes a new cursor for its first entry.
type logWriter struct {
	tx     *percolator.Tx
	cursor Cursor
}

func (w *logWriter) write(key string, c change) {
	if w.cursor == 0 {
		w.cursor = max(End(w.tx)+1, Cursor(time.Now().UnixMilli()))
		head.Set(w.tx, "", w.cursor)
	}
	w.tx.Set(percolator.Cell{Table: logTable, Row: w.cursor.row(), Column: key}, wire.Marshal(&c))
}

// Touch logs the pages among keys that have a document, for a follower of [Changed] that also depends on something else.
func Touch(tx *percolator.Tx, keys []string) {
	tx.PrefetchRows(keys, Stored.Column)
	log := logWriter{tx: tx}
	for _, key := range keys {
		if tx.Get(Stored.At(key)) != nil {
			log.write(key, change{Touched: true})
		}
	}
}

// Changed yields the key of each change since a cursor.
func Changed(r percolator.Reader, since Cursor) iter.Seq[string] {
	return func(yield func(string) bool) {
		for cell := range r.Scan(percolator.Table(logTable).After(since.row())) {
			if !yield(cell.Column) {
				return
			}
		}
	}
}

// netChange is all the changes of one page since a cursor. What has changed back is left out.
type netChange struct {
	before hash
	chunks map[hash]bool // true if added, false if removed
}

func changesSince(r percolator.Reader, since Cursor) map[string]netChange {
	changes := map[string]netChange{}
	for cell, value := range r.Scan(percolator.Table(logTable).After(since.row())) {
		var c change
		r.Fail(wire.Unmarshal(value, &c))
		if c.Touched {
			continue
		}
		net, seen := changes[cell.Column]
		if !seen {
			net = netChange{c.Before, map[hash]bool{}}
			changes[cell.Column] = net
		}
		net.flip(c.Added, true)
		net.flip(c.Removed, false)
	}
	return changes
}

func (n netChange) flip(ids []hash, added bool) {
	for _, id := range ids {
		if _, undone := n.chunks[id]; undone {
			delete(n.chunks, id)
		} else {
			n.chunks[id] = added
		}
	}
}
