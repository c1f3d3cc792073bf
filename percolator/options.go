package percolator

import (
	"cmp"
	"log/slog"
	"runtime"
	"time"
)

// Options tune a [DB]. The zero value is ready to use.
type Options struct {
	// TwoPhase commits in two phases even where the store could take one step.
	TwoPhase bool
	// Workers is how many observer transactions run at once. Default: one for
	// each CPU, or 16 on a shared store, where they mostly wait.
	Workers int
	// Attempts is how often an observer may fail on a row before the row is
	// parked. The pause starts at 50 ms and grows fourfold. Default 5.
	Attempts int
	// Lease is how long a process on a shared store may be silent before the
	// others take it for dead. Default 10 s.
	Lease time.Duration
	// SnapshotAge is how long a snapshot may go without reading before it
	// expires, so that old versions can be collected. Default 10 min.
	SnapshotAge time.Duration
	// CollectEvery is the pause between garbage collections. Default 1 s.
	CollectEvery time.Duration
	// BatchBytes is the largest transaction that commits in one step. Default 64 MiB.
	BatchBytes int
	// BacklogBytes bounds the notifications mirrored in memory. Default 64 MiB.
	BacklogBytes int
	// CacheBytes bounds the cache of recently read cells. Default 64 MiB.
	CacheBytes int
	// Migrations run when the DB opens, after those of the observers.
	Migrations []Migration
	// Log hears of failing observers, long migrations and background errors. Default: slog.Default().
	Log *slog.Logger
}

func (o Options) withDefaults(exclusive bool) Options {
	if exclusive {
		o.Workers = cmp.Or(o.Workers, min(runtime.GOMAXPROCS(0), runtime.NumCPU()))
	}
	o.Workers = cmp.Or(o.Workers, 16)
	o.Attempts = cmp.Or(o.Attempts, 5)
	o.Lease = cmp.Or(o.Lease, 10*time.Second)
	o.SnapshotAge = cmp.Or(o.SnapshotAge, 10*time.Minute)
	o.CollectEvery = cmp.Or(o.CollectEvery, time.Second)
	o.BatchBytes = cmp.Or(o.BatchBytes, 64<<20)
	o.BacklogBytes = cmp.Or(o.BacklogBytes, 64<<20)
	o.CacheBytes = cmp.Or(o.CacheBytes, 64<<20)
	o.Log = cmp.Or(o.Log, slog.Default())
	return o
}
