package wire

import (
	"fmt"
	"reflect"
	"sync"
	"time"
)

// Marshal returns the bytes of *v. T is a [Value], or a plain type: a string,
// integer, float, bool or time.Time, or an array, slice or struct of such types
// whose fields are all exported. Marshal panics on any other type; see [Check].
//
// A struct inside a struct or a list is a [Record]. A time comes back in UTC.
func Marshal[T any](v *T) []byte { return Append(make([]byte, 0, 64), v) }

// Append is like [Marshal], but appends to buf.
func Append[T any](buf []byte, v *T) []byte { return run(Codec{buf: buf}, valueOf(v)).buf }

// Unmarshal sets *v from what [Marshal] returned. Byte slices in v share data's memory.
func Unmarshal[T any](data []byte, v *T) error {
	var zero T
	*v = zero
	return Decode(data, valueOf(v))
}

// Check says why T cannot be marshalled, or returns nil.
func Check[T any]() error {
	_, err := cachedCoder(reflect.TypeFor[T]())
	return err
}

func valueOf[T any](v *T) Value {
	if value, ok := any(v).(Value); ok {
		return value
	}
	return plain[T]{v}
}

// plain codes a T by reflection.
type plain[T any] struct{ v *T }

func (p plain[T]) Wire(c *Codec) {
	code, err := cachedCoder(reflect.TypeFor[T]())
	if err != nil {
		panic(err)
	}
	code(c, reflect.ValueOf(p.v).Elem())
}

// coder codes an addressable value of one type.
type coder func(*Codec, reflect.Value)

var coders sync.Map // by reflect.Type, so bounded by the program's text

func cachedCoder(t reflect.Type) (coder, error) {
	if code, ok := coders.Load(t); ok {
		return code.(coder), nil
	}
	b := builder{inner: map[reflect.Type]*coder{}}
	code := b.coder(t)
	if b.err != nil {
		return nil, fmt.Errorf("wire: cannot store a %v: %w", t, b.err)
	}
	coders.Store(t, code)
	return code, nil
}

// builder makes the coders of a type and of all the types inside it.
type builder struct {
	inner map[reflect.Type]*coder // filled in late, since a type may contain itself
	err   error
}

var timeType = reflect.TypeFor[time.Time]()

func codesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Value]())
}

func (b *builder) coder(t reflect.Type) coder {
	if codesItself(t) {
		return func(c *Codec, v reflect.Value) { v.Addr().Interface().(Value).Wire(c) }
	}
	switch t.Kind() {
	case reflect.Bool:
		return scalar(reflect.Value.Bool, reflect.Value.SetBool, func(c *Codec, x bool) bool { Bool(c, &x); return x })
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return scalar(reflect.Value.Int, reflect.Value.SetInt, func(c *Codec, x int64) int64 { Int(c, &x); return x })
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return scalar(reflect.Value.Uint, reflect.Value.SetUint, func(c *Codec, x uint64) uint64 { Int(c, &x); return x })
	case reflect.Float32, reflect.Float64:
		return scalar(reflect.Value.Float, reflect.Value.SetFloat, func(c *Codec, x float64) float64 { Float(c, &x); return x })
	case reflect.String:
		return scalar(reflect.Value.String, reflect.Value.SetString, func(c *Codec, x string) string { String(c, &x); return x })
	case reflect.Array, reflect.Slice:
		return b.list(t)
	case reflect.Struct:
		return b.structure(t)
	default:
		b.err = fmt.Errorf("%v is not a plain type, and has no Wire method", t)
		return nil
	}
}

func scalar[T any](get func(reflect.Value) T, set func(reflect.Value, T), code func(*Codec, T) T) coder {
	return func(c *Codec, v reflect.Value) {
		x := code(c, get(v))
		if c.reading {
			set(v, x)
		}
	}
}

// part returns the coder of a field or an item.
func (b *builder) part(t reflect.Type) *coder {
	if code := b.inner[t]; code != nil {
		return code
	}
	code := new(coder)
	b.inner[t] = code
	bare := b.coder(t)
	*code = bare
	if codesItself(t) || t.Kind() == reflect.Struct && t != timeType {
		*code = func(c *Codec, v reflect.Value) { c.record(func() { bare(c, v) }) }
	}
	return code
}

func (b *builder) list(t reflect.Type) coder {
	ofBytes, array := t.Elem() == reflect.TypeFor[byte](), t.Kind() == reflect.Array
	switch {
	case ofBytes && array:
		return func(c *Codec, v reflect.Value) { Array(c, v.Bytes()) }
	case ofBytes:
		return scalar(reflect.Value.Bytes, reflect.Value.SetBytes, codeBytes)
	}
	item := b.part(t.Elem())
	if array {
		return func(c *Codec, v reflect.Value) {
			for i := range v.Len() {
				(*item)(c, v.Index(i))
			}
		}
	}
	return func(c *Codec, v reflect.Value) {
		n := c.count(v.Len())
		if c.reading {
			v.Grow(n)
			v.SetLen(n)
		}
		c.items(n, func(i int) { (*item)(c, v.Index(i)) })
	}
}

func codeBytes(c *Codec, x []byte) []byte {
	String(c, &x)
	if len(x) == 0 {
		return nil
	}
	return x
}

func (b *builder) structure(t reflect.Type) coder {
	if t == timeType {
		return codeAnyTime
	}
	var fields []*coder
	for field := range t.Fields() {
		if !field.IsExported() {
			b.err = fmt.Errorf("the field %s of %v is not exported", field.Name, t)
		}
		fields = append(fields, b.part(field.Type))
	}
	return func(c *Codec, v reflect.Value) {
		for i, field := range fields {
			(*field)(c, v.Field(i))
		}
	}
}

// codeAnyTime codes seconds since the zero time, and nanoseconds. Unlike [Time], it holds any year.
func codeAnyTime(c *Codec, v reflect.Value) {
	t, origin := v.Addr().Interface().(*time.Time), time.Time{}.Unix()
	seconds, nanos := t.Unix()-origin, int64(t.Nanosecond())
	Int(c, &seconds)
	Int(c, &nanos)
	if c.reading {
		*t = time.Unix(seconds+origin, nanos).UTC()
	}
}
