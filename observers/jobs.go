package observers

import (
	"context"
	"iter"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Job implements [page.JobReader].
func (ix *Index) Job(r percolator.Reader, id uuid.UUID) (Job, error) {
	j, err := jobs.Find(r, id)
	return j.Public(), err
}

// JobSeeds implements [page.JobReader].
func (ix *Index) JobSeeds(r percolator.Reader, id uuid.UUID) iter.Seq[string] {
	return jobs.Record{ID: id}.Seeds(r)
}

// JobPending implements [page.JobReader].
func (ix *Index) JobPending(ctx context.Context, id uuid.UUID) (bool, error) {
	j, err := ix.findJob(ctx, id)
	if err != nil {
		return false, err
	}
	return ix.db.Pending(ctx, j.Awaits...)
}

func (ix *Index) findJob(ctx context.Context, id uuid.UUID) (j jobs.Record, err error) {
	err = ix.db.View(ctx, func(s *percolator.Snapshot) (err error) {
		j, err = jobs.Find(s, id)
		return err
	})
	return j, err
}

// endJobs notes the end of the jobs that no one waits for.
func (ix *Index) endJobs(ctx context.Context) error {
	pause := min(max(ix.options.RecrawlMin, 10*time.Millisecond), time.Second)
	page.Repeat(ctx, ix, pause, "could not note the jobs that have ended", func() error { return jobs.EndSettled(ctx, ix.db) })
	return nil
}
