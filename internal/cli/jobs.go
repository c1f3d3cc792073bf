package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
)

func (a *app) refresh() server.Operation {
	return api.Command[*server.Service, server.RefreshRequest]{
		Command: "refresh [URL...]",
		Summary: "Revalidate pages now",
		Help:    "Ask whether the given pages, one site or all pages have changed, and wait until that has settled.",
		Example: `percolator refresh
percolator refresh https://example.com/news
percolator refresh --site https://example.com/`,
		Group: api.GroupCrawl,
		Run: func(ctx context.Context, t api.Terminal, q server.RefreshRequest) error {
			if len(q.URLs) > 0 && q.Site != "" {
				return api.Usage("give URLs or --site, not both")
			}
			job, err := server.Refresh.Call(ctx, t, q)
			if err != nil {
				return err
			}
			return a.await(ctx, job.ID)
		},
	}
}

func (a *app) stopCrawl() server.Operation {
	return api.Command[*server.Service, server.StopRequest]{
		Command: "stop URL",
		Summary: "Stop a site's crawl, and keep the pages that it has",
		Help:    "Stop a site's crawl. The pages that have answered stay, and the others are skipped until 'refresh' or 'ingest' resumes the site.",
		Example: "percolator stop https://example.com/",
		Group:   api.GroupCrawl,
		Run: func(ctx context.Context, t api.Terminal, q server.StopRequest) error {
			job, err := server.Stop.Call(ctx, t, q)
			if err != nil {
				return err
			}
			return a.await(ctx, job.ID)
		},
	}
}

func (a *app) forget() server.Operation {
	return api.Command[*server.Service, server.ForgetRequest]{
		Command: "forget [URL...] [--orphans] [--site URL]",
		Summary: "Remove seeds, or delete the orphans",
		Help:    "Remove seeds. The pages that only they led to become orphans, whose bodies stay until --orphans deletes them.",
		Example: `percolator forget https://example.com/
percolator forget --orphans`,
		Group: api.GroupCrawl,
		Run: func(ctx context.Context, t api.Terminal, q server.ForgetRequest) error {
			if q.Orphans == (len(q.URLs) > 0) || !q.Orphans && q.Site != "" {
				return api.Usage("give either URLs, or --orphans with or without --site")
			}
			job, err := server.Forget.Call(ctx, t, q)
			if err != nil {
				return err
			}
			switch orphans := api.Count(job.Targets-job.Excluded, "orphan"); {
			case job.Excluded > 0:
				t.Note("Deleted %s, and what was stored of %s.", orphans, api.Count(job.Excluded, "excluded page"))
			case q.Orphans:
				t.Note("Deleted %s.", orphans)
			}
			return a.await(ctx, job.ID)
		},
	}
}

type waitArguments struct {
	Job *string `json:"job,omitzero"`
}

func (a *app) wait() server.Operation {
	return api.Command[*server.Service, waitArguments]{
		Command: "wait [JOB]",
		Summary: "Wait for one job, or for all",
		Help:    "Wait for one job, or for all. With no daemon running, this does the work.",
		Example: `percolator wait "$(percolator ingest --detach https://example.com/)"`,
		Group:   api.GroupCrawl,
		Run: func(ctx context.Context, _ api.Terminal, q waitArguments) error {
			if q.Job == nil {
				return a.await(ctx, uuid.Nil)
			}
			job, err := uuid.Parse(strings.TrimSpace(*q.Job))
			if err != nil || job == uuid.Nil {
				return &api.Exit{Status: api.StatusUsage, Cause: errors.New("that is not the id of a job"), Hint: "'percolator status' lists the jobs"}
			}
			return a.await(ctx, job)
		},
	}
}

// await waits for a job, with progress, and says how it ended.
func (a *app) await(ctx context.Context, job uuid.UUID) error {
	began := time.Now()
	stopProgress := a.showProgress(ctx)
	var outcome observers.Outcome
	err := api.Resume(ctx, func() (err error) {
		outcome, err = server.Wait.Call(ctx, a, server.WaitRequest{Job: job})
		return err
	})
	stopProgress()
	if err != nil {
		return err
	}
	if a.json {
		err = api.WriteJSON(a, outcome)
	} else {
		a.Note("Settled in %.1fs. The index has %s.", time.Since(began).Seconds(), summarize(outcome.Pages, outcome.Stale))
	}
	a.noteTrouble(outcome)
	return cmp.Or(verdict(outcome), err)
}
