package storetest

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"

	"example.com/percolator/store"
)

// contents is what a store should hold.
type contents map[string][]byte

func (c contents) set(key string, value []byte) {
	if value == nil {
		delete(c, key)
	} else {
		c[key] = value
	}
}

func (c contents) apply(writes []store.Write) []store.Outcome {
	outcomes := make([]store.Outcome, len(writes))
	for i, w := range writes {
		outcomes[i] = store.Conflict
		if w.Blind || bytes.Equal(c[w.Key], w.Expect) {
			outcomes[i] = store.Applied
			c.set(w.Key, w.Value)
		}
	}
	return outcomes
}

func (c contents) between(lo, hi string) (records []store.Record) {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if lo <= key && key < hi {
			records = append(records, store.Record{Key: key, Value: c[key]})
		}
	}
	return records
}

// model makes seeded random calls on the store and on a map, and compares them.
func model(s *subject) {
	random := rand.New(rand.NewPCG(1, 2))
	var keys []string
	for _, head := range []string{"\x01", "a", "\x7f", "\x80", "\xff"} {
		for _, tail := range []string{"", "\x00", "\x00\x00", "a", "\xc3\xa9", "\xff"} {
			keys = append(keys, head+tail)
		}
	}
	anyKey := func() string { return keys[random.IntN(len(keys))] }
	anyValue := func() []byte { return [][]byte{nil, {0}, {0, 0}, {0xff}}[random.IntN(4)] }

	state := contents{}
	for range 80 {
		var writes []store.Write
		for _, i := range random.Perm(len(keys))[:1+random.IntN(8)] {
			w := store.Write{Key: keys[i], Value: anyValue(), Expect: state[keys[i]], Blind: random.IntN(4) == 0}
			if random.IntN(2) == 0 {
				w.Expect = anyValue()
			}
			writes = append(writes, w)
		}
		s.applyEach(state.apply(writes), writes)

		lo, hi := anyKey(), anyKey()
		s.wantValues(s.store, store.Record{Key: lo, Value: state[lo]}, store.Record{Key: hi, Value: state[hi]})
		s.same(s.scan(s.store, lo, hi, 1+random.IntN(10)), state.between(lo, hi))
	}
	s.must(s.reopen())
	s.wantOnly(s.store, state.between(first, last)...)
}
