package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers"
)

func (a *app) status() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "status",
		Short:   "Show the sites, the jobs, pages by state and each observer's backlog",
		Example: "  percolator status --json",
	}, func(ctx context.Context, _ []string) error {
		return printOne(ctx, a, server.Status, server.None{}, func(s observers.Status) error {
			return a.table(func(row func(...any)) { layOutStatus(s, row) })
		})
	})
}

// layOutStatus makes several tables. An empty row ends one, and with it its alignment.
func layOutStatus(s observers.Status, row func(...any)) {
	heading := func(rows int, cells ...any) {
		if rows > 0 {
			row()
			row(cells...)
		}
	}
	row("Index", census(s.Pages))
	row("Feed cursor", s.Cursor)

	heading(len(s.Sites), "SITE", "SEEDS", "PAGES")
	for _, site := range s.Sites {
		pages := census(site.Pages)
		if site.BudgetSpent {
			pages += "; the --max-pages budget is spent, so a fresh crawl may take other pages"
		}
		row(site.Name, site.Seeds, pages)
	}
	if s.MoreSites {
		row("and more sites")
	}

	heading(len(s.Jobs), "JOB", "KIND", "TARGETS", "STARTED", "ENDED")
	for _, job := range s.Jobs {
		row(job.ID, job.Kind, job.Targets, server.Timestamp(&job.Started), cmp.Or(server.Timestamp(job.Ended), "open"))
	}

	heading(len(s.Observers), "OBSERVER", "BACKLOG", "RUNS", "FAILURES", "PARKED")
	for _, o := range s.Observers {
		row(o.Name, o.Backlog, o.Runs, o.Failures, o.Parked)
	}

	heading(len(s.Parked), "PARKED ROW", "OBSERVER", "ERROR")
	for _, p := range s.Parked {
		row(p.Row, p.Observer, p.Error)
	}
}
