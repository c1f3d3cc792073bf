package storetest

import (
	"errors"
	"math"
	"strconv"

	"example.com/percolator/store"
)

func reopen(s *subject) {
	records := numbered("k", 3)
	s.apply(store.Applied, inserts(records...)...)
	free := uint64(1)
	// The large step is past what a float holds exactly.
	for _, n := range []uint64{1, 1<<62 + 1, 7, 1} {
		start, err := s.store.Timestamps(s.Context(), n)
		s.must(err)
		if start < free {
			s.Fatalf("got timestamp %d, though all below %d were reserved", start, free)
		}
		free = start + n
		for _, tooMany := range []uint64{math.MaxInt64, math.MaxUint64} {
			if _, err := s.store.Timestamps(s.Context(), tooMany); !errors.Is(err, store.ErrTimestampsSpent) {
				s.Fatalf("reserving %d more timestamps gave %v", tooMany, err)
			}
		}
		s.must(s.reopen())
	}
	s.wantOnly(s.store, records...)
}

func newerFormat(s *subject) {
	s.apply(store.Applied, store.Write{
		Key:    store.FormatKey,
		Expect: []byte(strconv.Itoa(store.FormatVersion)),
		Value:  []byte(strconv.Itoa(store.FormatVersion + 1)),
	})
	wantRefusal(s)
}

func foreignRecords(s *subject) {
	s.apply(store.Applied, store.Write{Key: store.FormatKey, Blind: true}, store.Write{Key: "theirs", Value: []byte("x")})
	wantRefusal(s)
}

// wantRefusal opens twice, since a refusal must neither mend nor hold the store.
func wantRefusal(s *subject) {
	for range 2 {
		if err := s.reopen(); !errors.Is(err, store.ErrFormat) {
			s.Fatalf("opening gave %v, want %v", err, store.ErrFormat)
		}
	}
}
