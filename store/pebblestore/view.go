package pebblestore

import (
	"bytes"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// plainLookups is how many look-ups a view makes before it keeps iterators for them.
const plainLookups = 16

// view is a snapshot. Pebble's Get opens a file in every level on each call, so
// a view that is much read seeks with iterators that keep theirs open.
type view struct {
	reader
	lookups atomic.Int64

	mu   sync.Mutex
	idle []*pebble.Iterator
}

func (v *view) Lookup(key string) (value []byte, err error) {
	if v.lookups.Add(1) <= plainLookups {
		return v.reader.Lookup(key)
	}
	defer v.halt.afterRead(&err)
	it, err := v.iterator()
	if err != nil {
		return nil, err
	}
	if it.SeekPrefixGE([]byte(key)) {
		value, err = it.ValueAndErr()
		value = bytes.Clone(value)
	}
	if err != nil || it.Error() != nil {
		return nil, errors.Join(err, it.Close())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.idle = append(v.idle, it)
	return value, nil
}

func (v *view) iterator() (*pebble.Iterator, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if last := len(v.idle) - 1; last >= 0 {
		it := v.idle[last]
		v.idle = v.idle[:last]
		return it, nil
	}
	return v.source.NewIter(&pebble.IterOptions{UseL6Filters: true})
}

func (v *view) Close() (err error) {
	for _, it := range v.idle {
		err = errors.Join(err, it.Close())
	}
	return errors.Join(err, v.source.Close())
}
