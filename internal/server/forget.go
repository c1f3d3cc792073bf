package server

import (
	"context"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
)

// Forgotten is the job of a [Forget].
type Forgotten struct {
	observers.Job
	// Excluded counts the targets that were excluded pages, and not orphans or seeds.
	Excluded int `json:"excluded"`
}

func forget(ctx context.Context, s *Service, q ForgetRequest) (f Forgotten, err error) {
	switch site := string(q.Site); {
	case q.Orphans == (len(q.URLs) > 0) || !q.Orphans && site != "":
		err = api.Invalid("give either urls, or orphans with or without a site")
	case !q.Orphans:
		f.Job, err = s.index.Forget(ctx, keys(q.URLs))
	case q.KeepExcluded:
		f.Job, err = s.index.ForgetOnlyOrphans(ctx, site)
	default:
		return forgetOrphansAndExcluded(ctx, s.index, site)
	}
	return f, err
}

func forgetOrphansAndExcluded(ctx context.Context, ix *observers.Index, site string) (Forgotten, error) {
	orphans, err := ix.CountOrphans(ctx, site)
	if err != nil {
		return Forgotten{}, err
	}
	job, err := ix.ForgetOrphans(ctx, site)
	return Forgotten{job, max(job.Targets-orphans, 0)}, err
}
