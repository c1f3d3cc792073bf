// Package endurance_test measures the engine on jobs too long for a test.
// Peak memory is the whole process's, so give each benchmark a process of its own.
package endurance_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/reduce"
	"example.com/percolator/store/pebblestore"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func open(b *testing.B, options percolator.Options, observers ...percolator.Observer) (*percolator.DB, *pebblestore.Store) {
	st, err := pebblestore.Open(b.TempDir())
	must(b, err)
	b.Cleanup(func() { must(b, st.Close()) })
	db, err := options.Open(b.Context(), st, observers...)
	must(b, err)
	b.Cleanup(func() { must(b, db.Close()) })
	return db, st
}

func usage(b *testing.B) (cpu time.Duration, peakMiB float64) {
	var u syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), float64(u.Maxrss) / 1024
}

// phase reports the wall and CPU time of work.
func phase(b *testing.B, name string, work func()) {
	began := time.Now()
	before, _ := usage(b)
	work()
	after, peak := usage(b)
	b.ReportMetric(time.Since(began).Seconds(), name+"-s")
	b.ReportMetric((after - before).Seconds(), name+"-cpu-s")
	b.ReportMetric(peak, "peak-MiB")
}

// BenchmarkFold writes random values of 1 KiB under one key, and only then starts the workers.
func BenchmarkFold(b *testing.B) {
	for _, size := range []struct {
		name   string
		values int
	}{{"tenth", 2 << 20 / 10}, {"whole", 2 << 20}} {
		b.Run(size.name, func(b *testing.B) {
			for b.Loop() {
				fold(b, size.values)
			}
		})
	}
}

func fold(b *testing.B, values int) {
	const perTransaction = 1024
	sums := reduce.Reducer{Name: "sums", Fold: func(_ *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
		sum, _ := binary.Uvarint(chunk.State)
		for _, v := range chunk.Values {
			sum += binary.LittleEndian.Uint64(v.Data)
		}
		return binary.AppendUvarint(nil, sum), nil
	}}
	db, _ := open(b, percolator.Options{}, sums.Observer())
	random, value, want := rand.NewChaCha8([32]byte{}), make([]byte, 1<<10), uint64(0)
	phase(b, "write", func() {
		for left := values; left > 0; left -= perTransaction {
			must(b, db.UpdateNoSync(b.Context(), func(tx *percolator.Tx) error {
				for range min(left, perTransaction) {
					_, _ = random.Read(value) // it cannot fail
					want += binary.LittleEndian.Uint64(value)
					sums.Add(tx, "key", value)
				}
				return nil
			}))
		}
		must(b, db.Sync(b.Context()))
	})
	phase(b, "fold", func() { must(b, db.Settle(b.Context())) })
	must(b, db.View(b.Context(), func(s *percolator.Snapshot) error {
		if got, _ := binary.Uvarint(sums.Get(s, "key")); got != want {
			return fmt.Errorf("the sum is %d, want %d", got, want)
		}
		return nil
	}))
}

// BenchmarkOverwrite commits transactions that each give one of a thousand cells
// 100 random bytes, and prints the store's state as it goes. It runs past a million
// because one-step commits take longer than that to fill Pebble's pool of log files.
func BenchmarkOverwrite(b *testing.B) {
	for _, name := range []string{"one-step", "two-phase"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				phase(b, "all", func() { overwrite(b, percolator.Options{TwoPhase: name == "two-phase"}) })
			}
		})
	}
}

const cells = 1000

func cell(i int) percolator.Cell { return percolator.Cell{Table: "t", Row: strconv.Itoa(i % cells)} }

func overwrite(b *testing.B, options percolator.Options) {
	db, st := open(b, options)
	random, value := rand.NewChaCha8([32]byte{}), make([]byte, 100)
	for i := 1; i <= 5_000_000; i++ {
		_, _ = random.Read(value) // it cannot fail
		must(b, db.UpdateNoSync(b.Context(), func(tx *percolator.Tx) error { tx.Set(cell(i), value); return nil }))
		if i%250_000 > 0 {
			continue
		}
		must(b, db.Collect(b.Context()))
		records, _, err := st.Scan(b.Context(), "", "\xff", 1<<20)
		must(b, err)
		get := readTime(b, db, func(s *percolator.Snapshot) (found int) {
			for i := range cells {
				found += len(s.Get(cell(i))) / len(value)
			}
			return found
		})
		scan := readTime(b, db, func(s *percolator.Snapshot) (found int) {
			for range s.Scan(percolator.Table("t")) {
				found++
			}
			return found
		})
		fmt.Printf("%7d writes: %d records, %5.1f MiB on disk, get %v, scan %v a cell\n", i, len(records), float64(st.DiskUsage())/(1<<20), get, scan)
	}
}

// readTime returns the median time for each cell, over several reads of them all.
func readTime(b *testing.B, db *percolator.DB, read func(*percolator.Snapshot) (found int)) time.Duration {
	times := make([]time.Duration, 9)
	for i := range times {
		began := time.Now()
		must(b, db.View(b.Context(), func(s *percolator.Snapshot) error {
			if found := read(s); found != cells {
				return fmt.Errorf("found %d cells", found)
			}
			return nil
		}))
		times[i] = time.Since(began) / cells
	}
	slices.Sort(times)
	return times[len(times)/2]
}
