package percolator

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/google/uuid"

	"example.com/percolator/percolator/wire"
)

// Data is a cell's data column: a value, or where a large one is kept.
type Data struct {
	Present bool   // false for a deletion
	Inline  []byte // the value, unless it is in chunks
	Chunks  int    // how many records of its own the value takes
	first   int    // the number of its first chunk within its transaction
}

// Wire implements the stored encoding.
func (d *Data) Wire(c *wire.Codec) {
	wire.Bool(c, &d.Present)
	wire.String(c, &d.Inline)
	wire.Int(c, &d.Chunks)
	wire.Int(c, &d.first)
}

// Write is a cell's write column: the record of one committed version.
type Write struct {
	Commit Timestamp // 0 if the cell was never written
	Start  Timestamp // 0 after a one-step commit
	Data   Data
	// undo is the part of the writer's journal, from 1, that holds the version
	// which this one replaced, or 0 if there was none.
	undo int
}

// Wire implements the stored encoding.
func (w *Write) Wire(c *wire.Codec) {
	wire.Int(c, &w.Commit)
	wire.Int(c, &w.Start)
	w.Data.Wire(c)
	wire.Int(c, &w.undo)
}

// Lock is a cell's lock column: a write that waits on its transaction's primary.
type Lock struct {
	Primary  Timestamp // the transaction's start, which names its primary; 0 for no lock
	Owner    uuid.UUID
	ReadOnly bool // a read lock, which leaves the value as it is
	Data     Data
	undo     int
}

// Wire implements the stored encoding.
func (l *Lock) Wire(c *wire.Codec) {
	wire.Int(c, &l.Primary)
	if l.Primary == 0 {
		return
	}
	wire.Array(c, l.Owner[:])
	wire.Bool(c, &l.ReadOnly)
	l.Data.Wire(c)
	wire.Int(c, &l.undo)
}

// head is the one record that a usual read needs: a cell's lock, newest write
// and data. A primary is a head too.
type head struct {
	lock       Lock
	write      Write
	readLocked Timestamp // the commit of the newest read lock
	rolledBack bool      // the rollback mark, on a primary
}

// A record begins with its form. The two plain forms are what a one-step commit
// writes: the form, eight bytes of commit timestamp, and the value.
const (
	formDeleted = iota
	formValue
	formFull

	plainHeader = 9
)

func (h *head) Wire(c *wire.Codec) {
	form := uint8(formFull)
	wire.Int(c, &form)
	h.lock.Wire(c)
	h.write.Wire(c)
	wire.Int(c, &h.readLocked)
	wire.Bool(c, &h.rolledBack)
}

func (h head) locked() bool { return h.lock.Primary != 0 }

// encode returns nil for a head that says nothing, so that its record is deleted.
func (h head) encode() []byte {
	if !h.locked() && h.write.Commit == 0 && h.readLocked == 0 && !h.rolledBack {
		return nil
	}
	return wire.Encode(&h)
}

// unlock rolls the lock forward to commit, or back if commit is 0.
func (h head) unlock(commit Timestamp) head {
	switch {
	case commit == 0:
	case h.lock.ReadOnly:
		h.readLocked = commit
	default:
		h.write = Write{Commit: commit, Start: h.lock.Primary, Data: h.lock.Data, undo: h.lock.undo}
	}
	h.lock = Lock{}
	return h
}

func decodeHead(key string, record []byte) (head, error) {
	if v, ok := decodePlain(record); ok {
		return head{write: Write{Commit: v.commit, Data: Data{Present: v.value != nil, Inline: v.value}}}, nil
	}
	var h head
	if err := wire.DecodeExact(record, &h); err != nil {
		return h, fmt.Errorf("record %q: %w", key, err)
	}
	return h, nil
}

// cellVersion is what a snapshot sees of a cell. The value is nil if the cell is absent.
type cellVersion struct {
	commit Timestamp
	value  []byte
}

func decodePlain(record []byte) (v cellVersion, ok bool) {
	if len(record) < plainHeader || record[0] >= formFull {
		return v, record == nil
	}
	v.commit = stampOf(record)
	if record[0] == formValue {
		v.value = record[plainHeader:]
	}
	return v, true
}

// encodePlain copies value, nil for a deletion, into a record that [stamp] completes.
func encodePlain(a *arena, value []byte) []byte {
	var header [plainHeader]byte
	if value != nil {
		header[0] = formValue
	}
	if len(value) > arenaChunk {
		return bytes.Join([][]byte{header[:], value}, nil) // which does not clear the memory first
	}
	return append(append(a.alloc(plainHeader+len(value)), header[:]...), value...)
}

func stampOf(record []byte) Timestamp { return Timestamp(binary.BigEndian.Uint64(record[1:])) }

func stamp(record []byte, commit Timestamp) []byte {
	binary.BigEndian.PutUint64(record[1:], uint64(commit))
	return record
}
