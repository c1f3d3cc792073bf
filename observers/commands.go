package observers

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/percolator/percolator"
)

// ingestSeeds is how many seeds or pages one transaction takes.
const ingestSeeds = 512

// Ingest adds seeds, in bounded memory, and returns their job once they are
// durable. A known seed has its site refreshed. Only the given settings are replaced.
func (ix *Index) Ingest(ctx context.Context, keys iter.Seq[string], given Settings) (Job, error) {
	if err := given.Validate(); err != nil {
		return Job{}, err
	}
	var j job
	add := func(some []string, more bool) (err error) {
		if j.targets == 0 {
			if j, err = ix.plan(ctx, IngestJob, some, more, func(s *percolator.Snapshot, key string) ([]string, error) {
				return []string{siteFor(s, key, given).name}, nil
			}); err != nil {
				return err
			}
		}
		j.targets += len(some)
		return ix.advance(ctx, j, func(tx *percolator.Tx) error {
			prefetchSeeds(tx.Snapshot, some, given)
			for _, key := range some {
				addSeed(tx, key, given, j)
			}
			return nil
		})
	}
	var some []string
	for key := range keys {
		if len(some) == ingestSeeds {
			if err := add(some, true); err != nil {
				return Job{}, err
			}
			some = some[:0]
		}
		some = append(some, key)
	}
	if len(some) == 0 {
		return Job{}, fmt.Errorf("%w: no seeds", ErrInvalid)
	}
	if err := add(some, false); err != nil {
		return Job{}, err
	}
	return j.public(), ix.db.Sync(ctx)
}

// plan makes a job on the sites that sitesOf finds for keys, or fails with its error.
func (ix *Index) plan(ctx context.Context, kind JobKind, keys []string, bulk bool, sitesOf func(*percolator.Snapshot, string) ([]string, error)) (job, error) {
	var names []string
	err := ix.db.View(ctx, func(s *percolator.Snapshot) error {
		prefetchSeeds(s, keys, Settings{})
		for _, key := range keys {
			found, err := sitesOf(s, key)
			if err != nil {
				return err
			}
			names = append(names, found...)
		}
		return nil
	})
	if err != nil {
		return job{}, err
	}
	return ix.newJob(ctx, kind, names, bulk, kind == RefreshJob)
}

// eachGroup does something to every key of a job, a bounded group to a transaction.
func (ix *Index) eachGroup(ctx context.Context, j *job, keys []string, do func(*percolator.Tx, string)) error {
	for some := range slices.Chunk(keys, ingestSeeds) {
		j.targets += len(some)
		err := ix.advance(ctx, *j, func(tx *percolator.Tx) error {
			for _, key := range some {
				do(tx, key)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Refresh revalidates pages now. The job is durable once [Index.Wait] returns.
func (ix *Index) Refresh(ctx context.Context, keys []string) (Job, error) {
	if len(keys) == 0 {
		return ix.RefreshSite(ctx, "")
	}
	j, err := ix.plan(ctx, RefreshJob, keys, false, func(s *percolator.Snapshot, key string) ([]string, error) {
		st, err := known(s, key)
		if err == nil && st.role != unknown && !st.fetched() {
			err = fmt.Errorf("%w: %s is not fetched: %s", ErrInvalid, key, st.reason)
		}
		return st.sites, err
	})
	if err != nil {
		return Job{}, err
	}
	// Repeating an interrupted refresh must finish it, though the pages now answer that they are unchanged.
	same := tagOf("pages", strings.Join(slices.Sorted(slices.Values(keys)), " "))
	j.awaits = append(j.awaits, same)
	err = ix.eachGroup(percolator.WithTags(ctx, same), &j, keys, func(tx *percolator.Tx, key string) {
		if requestFetch(tx, key, j.started); tx.Get(seeds.At(key)) != nil {
			tx.Set(j.seedCell(key), nil)
		}
	})
	return j.public(), err
}

// RefreshSite revalidates every page of the site that has key, or of all sites if key is empty.
func (ix *Index) RefreshSite(ctx context.Context, key string) (Job, error) {
	var in selection
	if err := ix.db.View(ctx, func(s *percolator.Snapshot) (err error) { in, err = selectSite(s, key); return err }); err != nil {
		return Job{}, err
	}
	j, err := ix.newJob(ctx, RefreshJob, in.sites, key == "", false)
	if err != nil {
		return Job{}, err
	}
	j.wholeSites = true
	return j.public(), ix.advance(ctx, j, func(tx *percolator.Tx) error {
		if key == "" {
			sweep{refresh: j.started}.start(tx)
		}
		for _, site := range in.sites {
			sweepSite(tx, site, sweep{refresh: j.started})
		}
		return nil
	})
}

// Forget removes seeds, durably. What only they led to becomes orphans as the job settles.
func (ix *Index) Forget(ctx context.Context, keys []string) (Job, error) {
	if len(keys) == 0 {
		return Job{}, fmt.Errorf("%w: no seeds", ErrInvalid)
	}
	j, err := ix.plan(ctx, ForgetJob, keys, false, func(s *percolator.Snapshot, key string) ([]string, error) {
		if found, ok := seeds.find(s, key); ok {
			return []string{found.site}, nil
		}
		return nil, fmt.Errorf("seed %s: %w", key, ErrNotFound)
	})
	if err == nil {
		err = ix.eachGroup(ctx, &j, keys, func(tx *percolator.Tx, key string) {
			replaceSeed(tx, key, seeds.get(tx.Snapshot, key), seed{})
		})
	}
	if err != nil {
		return Job{}, err
	}
	return j.public(), ix.db.Sync(ctx)
}

// ForgetOrphans deletes the orphans with their stored bodies, durably. The job's targets count them.
func (ix *Index) ForgetOrphans(ctx context.Context) (Job, error) {
	j, err := ix.newJob(ctx, ForgetJob, nil, false, false)
	if err == nil {
		err = ix.advance(ctx, j, func(*percolator.Tx) error { return nil })
	}
	for rest := percolator.Table(orphans.Table); err == nil; {
		var some []string
		err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
			for cell := range s.Scan(rest) {
				if some = append(some, cell.Row); len(some) == ingestSeeds {
					break
				}
			}
			return nil
		})
		if err != nil || len(some) == 0 {
			break
		}
		rest = rest.After(some[len(some)-1])
		err = ix.eachGroup(ctx, &j, some, func(tx *percolator.Tx, key string) {
			if standings.get(tx.Snapshot, key).role == orphaned {
				erase(tx, key)
			}
		})
	}
	if err != nil {
		return Job{}, err
	}
	return j.public(), ix.db.Sync(ctx)
}
