// Package indextest runs a real index, on a real store, for the tests of the crawl and of features.
package indextest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
	"example.com/percolator/store"
	"example.com/percolator/store/mongostore"
	"example.com/percolator/store/pebblestore"
)

// Rig is a running index, which is verified when its test ends. Its methods wait for their jobs, and fail the test on an error.
type Rig struct {
	// These may be set before Begin, or before Restart.
	Options  observers.Options
	Features []*page.Feature
	Mongo    string     // the store's URI, if it is not Pebble
	Disk     *vfs.MemFS // Pebble's disk, if its power can be cut
	Dir      string
	// Damaged says that the index cannot be verified, on purpose.
	Damaged bool

	T      *testing.T
	Ctx    context.Context
	Index  *observers.Index
	Cursor feed.Cursor // of the last record that News returned

	store store.Store
	stop  func()
}

// Start returns an empty site and an empty index, for a parallel test.
func Start(t *testing.T) (*testsite.Site, *Rig) { return StartWith(t, observers.Options{}) }

// StartWith is like [Start], with options.
func StartWith(t *testing.T, options observers.Options) (*testsite.Site, *Rig) {
	t.Parallel()
	return testsite.New(t), (&Rig{Options: options}).Begin(t)
}

// Begin opens the index and starts its workers.
func (r *Rig) Begin(t *testing.T) *Rig {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	r.T, r.Ctx = t, ctx
	if r.Dir == "" {
		r.Dir = t.TempDir()
	}
	if r.Options.CacheDir == "" {
		r.Options.CacheDir = t.TempDir()
	}
	r.open()
	t.Cleanup(func() {
		defer cancel()
		defer r.close()
		if !r.Damaged && !t.Failed() {
			r.Work(r.Index.Run)
			r.Verify()
		}
	})
	return r
}

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

func (r *Rig) open() {
	var err error
	switch {
	case r.Mongo != "":
		r.store, err = mongostore.Open(r.Ctx, r.Mongo)
	case r.Disk != nil:
		r.store, err = pebblestore.Options{FS: r.Disk}.Open("/store")
	default:
		r.store, err = pebblestore.Open(r.Dir)
	}
	r.Must(err)
	r.Index, err = observers.Open(r.Ctx, r.store, r.Options, r.Features...)
	r.Must(err)
	r.stop = func() {}
	r.Work(r.Index.Run)
}

// Work replaces the workers, as with the index's Serve.
func (r *Rig) Work(run func(context.Context) error) {
	r.Stop()
	ctx, cancel := context.WithCancel(r.Ctx)
	done := make(chan error)
	go func() { done <- run(ctx) }()
	r.stop = func() {
		cancel()
		r.stop = func() {}
		r.Must(<-done)
	}
}

// Stop stops the workers.
func (r *Rig) Stop() { r.stop() }

func (r *Rig) close() {
	r.Stop()
	r.Must(r.Index.Close())
	r.Must(r.store.Close())
}

// Restart closes the index and opens it again.
func (r *Rig) Restart() {
	r.close()
	r.open()
}

// CutPower restarts with only what had been synced.
func (r *Rig) CutPower() {
	left := r.Disk.CrashClone(vfs.CrashCloneCfg{})
	r.close()
	r.Disk = left
	r.open()
}

// Settle waits for all work.
func (r *Rig) Settle() {
	r.T.Helper()
	r.Must(r.Index.DB().Wait(r.Ctx))
}

// Verify fails the test on any difference, once all work has settled.
func (r *Rig) Verify() {
	r.T.Helper()
	r.Settle()
	for _, d := range r.Differences() {
		r.T.Errorf("verify: %+v", d)
	}
}

// Differences returns what `verify` finds.
func (r *Rig) Differences() []page.Difference {
	r.T.Helper()
	return Gather(r, func(emit func(page.Difference) error) error { return r.Index.Verify(r.Ctx, emit) })
}

// Started returns a job that was begun without an error.
func (r *Rig) Started(j observers.Job, err error) observers.Job {
	r.T.Helper()
	r.Must(err)
	return j
}

// Wait waits for a job that was begun without an error.
func (r *Rig) Wait(j observers.Job, err error) observers.Outcome {
	r.T.Helper()
	outcome, err := r.Index.Wait(r.Ctx, r.Started(j, err).ID)
	r.Must(err)
	return outcome
}

// Ingest adds seeds.
func (r *Rig) Ingest(urls ...string) observers.Outcome {
	r.T.Helper()
	return r.IngestWith(observers.Settings{}, urls...)
}

// IngestWith adds seeds with flags.
func (r *Rig) IngestWith(given observers.Settings, urls ...string) observers.Outcome {
	r.T.Helper()
	return r.Wait(r.Index.Ingest(r.Ctx, slices.Values(urls), given))
}

// Refresh refreshes pages, or everything.
func (r *Rig) Refresh(urls ...string) observers.Outcome {
	r.T.Helper()
	return r.RefreshWith(observers.Refresh{URLs: urls})
}

// RefreshWith makes any request to refresh.
func (r *Rig) RefreshWith(q observers.Refresh) observers.Outcome {
	r.T.Helper()
	return r.Wait(r.Index.Refresh(r.Ctx, q))
}

// Forget removes seeds.
func (r *Rig) Forget(urls ...string) {
	r.T.Helper()
	r.Wait(r.Index.Forget(r.Ctx, urls))
}

// Update commits a change of the test's own.
func (r *Rig) Update(change func(*percolator.Tx)) {
	r.T.Helper()
	r.Must(r.Index.DB().Update(r.Ctx, func(tx *percolator.Tx) error {
		change(tx)
		return nil
	}))
}

// Eventually waits for something that no job waits for.
func (r *Rig) Eventually(what string, done func() bool) {
	r.T.Helper()
	for !done() {
		time.Sleep(5 * time.Millisecond)
		if r.Ctx.Err() != nil {
			r.T.Fatalf("never happened: %s", what)
		}
	}
}
