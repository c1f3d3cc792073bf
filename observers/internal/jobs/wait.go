package jobs

import (
	"context"
	"time"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Wait returns once the job has settled and is durable.
func (j *Record) Wait(ctx context.Context, db *percolator.DB) error {
	if err := db.Wait(ctx, j.Awaits...); err != nil || !j.Ended.IsZero() {
		return err
	}
	j.Ended = time.Now().UTC()
	return end(ctx, db, *j)
}

// WaitForAll waits for all work but the schedule's own fetches, which never end.
func WaitForAll(ctx context.Context, db *percolator.DB) error {
	tags, err := db.PendingTags(ctx)
	if err != nil {
		return err
	}
	// An open job may have nothing left but parked rows, which must be reported.
	err = db.View(ctx, func(s *percolator.Snapshot) error {
		for _, j := range openJobs(s, "", page.PrefetchRows) {
			tags = append(tags, j.Tag)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := db.Wait(ctx, append(tags, percolator.BackfillTag)...); err != nil {
		return err
	}
	return EndSettled(ctx, db)
}

// settled returns the time now if the job has no work left, and otherwise the zero time.
func (j Record) settled(ctx context.Context, db *percolator.DB) (time.Time, error) {
	if pending, err := db.Pending(ctx, j.Awaits...); pending || err != nil {
		return time.Time{}, err
	}
	return time.Now().UTC(), nil
}

// EndSettled notes the end of each job that has settled with no one waiting for it.
func EndSettled(ctx context.Context, db *percolator.DB) error {
	for after := ""; ; {
		var some, ended []Record
		err := db.View(ctx, func(s *percolator.Snapshot) error {
			some = openJobs(s, after, page.PrefetchRows)
			return nil
		})
		if err != nil || len(some) == 0 {
			return err
		}
		for _, j := range some {
			if j.Ended, err = j.settled(ctx, db); err != nil {
				return err
			}
			if !j.Ended.IsZero() {
				ended = append(ended, j)
			}
		}
		if err := end(ctx, db, ended...); err != nil {
			return err
		}
		after = page.TagRow(some[len(some)-1].Tag)
	}
}

func end(ctx context.Context, db *percolator.DB, ended ...Record) error {
	return db.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		for _, j := range ended {
			// A job that has taken more seeds meanwhile has not ended.
			if stored := records.Get(tx, rowOf(j.ID)); stored.Targets == j.Targets && stored.Ended.IsZero() {
				j.store(tx)
			}
		}
		return nil
	})
}
