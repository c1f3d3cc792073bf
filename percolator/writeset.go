package percolator

import (
	"slices"
	"strings"

	"example.com/percolator/store"
)

// mutation is one buffered write.
type mutation struct {
	key  string
	hash uint64
	// record is the plain record that a one-step commit stores, or nil for a read lock.
	record []byte
	// private marks a notification, which only one run at a time can be clearing.
	private bool
}

func (m *mutation) readOnly() bool { return m.record == nil }

func (m *mutation) value() []byte {
	v, _ := decodePlain(m.record)
	return v.value
}

func byKey(a, b mutation) int { return strings.Compare(a.key, b.key) }

// writeSet holds a transaction's writes until it commits.
type writeSet struct {
	list  []mutation
	bytes int
	// index is a hash table of places in the list, from 1. It is built once the list is too long to search.
	index []int32
	// byTable groups the first grouped mutations, so that a scan looks at its own table only.
	byTable map[string][]int
	grouped int
}

const searchable = 8

// withHash yields the writes whose keys have a hash.
func (w *writeSet) withHash(hash uint64, yield func(*mutation) bool) {
	if w.index == nil {
		// Any number of notes may follow, but nothing looks those up.
		for i := range min(len(w.list), searchable) {
			if w.list[i].hash == hash && !yield(&w.list[i]) {
				return
			}
		}
		return
	}
	for mask, slot := uint64(len(w.index)-1), hash; w.index[slot&mask] != 0; slot++ {
		if m := &w.list[w.index[slot&mask]-1]; m.hash == hash && !yield(m) {
			return
		}
	}
}

func (w *writeSet) find(key cellKey) (found *mutation) {
	if w == nil {
		return nil
	}
	w.withHash(key.hash, func(m *mutation) bool {
		if m.key == string(key.bytes) {
			found = m
		}
		return found == nil
	})
	return found
}

// findHash may err towards finding a write, once in 2^64 times.
func (w *writeSet) findHash(hash uint64) (found *mutation) {
	w.withHash(hash, func(m *mutation) bool { found = m; return false })
	return found
}

// put adds a write, or replaces an earlier one, and reports whether the cell is new to the set.
func (w *writeSet) put(a *arena, key cellKey, record []byte) bool {
	if earlier := w.find(key); earlier != nil {
		if record != nil {
			w.bytes += len(record) - len(earlier.record)
			earlier.record = record
		}
		return false
	}
	w.add(mutation{key: a.string(key.bytes), hash: key.hash, record: record})
	switch n := len(w.list); {
	case n <= searchable:
	case 2*n <= len(w.index):
		w.addToIndex(n - 1)
	default:
		w.index = make([]int32, max(4*len(w.index), 8*searchable))
		w.list = slices.Grow(w.list, len(w.index)/2-n)
		for i := range n {
			w.addToIndex(i)
		}
	}
	return true
}

func (w *writeSet) addToIndex(i int) {
	mask, slot := uint64(len(w.index)-1), w.list[i].hash
	for w.index[slot&mask] != 0 {
		slot++
	}
	w.index[slot&mask] = int32(i + 1)
}

// add appends a write that nothing will look up.
func (w *writeSet) add(m mutation) {
	w.list = append(w.list, m)
	w.bytes += len(m.key) + len(m.record)
}

// within returns the writes that fall in r, in order.
func (w *writeSet) within(r Range) (found []mutation) {
	if w == nil || len(w.list) == 0 {
		return nil
	}
	if w.byTable == nil {
		w.byTable = map[string][]int{}
	}
	for ; w.grouped < len(w.list); w.grouped++ {
		table, _, _ := strings.Cut(w.list[w.grouped].key[len(cellPrefix):], "\x00")
		w.byTable[table] = append(w.byTable[table], w.grouped)
	}
	for _, i := range w.byTable[r.table] {
		if m := w.list[i]; r.lo <= m.key && m.key < r.hi && !m.readOnly() {
			found = append(found, m)
		}
	}
	slices.SortFunc(found, byKey)
	return found
}

// sorted returns the writes in key order.
func (w *writeSet) sorted() []mutation {
	sorted := slices.Clone(w.list)
	slices.SortFunc(sorted, byKey)
	return sorted
}

// records returns what a one-step commit stores, in key order, which is how stores take it fastest.
func (w *writeSet) records() []store.Record {
	records := make([]store.Record, 0, len(w.list))
	for i := range w.list {
		switch m := &w.list[i]; {
		case m.readOnly():
		case m.record[0] == formValue:
			records = append(records, store.Record{Key: m.key, Value: m.record})
		default:
			records = append(records, store.Record{Key: m.key})
		}
	}
	slices.SortFunc(records, func(a, b store.Record) int { return strings.Compare(a.Key, b.Key) })
	return records
}
