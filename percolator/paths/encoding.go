package paths

import (
	"encoding/binary"

	"example.com/percolator/percolator/wire"
)

// change is what happened to one edge over some span of time.
type change struct {
	had, has   bool   // whether the edge was there before, and is there after
	old, label []byte // its labels then; runs do not keep the old one
}

// then returns the effect of c and a later change together.
func (c change) then(later change) change {
	c.has, c.label = later.has, later.label
	return c
}

const (
	hadFlag = 1 << iota
	hasFlag
)

type text interface{ string | []byte }

func appendText[T text](data []byte, s T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(s))), s...)
}

// encoder writes a list of changes or edges, each node as what it adds to the one before.
type encoder struct {
	data         []byte
	node, before []byte // the last two written
}

// reset begins a list whose first node follows base, which the reader must know.
func (e *encoder) reset(base string) { e.data, e.node = e.data[:0], append(e.node[:0], base...) }

func encodeNode[T text](e *encoder, node T) {
	e.before, e.node = e.node, append(e.before[:0], node...)
	shared := sharedPrefix(e.before, e.node)
	e.data = appendText(binary.AppendUvarint(e.data, uint64(shared)), node[shared:])
}

func encodeChange[T text](e *encoder, node T, c change) {
	encodeNode(e, node)
	flags := len(e.data)
	e.data = append(e.data, 0)
	if c.had {
		e.data[flags] |= hadFlag
		e.data = appendText(e.data, c.old)
	}
	if c.has {
		e.data[flags] |= hasFlag
		e.data = appendText(e.data, c.label)
	}
}

func sharedPrefix(a, b []byte) (n int) {
	limit := min(len(a), len(b))
	for n+8 <= limit && binary.LittleEndian.Uint64(a[n:]) == binary.LittleEndian.Uint64(b[n:]) {
		n += 8
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// decoder reads such lists in place. Most nodes
// are only compared or hashed, and [wire] would make a string of each.
type decoder struct {
	data []byte
	node []byte // the last one read; the next overwrites it
	err  error
}

func (d *decoder) reset(data []byte, base string) { d.data, d.node = data, append(d.node[:0], base...) }

// int reads a number that is at most limit.
func (d *decoder) int(limit int) int {
	value, n := binary.Uvarint(d.data)
	if n <= 0 || value > uint64(max(limit, 0)) {
		d.data, d.err = nil, wire.ErrMalformed
		return 0
	}
	d.data = d.data[n:]
	return int(value)
}

func (d *decoder) bytes() []byte {
	n := d.int(len(d.data))
	if n > len(d.data) {
		d.data, d.err = nil, wire.ErrMalformed
		return nil
	}
	taken := d.data[:n:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) nextNode() {
	shared := d.int(len(d.node))
	d.node = append(d.node[:shared], d.bytes()...)
}

// nextChange reads a node and its change, unless the list has ended or is malformed.
func (d *decoder) nextChange() (c change, ok bool) {
	if len(d.data) == 0 {
		return c, false
	}
	d.nextNode()
	flags := d.int(hadFlag | hasFlag)
	c.had, c.has = flags&hadFlag != 0, flags&hasFlag != 0
	if c.had {
		c.old = d.bytes()
	}
	if c.has {
		c.label = d.bytes()
	}
	return c, d.err == nil
}
