package feed_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
	"example.com/percolator/percolator/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m, 12) }

var events = feed.Feed{Name: "events"}

// read returns what follows a cursor, and checks that cursors have no gaps.
func read(r *rig.Rig, after feed.Cursor) (data []string, err error) {
	for entry, err := range events.Read(context.Background(), r.DB, after) {
		if err != nil {
			return data, err
		}
		if after != feed.Oldest && entry.Cursor != after+1 {
			return data, fmt.Errorf("cursor %d follows %d", entry.Cursor, after)
		}
		data, after = append(data, string(entry.Data)), entry.Cursor
	}
	return data, nil
}

func expect(r *rig.Rig, after feed.Cursor, want ...string) {
	got, err := read(r, after)
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("after %d: got %d entries, want %d: %.9q, %.9q", after, len(got), len(want), got[:min(len(got), 9)], want[:min(len(want), 9)])
	}
	r.Must(err)
}

func add(r *rig.Rig, job percolator.Tag, entries ...string) {
	r.Write(job, func(tx *percolator.Tx) {
		for _, entry := range entries {
			events.Append(tx, []byte(entry))
		}
	})
}

func TestEqualsWhatWasAppended(t *testing.T) {
	rig.Check(t, func(t *rapid.T, mode rig.Mode) {
		r := rig.Draw(t, mode, events.Observer())
		var written, seen []string
		for range rapid.IntRange(3, 12).Draw(t, "writes") {
			first := len(written)
			for i := range rapid.SampledFrom([]int{1, 2, 128, 9500, 300}).Draw(t, "entries") {
				written = append(written, strconv.Itoa(first+i))
			}
			add(r, percolator.Tag(rapid.IntRange(0, 2).Draw(t, "job")), written[first:]...)
			r.Disturb(t)
			// A crash that took back an entry already read would make this cursor unknown.
			fresh, err := read(r, feed.Cursor(len(seen)))
			r.Must(err)
			seen = append(seen, fresh...)
		}
		r.Finish()
		if !slices.Equal(seen, written[:len(seen)]) {
			t.Fatal("the reader saw the entries out of order")
		}
		expect(r, feed.Cursor(len(seen)), written[len(seen):]...)
		after := rapid.IntRange(0, len(written)).Draw(t, "cursor")
		expect(r, feed.Cursor(after), written[after:]...)
	})
}

func TestLateCommitIsNotSkipped(t *testing.T) {
	rig.EachMode(t, func(t *testing.T, mode rig.Mode) {
		r := rig.New(t, mode, percolator.Options{}, events.Observer())
		r.Must(r.Try(t.Context(), func(tx *percolator.Tx) error {
			events.Append(tx, []byte("began first"))
			add(r, 0, "committed first")
			r.Finish()
			expect(r, feed.Oldest, "committed first")
			return nil
		}))
		r.Finish()
		expect(r, 1, "began first")
	})
}

func TestLateCommitKeepsItsOrderInALongBacklog(t *testing.T) {
	rig.EachMode(t, func(t *testing.T, mode rig.Mode) {
		r := rig.New(t, mode, percolator.Options{BacklogBytes: 1}, events.Observer())
		r.Write(0, func(tx *percolator.Tx) {
			events.Append(tx, []byte("late"))
			add(r, 0, make([]string, 40_000)...)
			r.Work(2)
		})
		add(r, 0, "after late")
		r.Finish()
		all, err := read(r, feed.Oldest)
		r.Must(err)
		if late, after := slices.Index(all, "late"), slices.Index(all, "after late"); len(all) != 40_002 || late < 0 || late > after {
			t.Errorf("of %d entries, the late one is at %d and the one that saw it at %d", len(all), late, after)
		}
	})
}

func TestFollowerSeesConcurrentWritersInOrder(t *testing.T) {
	rig.EachMode(t, func(t *testing.T, mode rig.Mode) {
		const writers, each = 8, 40
		r := rig.New(t, mode, percolator.Options{BacklogBytes: 2000}, events.Observer())
		r.Start()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var group errgroup.Group
		for w := range byte(writers) {
			group.Go(func() (err error) {
				for i := byte(0); i < each && err == nil; i++ {
					// Try would report a conflict.
					err = r.Try(ctx, func(tx *percolator.Tx) error { events.Append(tx, []byte{w, i}); return nil })
				}
				return err
			})
		}
		var next [writers]byte
		for entry, err := range events.Follow(ctx, r.DB, feed.Oldest) {
			if err != nil {
				if next != [writers]byte(slices.Repeat([]byte{each}, writers)) || !errors.Is(err, context.Canceled) {
					t.Errorf("ended with %v after %v", err, next)
				}
				break
			}
			w, i := entry.Data[0], entry.Data[1]
			if i != next[w] {
				t.Errorf("writer %d: entry %d came in place of %d", w, i, next[w])
			}
			if next[w]++; entry.Cursor == writers*each {
				cancel()
			}
		}
		r.Must(group.Wait())
	})
}

func TestCursorsOutsideTheLog(t *testing.T) {
	brief := feed.Feed{Name: events.Name, Retention: time.Nanosecond}
	r := rig.New(t, rig.OneStep, percolator.Options{}, brief.Observer())
	expect(r, feed.Oldest)
	for _, entries := range [][]string{{"1", "2"}, {"3"}, {"4", "5"}} {
		add(r, 0, entries...)
		r.Finish()
	}
	expect(r, feed.Oldest, "4", "5")
	expect(r, 3, "4", "5")
	expect(r, 5)
	for cursor, want := range map[feed.Cursor]error{0: feed.ErrExpired, 1: feed.ErrExpired, 2: feed.ErrExpired, 6: feed.ErrUnknownCursor} {
		if got, err := read(r, cursor); got != nil || !errors.Is(err, want) {
			t.Errorf("cursor %d: got %q, %v; want %v", cursor, got, err, want)
		}
	}
}

func TestRetentionKeepsYoungEntries(t *testing.T) {
	r := rig.New(t, rig.OneStep, percolator.Options{}, feed.Feed{Name: events.Name, Retention: time.Hour}.Observer())
	for _, entry := range []string{"1", "", "3"} {
		add(r, 0, entry)
		r.Finish()
	}
	expect(r, feed.Oldest, "1", "", "3")
}

func TestReadEndsThoughWritersGoOn(t *testing.T) {
	r := rig.New(t, rig.OneStep, percolator.Options{}, events.Observer())
	grow := func() {
		add(r, 0, string(make([]byte, 1<<20)))
		r.Finish()
	}
	grow()
	grow()
	for entry, err := range events.Read(t.Context(), r.DB, feed.Oldest) {
		if r.Must(err); entry.Cursor > 2 {
			t.Fatal("Read went past the end that it began with")
		}
		grow()
	}
}

func TestRefusedAppendLeavesNoEntry(t *testing.T) {
	r := rig.New(t, rig.OneStep, percolator.Options{}, events.Observer())
	err := r.Update(t.Context(), func(tx *percolator.Tx) error {
		events.Append(tx, []byte("small"))
		events.Append(tx, make([]byte, feed.MaxEntry+1))
		return nil
	})
	if !errors.Is(err, percolator.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
	r.Finish()
	expect(r, feed.Oldest)
}
