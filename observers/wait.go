package observers

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/percolator"
)

// listedFailures is the most seeds that an [Outcome] names.
const listedFailures = 100

// Outcome is how a job ended.
type Outcome struct {
	Job      *Job          `json:"job,omitempty"`
	Pages    Counts        `json:"pages"`        // in the whole index
	Failed   int           `json:"failed_seeds"` // seeds that could not be fetched
	Failures []SeedFailure `json:"failures"`     // the first of them
}

// SeedFailure says why a seed could not be fetched.
type SeedFailure struct {
	URL    string `json:"url"`
	Reason string `json:"reason"`
}

// Wait returns once a job has settled and is durable, or every job if id is
// [uuid.Nil]. Some process must be running the observers.
func (ix *Index) Wait(ctx context.Context, id uuid.UUID) (Outcome, error) {
	j, err := ix.awaited(ctx, id)
	if err == nil {
		err = ix.db.Wait(ctx, j.awaits...)
	}
	outcome := Outcome{Failures: []SeedFailure{}}
	if err == nil && id != uuid.Nil {
		err = ix.markEnded(ctx, &j)
		outcome.Job = new(j.public())
	}
	if err != nil {
		return outcome, err
	}
	err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
		outcome.Pages = censuses.get(s, "").counts()
		for cell := range s.Scan(percolator.Row(jobSeedsTable, id.String())) {
			outcome.checkSeed(s, cell.Column)
		}
		if j.wholeSites {
			for cell, value := range s.Scan(percolator.Table(seeds.Table)) {
				if j.bulk || slices.Contains(j.sites, seeds.decode(s, cell.Row, value).site) {
					outcome.checkSeed(s, cell.Row)
				}
			}
		}
		return nil
	})
	return outcome, err
}

func (ix *Index) awaited(ctx context.Context, id uuid.UUID) (j job, err error) {
	if id == uuid.Nil {
		j.awaits, err = ix.openTags(ctx)
		return j, err
	}
	err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
		if j = jobs.get(s, id.String()); j.id != id {
			return fmt.Errorf("job %s: %w", id, ErrNotFound)
		}
		return nil
	})
	return j, err
}

// checkSeed notes a failure unless the seed, or where it redirects, answered well.
func (o *Outcome) checkSeed(s *percolator.Snapshot, key string) {
	if s.Get(seeds.At(key)) == nil {
		return
	}
	at := key
	for range fetch.MaxRedirects + 1 {
		sum := summaries.get(s, at)
		if failing := visits.get(s, at).failure.reason != ""; failing || sum.state == Broken || sum.state == Blocked {
			if o.Failed++; at != key {
				sum.reason = "it redirects to " + at + ": " + sum.reason
			}
			if len(o.Failures) < listedFailures {
				o.Failures = append(o.Failures, SeedFailure{key, sum.reason})
			}
			return
		}
		if at = documents.get(s, at).location; at == "" {
			return
		}
	}
}
