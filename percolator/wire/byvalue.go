package wire

import (
	"reflect"
	"sync"
)

// A variable that is coded through a pointer moves to the heap. These two work
// on a borrowed copy, so a large record costs no allocation.

// AppendValue is like [Append].
func AppendValue[T any](buf []byte, v T) []byte {
	pool, borrowed := borrow[T]()
	defer giveBack(pool, borrowed)
	*borrowed = v
	return Append(buf, borrowed)
}

// UnmarshalValue is like [Unmarshal].
func UnmarshalValue[T any](data []byte) (T, error) {
	pool, borrowed := borrow[T]()
	defer giveBack(pool, borrowed)
	err := Decode(data, valueOf(borrowed))
	return *borrowed, err
}

var pools sync.Map // by reflect.Type, so bounded by the program's text

// borrow returns a zero T.
func borrow[T any]() (*sync.Pool, *T) {
	found, ok := pools.Load(reflect.TypeFor[T]())
	if !ok {
		found, _ = pools.LoadOrStore(reflect.TypeFor[T](), &sync.Pool{New: func() any { return new(T) }})
	}
	pool := found.(*sync.Pool)
	return pool, pool.Get().(*T)
}

func giveBack[T any](pool *sync.Pool, borrowed *T) {
	var zero T
	*borrowed = zero
	pool.Put(borrowed)
}
