package pebblestore

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"example.com/percolator/store"
)

const nested = "/not/there/yet/store"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func entryKey(n int) string { return fmt.Sprintf("entry%06d", n) }

// commitEntry makes commit number n, counted from 1, which adds an entry and
// rewrites the count.
func commitEntry(s *Store, n int) error {
	filler := make([]byte, 12<<10)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(filler)
	return s.Commit([]store.Record{{Key: entryKey(n), Value: filler}, {Key: "count", Value: []byte(strconv.Itoa(n))}})
}

// wantPrefix opens the store, checks that it holds whole commits from the first to
// at least the durable one, and returns the next timestamp.
func wantPrefix(t *testing.T, fsys vfs.FS, dir string, durable int) uint64 {
	t.Helper()
	s, err := Options{FS: fsys}.Open(dir)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	stored, err := s.Lookup("count")
	must(t, err)
	count, _ := strconv.Atoi(string(stored))
	entries, more, err := s.Scan(t.Context(), "entry", "entrz", 1000)
	must(t, err)
	if more || count < durable || len(entries) != count || count > 0 && entries[count-1].Key != entryKey(count) {
		t.Fatalf("the count is %d with %d entries, and %d commits were durable", count, len(entries), durable)
	}
	next, err := s.Timestamps(t.Context(), 1)
	must(t, err)
	return next
}

// progress is what a store has promised so far.
type progress struct{ commits, timestamp atomic.Int64 }

// work takes a store through its life: creation, new and reused logs, flushes,
// a compaction and a second opening.
func work(t *testing.T, o Options, promised *progress) error {
	for n := 0; n < 60; {
		s, err := o.Open(nested)
		if err != nil {
			return err
		}
		for range 30 {
			n++
			if err := commitEntry(s, n); err != nil {
				return err
			}
			switch n % 10 {
			case 3:
				if err = s.Sync(t.Context()); err == nil {
					promised.commits.Store(int64(n))
				}
			case 5:
				var timestamp uint64
				if timestamp, err = s.Timestamps(t.Context(), 1); err == nil {
					promised.timestamp.Store(int64(timestamp))
				}
			case 8:
				err = s.db.Compact(t.Context(), []byte("a"), []byte("z"), false)
			}
			if err != nil {
				return err
			}
		}
		if err := s.Close(); err != nil {
			return err
		}
		promised.commits.Store(int64(n))
	}
	return nil
}

func TestPowerCutLeavesAPrefix(t *testing.T) {
	type cut struct {
		disk               vfs.FS
		commits, timestamp int64
	}
	var (
		mu       sync.Mutex
		cuts     []cut
		promised progress
		disk     = vfs.NewCrashableMem()
		random   = rand.New(rand.NewPCG(1, 2))
	)
	cutPower := errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		// Every step of creation, and a sample of the rest.
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && (promised.commits.Load() == 0 || random.IntN(3) == 0) {
			c := cut{commits: promised.commits.Load(), timestamp: promised.timestamp.Load()}
			c.disk = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 45 * random.IntN(3), RNG: random})
			cuts = append(cuts, c)
		}
		return nil
	})
	must(t, work(t, Options{FS: errorfs.Wrap(disk, cutPower)}, &promised))
	t.Log(len(cuts), "power cuts")
	for _, c := range cuts {
		if next := wantPrefix(t, c.disk, nested, int(c.commits)); int64(next) <= c.timestamp {
			t.Fatalf("got timestamp %d after %d", next, c.timestamp)
		}
	}
}
