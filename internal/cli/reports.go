package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers"
	"example.com/percolator/percolator/feed"
)

// reportFlags are those that every report takes.
type reportFlags struct {
	server.SiteRequest
	format server.Format
}

func newReportFlags(cmd *cobra.Command) *reportFlags {
	r := &reportFlags{}
	siteFlag(cmd, &r.Site)
	formatFlag(cmd, &r.format)
	return r
}

func (a *app) broken() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "broken [--exit-code]",
		Short: "List broken links with the pages that hold them",
		Example: `  percolator broken --site https://example.com/ --exit-code
  percolator broken --format csv > broken.csv`,
	}
	r := newReportFlags(cmd)
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with status 3 if any is found")
	return a.command(cmd, func(ctx context.Context, _ []string) error {
		found, err := printList(ctx, a, server.Broken, r.SiteRequest, r.format, func(b observers.BrokenTarget) error {
			err := a.line("%s  (%s)", inline(b.URL), inline(b.Reason))
			for _, from := range b.Referrers {
				if from.Text == "" {
					err = a.line("    from %s", from.From)
				} else {
					err = a.line(`    from %s  "%s"`, from.From, inline(from.Text))
				}
			}
			return err
		})
		if *exitCode && found > 0 && (err == nil || errors.Is(err, errClosedPipe)) {
			return &exit{status: statusBroken}
		}
		return err
	})
}

func (a *app) duplicates() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "duplicates",
		Short:   "List clusters of exact and of near duplicates",
		Long:    "List clusters of exact and of near duplicates. Each is headed by its canonical page: the shallowest, then the shortest key.",
		Example: "  percolator duplicates --site https://example.com/",
	}
	r := newReportFlags(cmd)
	return a.command(cmd, func(ctx context.Context, _ []string) error {
		return printAll(ctx, a, server.Duplicates, r.SiteRequest, r.format, func(c observers.Cluster) error {
			err := a.line("%-5s  %s", c.Kind, c.Canonical)
			for _, page := range c.Pages {
				if page != c.Canonical {
					err = a.line("       %s", page)
				}
			}
			return err
		})
	})
}

func (a *app) orphans() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "orphans",
		Short:   "List the pages that were fetched once and are now unreachable",
		Example: "  percolator orphans --site https://example.com/",
	}
	r := newReportFlags(cmd)
	return a.command(cmd, func(ctx context.Context, _ []string) error {
		return printAll(ctx, a, server.Orphans, r.SiteRequest, r.format, func(p observers.Page) error { return a.line("%s", p.URL) })
	})
}

func (a *app) changes() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "changes [--since CURSOR] [--follow]",
		Short: "Print the change feed",
		Long:  "Print the change feed: each record's cursor, time, kind and key.",
		Example: `  percolator changes --since 1200
  percolator changes --follow --json`,
	}
	r := newReportFlags(cmd)
	var q server.ChangesRequest
	since := cmd.Flags().Uint64("since", 0, "start after the record with this `CURSOR`")
	cmd.Flags().BoolVar(&q.Follow, "follow", false, "go on printing new records until interrupted")
	return a.command(cmd, func(ctx context.Context, _ []string) error {
		if cmd.Flags().Changed("since") {
			q.Since = (*feed.Cursor)(since)
		}
		if q.SiteRequest = r.SiteRequest; q.Follow {
			return a.follow(ctx, q, a.format(r.format))
		}
		return printAll(ctx, a, server.Changes, q, r.format, a.printChange)
	})
}

func (a *app) printChange(c observers.Change) error {
	if c.To != "" {
		c.URL += " -> " + c.To
	}
	return a.line("%-8d %s  %-7s  %s", c.Cursor, server.Timestamp(&c.Time), c.Kind, c.URL)
}

// follow prints the feed without end, going on from its cursor when the holder changes.
func (a *app) follow(ctx context.Context, q server.ChangesRequest, format server.Format) (err error) {
	emit := a.printChange
	if format != forPeople {
		if emit, err = server.Changes.Encoder(a, format); err != nil {
			return err
		}
	}
	err = server.Resume(ctx, func() error {
		return server.Changes.Each(ctx, a.client, q, func(c observers.Change) error {
			q.Since = &c.Cursor
			return errors.Join(emit(c), a.Flush())
		})
	})
	if ctx.Err() != nil {
		return &exit{status: statusDone}
	}
	return err
}

func (a *app) export() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export pages|links [--format jsonl|csv]",
		Short: "Print all reachable pages, or all links, from one snapshot",
		Example: `  percolator export pages > pages.jsonl
  percolator export links --site https://example.com/ --format csv`,
		Args:      arguments(1, 1),
		ValidArgs: []string{"pages", "links"},
	}
	r := reportFlags{format: server.JSONLines}
	siteFlag(cmd, &r.Site)
	choiceFlag(cmd, &r.format, "format", "how to print", server.JSONLines, server.CSV)
	return a.command(cmd, func(ctx context.Context, args []string) error {
		switch args[0] {
		case "pages":
			return printAll(ctx, a, server.ExportPages, r.SiteRequest, r.format, nil)
		case "links":
			return printAll(ctx, a, server.ExportLinks, r.SiteRequest, r.format, nil)
		}
		return usage("export takes pages or links, not %q", args[0])
	})
}
