package reduce_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/internal/rig"
	"example.com/percolator/percolator/reduce"
)

func TestMain(m *testing.M) { rig.Main(m, 12) }

// bag is a multiset, with what it takes to check the next chunk's flags.
type bag struct {
	Counts map[string]int
	Open   bool // the last chunk was not Last
}

func (b bag) size() (n int) {
	for _, count := range b.Counts {
		n += count
	}
	return n
}

func decode(state []byte) (b bag, err error) {
	if state == nil {
		return bag{Counts: map[string]int{}}, nil
	}
	return b, json.Unmarshal(state, &b)
}

// bags fails, and so parks its key, on any chunk that breaks the package's promises.
var bags = reduce.Reducer{Name: "bags", Fold: func(_ *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
	b, err := decode(chunk.State)
	switch {
	case err != nil:
		return nil, err
	case chunk.Repeated != b.Open:
		return nil, fmt.Errorf("Repeated is %v, against the previous chunk's Last", chunk.Repeated)
	case len(chunk.Values) > 9216, len(chunk.Values) == 0 && !chunk.Repeated:
		return nil, fmt.Errorf("a chunk of %d values", len(chunk.Values))
	}
	for _, v := range chunk.Values {
		switch value := string(v.Data); {
		case !v.Retracted:
			b.Counts[value]++
		case b.Counts[value] == 0:
			return nil, errors.New("a retraction came before its addition")
		case b.Counts[value] == 1:
			delete(b.Counts, value)
		default:
			b.Counts[value]--
		}
	}
	if b.Open = !chunk.Last; len(b.Counts) == 0 && !b.Open {
		return nil, nil
	}
	return json.Marshal(b)
}}

func stored(r *rig.Rig, key string) (b bag) {
	r.Look(func(s *percolator.Snapshot) {
		var err error
		b, err = decode(bags.Get(s, key))
		s.Fail(err)
	})
	return b
}

func TestEqualsCountFromScratch(t *testing.T) {
	rig.Check(t, func(t *rapid.T, mode rig.Mode) {
		bags := bags
		if bags.Shards = rapid.IntRange(0, 2).Draw(t, "shards"); bags.Shards > 0 {
			fold := bags.Fold
			bags.Fold = func(tx *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
				if !chunk.Last {
					return nil, errors.New("a shard's chunk is not Last")
				}
				return fold(tx, chunk)
			}
		}
		r := rig.Draw(t, mode, bags.Observer())
		keys := []string{"k", "", "k\x00"}
		want := map[string]map[string]int{"k": {}, "": {}, "k\x00": {}}
		for range rapid.IntRange(3, 12).Draw(t, "writes") {
			key, value := rapid.SampledFrom(keys).Draw(t, "key"), rapid.SampledFrom([]string{"a", "", "b"}).Draw(t, "value")
			times, change, sign := rapid.SampledFrom([]int{1, 10_000, 3, 1500}).Draw(t, "times"), bags.Add, 1
			if have := want[key][value]; have > 0 && rapid.Bool().Draw(t, "retract") {
				times, change, sign = min(times, have), bags.Retract, -1
			}
			if want[key][value] += sign * times; want[key][value] == 0 {
				delete(want[key], value)
			}
			r.Write(percolator.Tag(rapid.IntRange(0, 2).Draw(t, "job")), func(tx *percolator.Tx) {
				for range times {
					change(tx, key, []byte(value))
				}
			})
			r.Disturb(t)
		}
		r.Finish()
		for key, counts := range want {
			if got := stored(r, key); got.Open || !maps.Equal(got.Counts, counts) {
				t.Fatalf("key %q has %+v, want %v and a last chunk", key, got, counts)
			}
		}
	})
}

func TestCrashBetweenChunks(t *testing.T) {
	rig.EachMode(t, func(t *testing.T, mode rig.Mode) {
		const values, kinds = 30_000, 100
		r := rig.New(t, mode, percolator.Options{}, bags.Observer())
		r.Write(0, func(tx *percolator.Tx) {
			for i := range values {
				bags.Add(tx, "k", []byte(strconv.Itoa(i%kinds)))
			}
		})
		r.Work(1)
		r.Must(r.Sync(t.Context()))
		r.Work(1) // not synced
		r.Crash()
		if b := stored(r, "k"); !b.Open || b.size() == 0 || b.size() >= values {
			t.Fatalf("the crash did not fall between chunks: %d values, open %v", b.size(), b.Open)
		}
		r.Finish()
		b := stored(r, "k")
		for i := range kinds {
			if n := b.Counts[strconv.Itoa(i)]; n != values/kinds || b.Open {
				t.Fatalf("value %d was folded %d times, want %d; open %v", i, n, values/kinds, b.Open)
			}
		}
	})
}

func TestLargeValuesComeInBoundedChunks(t *testing.T) {
	const values, size = 40, 512 << 10
	total, largest := 0, 0
	sizes := reduce.Reducer{Name: "sizes", Fold: func(_ *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
		total, largest = total+len(chunk.Values), max(largest, len(chunk.Values)*size)
		return nil, nil
	}}
	r := rig.New(t, rig.OneStep, percolator.Options{}, sizes.Observer())
	r.Write(0, func(tx *percolator.Tx) {
		for range values {
			sizes.Add(tx, "k", make([]byte, size))
		}
	})
	r.Finish()
	if total != values || largest > 4<<20+size {
		t.Errorf("folded %d values, %d bytes at most at once", total, largest)
	}
}

func TestWritersDoNotConflict(t *testing.T) {
	rig.EachMode(t, func(t *testing.T, mode rig.Mode) {
		r := rig.New(t, mode, percolator.Options{}, bags.Observer())
		r.Must(r.Try(t.Context(), func(tx *percolator.Tx) error {
			bags.Add(tx, "k", nil)
			r.Write(0, func(tx *percolator.Tx) { bags.Add(tx, "k", nil) })
			r.Finish()
			return nil
		}))
		r.Finish()
		if n := stored(r, "k").size(); n != 2 {
			t.Errorf("folded %d values, want 2", n)
		}
	})
}
