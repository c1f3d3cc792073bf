// Package wire is the binary encoding of stored records. A type lists its
// fields once, in a Wire method, and that one list both writes and reads it.
// Integers are unsigned varints; strings and slices follow their length.
package wire

import (
	"encoding/binary"
	"errors"
	"time"
)

// ErrMalformed means that bytes are not an encoding of the type asked for.
var ErrMalformed = errors.New("malformed record")

// Value is a type that can be stored.
type Value interface{ Wire(*Codec) }

// Codec is an encoding or a decoding in progress.
type Codec struct {
	buf       []byte
	reading   bool
	malformed bool
}

// Encode returns the bytes of v.
func Encode(v Value) []byte {
	c := Codec{buf: make([]byte, 0, 64)}
	v.Wire(&c)
	return c.buf
}

// Decode fills v from data. Byte slices in v share data's memory.
func Decode(data []byte, v Value) error {
	c := Codec{buf: data, reading: true}
	v.Wire(&c)
	if c.malformed || len(c.buf) > 0 {
		return ErrMalformed
	}
	return nil
}

// Reading reports whether c decodes.
func (c *Codec) Reading() bool { return c.reading }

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
	~int | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Int codes an integer. Negative ones take ten bytes.
func Int[T integer](c *Codec, v *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*v))
		return
	}
	value, n := binary.Uvarint(c.buf)
	if n == 0 {
		n = -1
	}
	c.take(n)
	*v = T(value)
}

// Bool codes a flag.
func Bool(c *Codec, v *bool) {
	var bit uint8
	if *v {
		bit = 1
	}
	if Int(c, &bit); c.reading {
		*v = bit != 0
	}
}

// String codes a string or a byte slice.
func String[T ~string | ~[]byte](c *Codec, v *T) {
	n := len(*v)
	if Int(c, &n); c.reading {
		*v = T(c.take(n))
	} else {
		c.buf = append(c.buf, *v...)
	}
}

// Array codes bytes whose number both sides know.
func Array(c *Codec, v []byte) {
	if c.reading {
		copy(v, c.take(len(v)))
	} else {
		c.buf = append(c.buf, v...)
	}
}

// Time codes an instant as Unix nanoseconds, and the zero time as 0.
func Time(c *Codec, v *time.Time) {
	var nanos int64
	if !v.IsZero() {
		nanos = v.UnixNano()
	}
	if Int(c, &nanos); c.reading && nanos != 0 {
		*v = time.Unix(0, nanos).UTC()
	}
}

// Slice codes a list whose items each take at least a byte.
func Slice[T any](c *Codec, v *[]T, item func(*Codec, *T)) {
	n := len(*v)
	if Int(c, &n); c.reading && n != 0 {
		if n < 0 || n > len(c.buf) {
			c.take(-1)
			return
		}
		*v = make([]T, n)
	}
	for i := range *v {
		item(c, &(*v)[i])
	}
}

// Nested codes a field that is itself a [Value]; it suits [Slice].
func Nested[T any, P interface {
	*T
	Value
}](c *Codec, v *T) {
	P(v).Wire(c)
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
	if String(c, &rest); shared < 0 || shared > len(previous) {
		c.take(-1)
		return
	}
	*v = previous[:shared] + string(rest)
}
