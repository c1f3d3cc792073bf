package cli

import (
	"context"
	"errors"
	"fmt"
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

func (a *app) forget() server.Operation {
	return api.Command[*server.Service, server.ForgetRequest]{
		Command: "forget [URL...] [--orphans]",
		Summary: "Remove seeds, or delete the orphans",
		Help:    "Remove seeds. The pages that only they led to become orphans, whose bodies stay until --orphans deletes them.",
		Example: `percolator forget https://example.com/
percolator forget --orphans`,
		Group: api.GroupCrawl,
		Run: func(ctx context.Context, t api.Terminal, q server.ForgetRequest) error {
			if q.Orphans == (len(q.URLs) > 0) {
				return api.Usage("give either URLs or --orphans")
			}
			job, err := server.Forget.Call(ctx, t, q)
			if err != nil {
				return err
			}
			if q.Orphans {
				t.Note("Deleted %s.", api.Count(job.Targets, "orphan"))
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
		a.Note("Settled in %.1fs. The index has %s.", time.Since(began).Seconds(), summarize(outcome.Pages))
	}
	for _, f := range outcome.Failures {
		a.Note("%s: %s", f.URL, api.Inline(f.Reason))
	}
	if outcome.Failed > 0 {
		return failed("a seed that failed stays: 'percolator refresh' tries it again, and 'percolator forget URL' removes it",
			"%s could not be fetched", api.Count(outcome.Failed, "seed"))
	}
	return err
}

// summarize writes counts such as "3 pages (2 ok, 1 broken)".
func summarize(pages observers.Counts) string {
	var parts []string
	total := 0
	for _, state := range observers.States {
		if n := pages[state]; n > 0 {
			parts, total = append(parts, fmt.Sprint(n, " ", state)), total+n
		}
	}
	if total == 0 {
		return "no pages"
	}
	return fmt.Sprintf("%s (%s)", api.Count(total, "page"), strings.Join(parts, ", "))
}
