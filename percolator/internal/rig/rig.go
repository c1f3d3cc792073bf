// Package rig runs a recipe under test through pauses, restarts and crashes, on
// every commit path.
package rig

import (
	"context"
	"flag"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// Main runs a package's tests with a fixed seed and so many histories for each
// property, unless -rapid.seed or -rapid.checks says otherwise.
func Main(m *testing.M, checks int) {
	for name, value := range map[string]int{"rapid.seed": 1, "rapid.checks": checks} {
		if err := flag.Set(name, strconv.Itoa(value)); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// Mode is a commit path.
type Mode string

// The commit paths. Shared is Pebble as if other processes had it too.
const (
	OneStep  Mode = "one-step"
	TwoPhase Mode = "two-phase"
	Shared   Mode = "shared"
)

// EachMode runs a test on every commit path.
func EachMode(t *testing.T, test func(*testing.T, Mode)) {
	for _, mode := range []Mode{OneStep, TwoPhase, Shared} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

// Check tests a property on every commit path.
func Check(t *testing.T, property func(*rapid.T, Mode)) {
	EachMode(t, func(t *testing.T, mode Mode) {
		rapid.Check(t, func(t *rapid.T) { property(t, mode) })
	})
}

// T is a test or a property.
type T interface {
	Helper()
	Fatal(...any)
	Cleanup(func())
	Context() context.Context
}

// Rig is a DB on a disk whose power can be cut.
type Rig struct {
	*percolator.DB
	// Touched counts the records that the store has read and written.
	Touched atomic.Int64

	t         T
	mode      Mode
	options   percolator.Options
	observers []percolator.Observer
	disk      *vfs.MemFS
	store     *pebblestore.Store
	stop      func() // ends the background workers, if there are any
	beforeRun atomic.Pointer[func()]
}

// New opens an empty DB, which is closed when the test ends.
func New(t T, mode Mode, options percolator.Options, observers ...percolator.Observer) *Rig {
	r := &Rig{t: t, mode: mode, options: options, observers: slices.Clone(observers), disk: vfs.NewCrashableMem()}
	r.options.TwoPhase, r.options.Lease = mode == TwoPhase, 2*time.Second
	for i, o := range observers {
		if o.Receive != nil {
			r.observers[i].Receive = func(tx *percolator.Tx, row string, messages [][]byte, more bool) error {
				if hook := r.beforeRun.Load(); hook != nil {
					(*hook)()
				}
				return o.Receive(tx, row, messages, more)
			}
		}
	}
	r.open()
	t.Cleanup(r.close)
	return r
}

// Draw is [New] with options that a property draws.
func Draw(t *rapid.T, mode Mode, observers ...percolator.Observer) *Rig {
	return New(t, mode, percolator.Options{
		Workers:      rapid.IntRange(1, 4).Draw(t, "workers"),
		BacklogBytes: rapid.SampledFrom([]int{0, 1, 1000}).Draw(t, "backlog bytes"),
		BatchBytes:   rapid.SampledFrom([]int{0, 0, 300}).Draw(t, "batch bytes"),
		CollectEvery: 20 * time.Millisecond,
	}, observers...)
}

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *Rig) open() {
	var err error
	r.store, err = pebblestore.Options{FS: r.disk}.Open("/store")
	r.Must(err)
	r.DB = r.connect()
}

func (r *Rig) connect() *percolator.DB {
	db, err := r.options.Open(r.t.Context(), r.metered(), r.observers...)
	r.Must(err)
	return db
}

func (r *Rig) close() {
	r.Stop()
	r.Must(r.Close())
	r.Must(r.store.Close())
}

// Restart closes the DB and opens it again.
func (r *Rig) Restart() {
	r.close()
	r.open()
}

// Crash cuts the power, losing all that was not synced, and opens what is left.
func (r *Rig) Crash() {
	left := r.disk.CrashClone(vfs.CrashCloneCfg{})
	r.close()
	r.disk = left
	r.open()
}

// Start runs workers in the background, on a shared store as a second process.
func (r *Rig) Start() {
	r.Stop()
	db := r.DB
	if r.mode == Shared {
		db = r.connect()
	}
	ctx, cancel := context.WithCancel(r.t.Context())
	ended := make(chan error)
	go func() { ended <- db.Run(ctx) }()
	r.stop = func() {
		cancel()
		r.Must(<-ended)
		if db != r.DB {
			r.Must(db.Close())
		}
	}
}

// Stop ends what [Rig.Start] began.
func (r *Rig) Stop() {
	if stop := r.stop; stop != nil {
		r.stop = nil
		stop()
	}
}

// Work lets about so many calls of Receive commit, and interrupts the next.
func (r *Rig) Work(runs int) {
	r.Stop()
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	var mu sync.Mutex
	countDown := func() {
		mu.Lock()
		defer mu.Unlock()
		runs--
		if runs < 0 {
			cancel()
		}
	}
	r.beforeRun.Store(&countDown)
	defer r.beforeRun.Store(nil)
	if err := r.Settle(ctx); ctx.Err() == nil {
		r.Must(err)
	}
}

// Finish runs the observers until nothing is left to do.
func (r *Rig) Finish() {
	r.t.Helper()
	r.Stop()
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	defer cancel()
	r.Must(r.Settle(ctx))
}

// Disturb draws something, or nothing, to happen between two writes.
func (r *Rig) Disturb(t *rapid.T) {
	switch rapid.SampledFrom([]string{"work", "nothing", "work", "start", "work", "restart", "nothing", "crash"}).Draw(t, "then") {
	case "work":
		r.Work(rapid.IntRange(1, 12).Draw(t, "runs"))
	case "start":
		r.Start()
	case "restart":
		r.Restart()
	case "crash":
		// On a shared store each crash would cost a lease's wait.
		if r.mode != Shared {
			r.Crash()
		}
	}
}

// Write commits a change as part of a job.
func (r *Rig) Write(job percolator.Tag, change func(*percolator.Tx)) {
	r.t.Helper()
	ctx := r.t.Context()
	if job != 0 {
		ctx = percolator.WithTags(ctx, job)
	}
	r.Must(r.Update(ctx, func(tx *percolator.Tx) error { change(tx); return nil }))
}

// Look reads from one snapshot.
func (r *Rig) Look(read func(*percolator.Snapshot)) {
	r.t.Helper()
	r.Must(r.View(r.t.Context(), func(s *percolator.Snapshot) error { read(s); return nil }))
}

// Counters returns the DB's statistics.
func (r *Rig) Counters() percolator.Stats {
	stats, err := r.Stats(r.t.Context())
	r.Must(err)
	return stats
}
