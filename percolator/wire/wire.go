// Package wire is the binary encoding of stored values. [Marshal] takes any
// plain Go value. A type that wants speed, or a layout of its own, lists its
// fields once in a Wire method, and that one list both writes and reads it.
//
// Integers are unsigned varints; strings and slices follow their length. Fields
// have no names, so keep their order. A field may be added at the end of a
// value, or of a [Record] inside it: older data reads it as zero.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"
)

// ErrMalformed means that bytes are not an encoding of the type asked for.
var ErrMalformed = errors.New("malformed record")

// Value is a type that codes itself.
type Value interface{ Wire(*Codec) }

// Codec is an encoding or a decoding in progress.
type Codec struct {
	buf       []byte
	reading   bool
	exact     bool // fields may not be absent
	malformed bool
}

var codecs = sync.Pool{New: func() any { return new(Codec) }}

// run codes v, starting from state, and returns the state at the end.
func run(state Codec, v Value) Codec {
	c := codecs.Get().(*Codec)
	*c = state
	v.Wire(c)
	state, *c = *c, Codec{}
	codecs.Put(c)
	return state
}

// Encode returns the bytes of v.
func Encode(v Value) []byte { return run(Codec{buf: make([]byte, 0, 64)}, v).buf }

// Decode fills v from data. Fields past the end of data read as zero.
// Byte slices in v share data's memory.
func Decode(data []byte, v Value) error { return run(Codec{buf: data, reading: true}, v).verdict() }

// DecodeExact is [Decode] for a type that never grows: an absent field is an error.
func DecodeExact(data []byte, v Value) error {
	return run(Codec{buf: data, reading: true, exact: true}, v).verdict()
}

func (c Codec) verdict() error {
	if c.malformed || len(c.buf) > 0 {
		return ErrMalformed
	}
	return nil
}

// IsZero reports whether data encodes a zero value. Every field's zero value is
// written as zero bytes, and nothing else is.
func IsZero(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }

// Reading reports whether c decodes.
func (c *Codec) Reading() bool { return c.reading }

// absent reports whether the next field was added after the data was written.
func (c *Codec) absent() bool { return len(c.buf) == 0 && !c.exact }

func (c *Codec) take(n int) []byte {
	if n < 0 || n > len(c.buf) {
		c.buf, c.malformed = nil, true
		return nil
	}
	taken := c.buf[:n:n]
	c.buf = c.buf[n:]
	return taken
}

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Int codes an integer. Negative ones take ten bytes.
func Int[T integer](c *Codec, v *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*v))
		return
	}
	value, n := binary.Uvarint(c.buf)
	if n == 0 && !c.absent() {
		n = -1
	}
	c.take(n)
	*v = T(value)
}

// Float codes a floating-point number. Round ones take few bytes.
func Float[T ~float32 | ~float64](c *Codec, v *T) {
	reversed := bits.ReverseBytes64(math.Float64bits(float64(*v)))
	Int(c, &reversed)
	if c.reading {
		*v = T(math.Float64frombits(bits.ReverseBytes64(reversed)))
	}
}

// Bool codes a flag.
func Bool(c *Codec, v *bool) {
	var bit uint8
	if *v {
		bit = 1
	}
	Int(c, &bit)
	if c.reading {
		*v = bit != 0
	}
}

// String codes a string or a byte slice.
func String[T ~string | ~[]byte](c *Codec, v *T) {
	n := len(*v)
	Int(c, &n)
	if c.reading {
		*v = T(c.take(n))
	} else {
		c.buf = append(c.buf, *v...)
	}
}

// Array codes bytes whose number both sides know.
func Array(c *Codec, v []byte) {
	switch {
	case !c.reading:
		c.buf = append(c.buf, v...)
	case c.absent():
		clear(v)
	default:
		copy(v, c.take(len(v)))
	}
}

// Time codes an instant between the years 1678 and 2262 as Unix nanoseconds, and the zero time as 0.
func Time(c *Codec, v *time.Time) {
	var nanos int64
	if !v.IsZero() {
		nanos = v.UnixNano()
	}
	Int(c, &nanos)
	if c.reading && nanos != 0 {
		*v = time.Unix(0, nanos).UTC()
	}
}

// Slice codes a list whose items each take at least a byte.
func Slice[T any](c *Codec, v *[]T, item func(*Codec, *T)) {
	n := c.count(len(*v))
	if c.reading && n != 0 {
		*v = make([]T, n)
	}
	c.items(n, func(i int) { item(c, &(*v)[i]) })
}

// count codes the length of a list.
func (c *Codec) count(n int) int {
	Int(c, &n)
	if c.reading && (n < 0 || n > len(c.buf)) {
		c.take(-1)
		return 0
	}
	return n
}

// items codes the items of a list. One that is cut short is damage, not an older layout.
func (c *Codec) items(n int, item func(i int)) {
	exact := c.exact
	c.exact = true
	for i := range n {
		item(i)
	}
	c.exact = exact
}

// Nested codes a field that is itself a [Value], and will never gain a field. It suits [Slice].
func Nested[T any, P interface {
	*T
	Value
}](c *Codec, v *T) {
	P(v).Wire(c)
}

// Record is like [Nested], but the value follows its length, so it can gain fields.
func Record[T any, P interface {
	*T
	Value
}](c *Codec, v *T) {
	c.record(func() { P(v).Wire(c) })
}

func (c *Codec) record(fields func()) {
	if c.reading {
		var body []byte
		String(c, &body)
		rest, exact := c.buf, c.exact
		c.buf, c.exact = body, false
		fields()
		c.malformed = c.verdict() != nil
		c.buf, c.exact = rest, exact
		return
	}
	start := len(c.buf)
	fields()
	if IsZero(c.buf[start:]) {
		c.buf = c.buf[:start]
	}
	var length [binary.MaxVarintLen64]byte
	c.buf = slices.Insert(c.buf, start, binary.AppendUvarint(length[:0], uint64(len(c.buf)-start))...)
}

// After codes a string as the length of the prefix that it shares with
// previous, and the rest. It shrinks sorted lists.
func After(c *Codec, v *string, previous string) {
	shared := 0
	for shared < min(len(*v), len(previous)) && (*v)[shared] == previous[shared] {
		shared++
	}
	Int(c, &shared)
	if !c.reading {
		rest := (*v)[shared:]
		String(c, &rest)
		return
	}
	var rest []byte
	String(c, &rest)
	if shared < 0 || shared > len(previous) {
		c.take(-1)
		return
	}
	*v = previous[:shared] + string(rest)
}
