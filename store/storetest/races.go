package storetest

import (
	"cmp"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"example.com/percolator/store"
)

const racers = 6

func (s *subject) race(run func(racer int) error) {
	s.Helper()
	var group errgroup.Group
	for racer := range racers {
		group.Go(func() error { return run(racer) })
	}
	s.must(group.Wait())
}

// racingWriters count up from an absent record. The total is too low if two
// writes won the same step, and too high if a conflict took effect.
func racingWriters(s *subject) {
	const each = 10
	s.race(func(int) error {
		for won := 0; won < each; {
			values, err := s.store.Get(s.Context(), []string{"counter"})
			if err != nil {
				return err
			}
			count, _ := strconv.Atoi(string(values[0]))
			outcomes, err := s.store.Apply(s.Context(), []store.Write{{Key: "counter", Value: []byte(strconv.Itoa(count + 1)), Expect: values[0]}})
			if err != nil {
				return err
			}
			if outcomes[0] == store.Applied {
				won++
			}
		}
		return nil
	})
	s.wantOnly(s.store, record("counter", strconv.Itoa(racers*each)))
}

func racingTimestamps(s *subject) {
	const each = 10
	type span struct{ start, n uint64 }
	spans := make([]span, racers*each)
	s.race(func(racer int) error {
		for i := range each {
			n := uint64(1 + i*racer)
			start, err := s.store.Timestamps(s.Context(), n)
			if err != nil {
				return err
			}
			if i > 0 && start <= spans[racer*each+i-1].start {
				s.Errorf("timestamps went back to %d", start)
			}
			spans[racer*each+i] = span{start, n}
		}
		return nil
	})
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	free := uint64(1)
	for _, span := range spans {
		if span.start < free {
			s.Fatalf("timestamp %d is zero or was reserved twice", span.start)
		}
		free = span.start + span.n
	}
}
