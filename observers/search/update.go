package search

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"example.com/percolator/observers/documents"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

var (
	// identity ties an index to its store. A new one has every index of the store, on any machine, built afresh.
	identity = percolator.ColumnOf[string]("search", "")
	// relinked marks the pages whose incoming links have changed.
	relinked = percolator.Column{Table: "search relinked"}
)

// prepare brings the documents and their log up to date.
func prepare(ctx context.Context, ix page.Index) error {
	if err := ix.Start(ctx, name); err != nil {
		return err
	}
	if err := documents.CatchUp(ctx, ix); err != nil {
		return err
	}
	for after := ""; ; {
		var keys []string
		err := ix.DB().UpdateNoSync(ctx, func(tx *percolator.Tx) error {
			if identity.Get(tx, "") == "" {
				identity.Set(tx, "", rand.Text())
			}
			keys = page.Rows(tx, percolator.Table(relinked.Table).After(after), page.PrefetchRows)
			for _, key := range keys {
				tx.Delete(relinked.At(key))
			}
			documents.Touch(tx, keys)
			return nil
		})
		if err != nil || len(keys) < page.PrefetchRows {
			return err
		}
		after = keys[len(keys)-1]
	}
}

// isOf reports whether the index was built from a snapshot's store. The snapshot must be the newer of the two.
func (x *index) isOf(s *percolator.Snapshot) bool {
	return x.Store == identity.Get(s, "") && documents.Knows(s, x.Cursor)
}

// openCurrent returns the index in a folder once it has caught up. The caller resets it, even after an error.
func openCurrent(ctx context.Context, ix page.Index, dir string) (*index, error) {
	if err := prepare(ctx, ix); err != nil {
		return &index{}, err
	}
	x, current := openIndex(dir), false
	err := ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		current = x.isOf(s) && x.Cursor == documents.End(s)
		return nil
	})
	if err != nil || current {
		return x, err
	}
	x.reset()
	err = withLock(ctx, dir, func() error {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		x = openIndex(dir)
		return ix.DB().View(ctx, func(s *percolator.Snapshot) error {
			return safely(func() error { return x.update(ix, s) })
		})
	})
	return x, err
}

// withLock keeps out the other writers of a folder, in this process and in others.
func withLock(ctx context.Context, dir string, do func() error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	return errors.Join(do(), lock.Unlock())
}

// discard deletes an index, with all the words in it.
func discard(ctx context.Context, dir string) error {
	return withLock(ctx, dir, func() error { return os.RemoveAll(dir) })
}

// segmentBytes is about how much text goes into a new segment. Making one takes many times that in memory.
const segmentBytes = 1 << 20

func (x *index) update(ix page.Index, s *percolator.Snapshot) error {
	changed := changedSince(s, x.Cursor)
	if !x.isOf(s) {
		x.reset()
		if err := x.removeStrays(); err != nil {
			return err
		}
		changed = documents.Stored.Scan(s, percolator.Table(documents.Stored.Table))
	}
	w := newWriter(x)
	progress := page.NewProgress(ix, "indexing pages for search")
	for key, content := range changed {
		var e *entry
		var digest uint64
		if content.Text != "" {
			e = entryOf(s, key, content)
			digest = e.digest()
		}
		lacks, err := x.displace(key, digest)
		s.Fail(damaged(err))
		if s.Err() != nil {
			break
		}
		if lacks && e != nil {
			w.add(e)
		}
		progress(1)
	}
	x.Store, x.Cursor = identity.Get(s, ""), documents.End(s)
	if err := errors.Join(w.finish(), s.Err()); err != nil {
		return err
	}
	return x.commit()
}

func changedSince(s *percolator.Snapshot, cursor documents.Cursor) iter.Seq2[string, documents.Content] {
	return func(yield func(string, documents.Content) bool) {
		changed := map[string]bool{}
		for key := range documents.Changed(s, cursor) {
			changed[key] = true
		}
		for keys := range slices.Chunk(slices.Sorted(maps.Keys(changed)), page.PrefetchRows) {
			s.PrefetchRows(keys, documents.Stored.Column)
			for _, key := range keys {
				if !yield(key, documents.Stored.Get(s, key)) {
					return
				}
			}
		}
	}
}

// writer makes segments on every processor, and adds them to the index at the end.
type writer struct {
	index   *index
	waiting []*entry
	bytes   int
	workers errgroup.Group

	mu        sync.Mutex
	segments  []*segment
	summaries []summary
}

func newWriter(x *index) *writer {
	w := &writer{index: x}
	w.workers.SetLimit(runtime.GOMAXPROCS(0))
	return w
}

func (w *writer) add(e *entry) {
	w.waiting = append(w.waiting, e)
	for _, lines := range e.Lines {
		for _, line := range lines {
			w.bytes += len(line)
		}
	}
	if w.bytes >= segmentBytes {
		w.flush()
	}
}

func (w *writer) flush() {
	entries := w.waiting
	w.waiting, w.bytes = nil, 0
	w.workers.Go(func() error {
		s, summaries, err := w.index.writeSegment(entries)
		if err != nil {
			return err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.segments, w.summaries = append(w.segments, s), append(w.summaries, summaries...)
		return nil
	})
}

func (w *writer) finish() error {
	if w.waiting != nil {
		w.flush()
	}
	err := w.workers.Wait()
	w.index.segments = append(w.index.segments, w.segments...)
	for _, s := range w.summaries {
		w.index.count(s, +1)
	}
	return err
}
