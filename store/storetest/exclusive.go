package storetest

import (
	"bytes"
	"fmt"

	"example.com/percolator/store"
)

func (s *subject) exclusive() store.Exclusive {
	exclusive, ok := s.store.(store.Exclusive)
	if !ok {
		s.Skip("the store is not exclusive")
	}
	return exclusive
}

func commitInOrder(s *subject) {
	huge := store.Record{Key: "huge", Value: bytes.Repeat([]byte("x"), 3*store.MaxRecord)}
	s.must(s.exclusive().Commit(nil))
	s.must(s.exclusive().Commit([]store.Record{
		record("a", "first"), record("a", "second"),
		record("b", "doomed"), {Key: "b"},
		{Key: "c"}, record("c", "back"),
		huge,
	}))
	s.must(s.reopen())
	s.wantOnly(s.store, record("a", "second"), record("c", "back"), huge)
}

// commitIsAtomic has each commit give one value to all the records.
func commitIsAtomic(s *subject) {
	const size = 50
	exclusive := s.exclusive()
	s.race(func(racer int) error {
		for round := range 200 {
			records := numbered("k", size)
			for i := range records {
				records[i].Value = fmt.Append(nil, racer, round)
			}
			if err := exclusive.Commit(records); err != nil {
				return err
			}
			view := exclusive.Pin()
			ends, err := view.Get(s.Context(), []string{records[0].Key, records[size-1].Key})
			s.closeView(view)
			if err != nil {
				return err
			}
			if ends[0] == nil || !bytes.Equal(ends[0], ends[1]) {
				return fmt.Errorf("saw part of a commit: %q", ends)
			}
		}
		return nil
	})
}

func pin(s *subject) {
	before := []store.Record{record("changed", "old"), record("deleted", "old")}
	s.must(s.exclusive().Commit(before))
	view := s.exclusive().Pin()
	defer s.closeView(view)
	s.must(s.exclusive().Commit([]store.Record{record("changed", "new"), {Key: "deleted"}}))
	s.apply(store.Applied, inserts(record("added", "new"))...)

	s.wantOnly(s.store, record("added", "new"), record("changed", "new"))
	s.wantOnly(view, before...)
	for _, want := range append(before, store.Record{Key: "added"}) {
		value, err := view.Lookup(want.Key)
		s.must(err)
		s.same([]store.Record{{Key: want.Key, Value: value}}, []store.Record{want})
	}
}

func (s *subject) closeView(view store.View) {
	if err := view.Close(); err != nil {
		s.Error(err)
	}
}
