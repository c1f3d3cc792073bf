package pebblestore

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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

const blobFiles = "[0-9]*.blob"

// entryKey is a body's, so that crashes meet blob files as well as tables.
func entryKey(n int) string { return fmt.Sprintf("%s%06d", bodiesStart, n) }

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
	entries, more, err := s.Scan(t.Context(), bodiesStart, bodiesEnd, 1000)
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

// work takes a store through its life: creation, new logs, flushes,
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

// crashOften works on a store, and then opens each copy that crash made of its disk.
// Crash is called before every write, and may return nil.
func crashOften(t *testing.T, crash func(disk *vfs.MemFS, isNew bool) *vfs.MemFS) {
	type remains struct {
		disk               *vfs.MemFS
		commits, timestamp int64
	}
	var (
		mu       sync.Mutex
		crashes  []remains
		promised progress
		disk     = vfs.NewCrashableMem()
	)
	beforeWrite := errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && matches(path.Base(op.Path), logFiles) {
			time.Sleep(20 * time.Millisecond) // lets Pebble's cleaner get ahead
		}
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			r := remains{commits: promised.commits.Load(), timestamp: promised.timestamp.Load()}
			if r.disk = crash(disk, r.commits == 0); r.disk != nil {
				crashes = append(crashes, r)
			}
		}
		return nil
	})
	must(t, work(t, Options{FS: errorfs.Wrap(disk, beforeWrite)}, &promised))
	t.Log(len(crashes), "crashes")
	for _, r := range crashes {
		if next := wantPrefix(t, r.disk, nested, int(r.commits)); int64(next) <= r.timestamp {
			t.Fatalf("got timestamp %d after %d", next, r.timestamp)
		}
	}
}

func TestPowerCutLeavesAPrefix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	crashOften(t, func(disk *vfs.MemFS, isNew bool) *vfs.MemFS {
		if !isNew && random.IntN(3) != 0 {
			return nil
		}
		return disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 45 * random.IntN(3), RNG: random})
	})
}

// A simulated power cut brings back the files whose removal was not synced. A kill does not.
func TestKillLeavesAPrefix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var last []string
	crashOften(t, func(disk *vfs.MemFS, _ bool) *vfs.MemFS {
		folder, err := disk.OpenDir(nested)
		if err != nil {
			return nil // it is yet to be made
		}
		names, err := disk.List(nested)
		if err := errors.Join(err, folder.Sync(), folder.Close()); err != nil {
			t.Error(err)
		}
		if slices.Sort(names); slices.Equal(names, last) {
			return nil
		}
		last = names
		return disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: random})
	})
}
