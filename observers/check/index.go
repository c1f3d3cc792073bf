package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/folder"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/audit"
	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// index is the index of one folder or site.
type index struct {
	*observers.Index
	store  *pebblestore.Store
	folder *folder.Folder // nil for a site
}

func (ix *index) open(ctx context.Context, dir string, options observers.Options, external bool) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if ix.store, err = pebblestore.Open(dir); errors.Is(err, pebblestore.ErrLocked) {
		return api.Errorf(api.CodeBusy, "give each check that runs at the same time its own --data", "another check is using %s", dir)
	} else if err != nil {
		return err
	}
	if ix.folder != nil {
		var outside fetch.Fetcher
		if external {
			if outside, err = fetch.NewClient(options.Fetch); err != nil {
				return err
			}
		}
		options.Fetcher = ix.folder.Fetcher(outside)
	}
	options.Bare = true
	ix.Index, err = observers.Open(ctx, ix.store, options, audit.Feature)
	return err
}

func (ix *index) close() (err error) {
	if ix.Index != nil {
		err = ix.Close()
	}
	if ix.store != nil {
		err = errors.Join(err, ix.store.Close())
	}
	if ix.folder != nil {
		err = errors.Join(err, ix.folder.Close())
	}
	return err
}

// pages returns the keys of the folder's HTML files.
func (ix *index) pages() (keys []string) {
	for _, file := range ix.folder.Files {
		if file.IsPage() {
			keys = append(keys, ix.folder.URL(file.Name))
		}
	}
	return keys
}

// listing has the folder's files as the index has them. It is absent while that is in doubt.
var listing = percolator.ColumnOf[[]folder.File]("folder", "")

// readFolder makes each HTML file a seed, so that none depends on a link or draws on a budget.
func (ix *index) readFolder(ctx context.Context, settings observers.Settings) error {
	var before []folder.File
	err := ix.DB().UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		before = listing.Get(tx, "")
		listing.Delete(tx, "")
		return nil
	})
	if err != nil {
		return err
	}
	files := ix.folder.Files
	sameNames := slices.EqualFunc(before, files, func(a, b folder.File) bool { return a.Name == b.Name && a.Refused == b.Refused })
	if sameNames && !*settings.CheckExternal {
		err = ix.readEdits(ctx, before)
	} else {
		err = ix.crawl(ctx, ix.pages(), settings)
	}
	if err != nil {
		return err
	}
	return ix.DB().UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		listing.Put(tx, "", files)
		return nil
	})
}

func (ix *index) readEdits(ctx context.Context, before []folder.File) error {
	var edited []string
	for i, file := range ix.folder.Files {
		if file != before[i] && file.IsPage() {
			edited = append(edited, ix.folder.URL(file.Name))
		}
	}
	if edited == nil {
		return nil
	}
	job, err := ix.Refresh(ctx, observers.Refresh{URLs: edited, Accept: true})
	return ix.finish(ctx, job, err)
}

// crawl makes these the seeds, and brings all that they lead to up to date. No loss is held back.
func (ix *index) crawl(ctx context.Context, seeds []string, settings observers.Settings) error {
	var kept, removed []string
	slices.Sort(seeds)
	err := ix.Seeds(ctx, func(seed observers.Seed) error {
		if _, found := slices.BinarySearch(seeds, seed.URL); found {
			kept = append(kept, seed.URL)
		} else {
			removed = append(removed, seed.URL)
		}
		return nil
	})
	added := slices.DeleteFunc(seeds, func(key string) bool {
		_, found := slices.BinarySearch(kept, key)
		return found
	})
	if err == nil && len(removed) > 0 {
		job, begun := ix.Forget(ctx, removed)
		err = ix.finish(ctx, job, begun)
	}
	if err == nil && len(kept) > 0 {
		job, begun := ix.Refresh(ctx, observers.Refresh{Accept: true})
		err = ix.finish(ctx, job, begun)
	}
	if err == nil && len(added) > 0 {
		job, begun := ix.Ingest(ctx, slices.Values(added), settings)
		err = ix.finish(ctx, job, begun)
	}
	return err
}

// finish does the work of a job that was begun with no error. It fails if a seed or a page could not be read.
func (ix *index) finish(ctx context.Context, job observers.Job, begun error) error {
	if begun != nil {
		return begun
	}
	if err := ix.DB().Settle(ctx); err != nil {
		return err
	}
	outcome, err := ix.Wait(ctx, job.ID)
	for _, failure := range slices.Concat(outcome.Failures, outcome.Problems) {
		err = errors.Join(err, fmt.Errorf("could not check %s: %s", shown(failure.URL), failure.Reason))
	}
	return err
}
