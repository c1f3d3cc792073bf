package percolator

import (
	"slices"
	"strings"
)

// mutation is one buffered write.
type mutation struct {
	key string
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
	index map[string]int // built once the list is too long to search
	// byTable groups the first grouped mutations, so that a scan looks at its own table only.
	byTable map[string][]int
	grouped int
}

const searchable = 8

func (w *writeSet) find(key string) *mutation {
	if w == nil {
		return nil
	}
	if w.index != nil {
		if i, ok := w.index[key]; ok {
			return &w.list[i]
		}
		return nil
	}
	// Any number of notes may follow, but nothing looks those up.
	for i := range min(len(w.list), searchable) {
		if w.list[i].key == key {
			return &w.list[i]
		}
	}
	return nil
}

// put adds a write, or replaces an earlier one, and reports whether the cell is new to the set.
func (w *writeSet) put(m mutation) bool {
	if earlier := w.find(m.key); earlier != nil {
		if !m.readOnly() {
			w.bytes += len(m.record) - len(earlier.record)
			earlier.record = m.record
		}
		return false
	}
	w.add(m)
	if w.index != nil {
		w.index[m.key] = len(w.list) - 1
	} else if len(w.list) > searchable {
		w.index = make(map[string]int, 8*searchable)
		for i := range w.list {
			w.index[w.list[i].key] = i
		}
	}
	return true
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

// sorted returns the writes in key order, which is how stores take them fastest.
func (w *writeSet) sorted() []mutation {
	if len(w.list) == 1 {
		return w.list
	}
	sorted := slices.Clone(w.list)
	slices.SortFunc(sorted, byKey)
	return sorted
}
