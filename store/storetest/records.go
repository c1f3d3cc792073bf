package storetest

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"example.com/percolator/store"
)

func byteOrder(s *subject) {
	keys := []string{"$key", "a.b", "a\x00\x00", "a\x00b", "ab\x00", "e\u0301", "é", "\xff\xff\xff"}
	for b := range 256 {
		keys = append(keys, string([]byte{'a', byte(b)}), string([]byte{max(byte(b), 1)}))
	}
	slices.Sort(keys)
	var records []store.Record
	for _, key := range slices.Compact(keys) {
		records = append(records, record(key, "\x00"+key))
	}
	writes := inserts(records...)
	slices.Reverse(writes)
	s.apply(store.Applied, writes...)
	s.wantOnly(s.store, records...)
	s.same(s.scan(s.store, first, last, 37), records)
}

func paging(s *subject) {
	records := numbered("k", 12)
	s.apply(store.Applied, inserts(records...)...)
	for _, limit := range []int{1, 2, 7, 8, 9, math.MaxInt} {
		s.same(s.scan(s.store, records[2].Key, records[10].Key, limit), records[2:10])
	}
	page, more, err := s.store.Scan(s.Context(), first, last, 5)
	s.must(err)
	s.same(page, records[:5])
	if !more {
		s.Error("more is not set with records left")
	}
	for _, empty := range [][2]string{{"a", "b"}, {records[3].Key, records[3].Key}, {"z", "a"}, {"", ""}} {
		s.same(s.scan(s.store, empty[0], empty[1], 5), nil)
	}
}

// conditions tries every kind of write on every kind of record, in one batch.
func conditions(s *subject) {
	values := [][]byte{nil, []byte("old"), []byte("older")}
	state := contents{}
	var writes []store.Write
	for _, held := range values {
		for _, expect := range values {
			for _, value := range values {
				for _, blind := range []bool{false, true} {
					key := fmt.Sprint("k", len(writes))
					state.set(key, held)
					writes = append(writes, store.Write{Key: key, Value: value, Expect: expect, Blind: blind})
				}
			}
		}
	}
	s.apply(store.Applied, inserts(state.between(first, last)...)...)
	s.applyEach(state.apply(writes), writes)
	s.wantOnly(s.store, state.between(first, last)...)
}

func emptyCalls(s *subject) {
	s.apply(store.Applied)
	s.wantOnly(s.store)
	s.wantValues(s.store, store.Record{Key: "absent"})
	s.must(s.store.Sync(s.Context()))
}

func callersOwnResults(s *subject) {
	s.apply(store.Applied, inserts(record("k", "value"))...)
	values, err := s.store.Get(s.Context(), []string{"k", "k"})
	s.must(err)
	clear(values[0])
	clear(s.scan(s.store, first, last, 1)[0].Value)
	s.same([]store.Record{{Key: "k", Value: values[1]}}, []store.Record{record("k", "value")})
	s.wantOnly(s.store, record("k", "value"))
}

func largeBatches(s *subject) { lifeCycle(s, numbered("k", 3000)) }

// longKeys also makes a batch whose keys alone pass 16 MiB as UTF-8.
func longKeys(s *subject) { lifeCycle(s, numbered(strings.Repeat("\xfe", 20<<10), 420)) }

func largestValues(s *subject) {
	records := numbered("k", 3)
	for i := range records {
		records[i].Value = make([]byte, store.MaxRecord)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(records[i].Value)
	}
	lifeCycle(s, records)
}

// lifeCycle creates, changes and deletes the records, a batch at a time.
func lifeCycle(s *subject, records []store.Record) {
	s.apply(store.Applied, inserts(records...)...)
	s.apply(store.Conflict, inserts(records...)...)
	var changed []store.Record
	var changes, deletes []store.Write
	for _, r := range records {
		value := bytes.Clone(r.Value)
		value[len(value)-1]++
		changed = append(changed, store.Record{Key: r.Key, Value: value})
		changes = append(changes, store.Write{Key: r.Key, Value: value, Expect: r.Value})
		deletes = append(deletes, store.Write{Key: r.Key, Expect: value})
	}
	s.apply(store.Conflict, deletes...)
	s.apply(store.Applied, changes...)
	s.wantOnly(s.store, changed...)
	s.apply(store.Applied, deletes...)
	s.wantOnly(s.store)
}
