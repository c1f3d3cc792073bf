package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers"
)

func (a *app) refresh() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refresh [URL...]",
		Short: "Revalidate pages now",
		Long:  "Ask whether the given pages, one site or all pages have changed, and wait until that has settled.",
		Example: `  percolator refresh
  percolator refresh https://example.com/news
  percolator refresh --site https://example.com/`,
		Args: arguments(0, many),
	}
	var q server.RefreshRequest
	siteFlag(cmd, &q.Site)
	return a.command(cmd, withKeys(func(ctx context.Context, keys []server.Key) error {
		if q.URLs = keys; len(keys) > 0 && q.Site != "" {
			return usage("give URLs or --site, not both")
		}
		job, err := server.Refresh.Call(ctx, a.client, q)
		if err != nil {
			return err
		}
		return a.await(ctx, job.ID)
	}))
}

func (a *app) forget() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget URL... | --orphans",
		Short: "Remove seeds, or delete the orphans",
		Long:  "Remove seeds. The pages that only they led to become orphans, whose bodies stay until --orphans deletes them.",
		Example: `  percolator forget https://example.com/
  percolator forget --orphans`,
		Args: arguments(0, many),
	}
	orphans := cmd.Flags().Bool("orphans", false, "delete the orphans with their stored bodies")
	return a.command(cmd, withKeys(func(ctx context.Context, keys []server.Key) error {
		if *orphans == (len(keys) > 0) {
			return usage("give either URLs or --orphans")
		}
		job, err := server.Forget.Call(ctx, a.client, server.ForgetRequest{URLs: keys, Orphans: *orphans})
		if err != nil {
			return err
		}
		if *orphans {
			a.note("Deleted %s.", count(job.Targets, "orphan"))
		}
		return a.await(ctx, job.ID)
	}))
}

func (a *app) wait() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "wait [JOB]",
		Short:   "Wait for one job, or for all",
		Long:    "Wait for one job, or for all. With no daemon running, this does the work.",
		Example: `  percolator wait "$(percolator ingest --detach https://example.com/)"`,
		Args:    arguments(0, 1),
	}, func(ctx context.Context, args []string) (err error) {
		var job uuid.UUID
		if len(args) > 0 {
			if job, err = uuid.Parse(strings.TrimSpace(args[0])); err != nil || job == uuid.Nil {
				return &exit{statusUsage, errors.New("that is not the id of a job"), "'percolator status' lists the jobs"}
			}
		}
		return a.await(ctx, job)
	})
}

func (a *app) seeds() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "seeds",
		Short:   "List the seeds",
		Example: "  percolator seeds > seeds.txt",
	}, func(ctx context.Context, _ []string) error {
		return printKeys(ctx, a, server.Seeds, server.None{}, func(s observers.Seed) string { return s.URL })
	})
}

// await waits for a job, with progress, and says how it ended.
func (a *app) await(ctx context.Context, job uuid.UUID) error {
	began := time.Now()
	stopProgress := a.showProgress(ctx)
	var outcome observers.Outcome
	err := server.Resume(ctx, func() (err error) {
		outcome, err = server.Wait.Call(ctx, a.client, server.WaitRequest{Job: job})
		return err
	})
	stopProgress()
	if err != nil {
		return err
	}
	if a.json {
		err = a.encode(outcome)
	} else {
		a.note("Settled in %.1fs. The index has %s.", time.Since(began).Seconds(), census(outcome.Pages))
	}
	for _, f := range outcome.Failures {
		a.note("%s: %s", f.URL, inline(f.Reason))
	}
	if outcome.Failed > 0 {
		return failed("a seed that failed stays: 'percolator refresh' tries it again, and 'percolator forget URL' removes it",
			"%s could not be fetched", count(outcome.Failed, "seed"))
	}
	return err
}

// census writes counts such as "3 pages (2 ok, 1 broken)".
func census(pages observers.Counts) string {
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
	return fmt.Sprintf("%s (%s)", count(total, "page"), strings.Join(parts, ", "))
}
