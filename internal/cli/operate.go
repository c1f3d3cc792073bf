package cli

import (
	"context"
	"errors"
	"runtime"

	"github.com/spf13/cobra"

	"example.com/percolator/config"
	"example.com/percolator/internal/server"
	"example.com/percolator/internal/server/holder"
	"example.com/percolator/observers"
)

func (a *app) serve() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve [--listen ADDR]",
		Short: "Run the daemon: workers, scheduled recrawls, the API and the web page",
		Long:  "Run the daemon until SIGINT or SIGTERM. It prints a link that opens the web page; the link holds the API's token.",
		Example: `  percolator serve
  percolator serve --listen 127.0.0.1:8080`,
	}
	cmd.Flags().String("listen", config.Default().Listen, "the `ADDR` of the API and the web page; port 0 picks a free one")
	return a.command(cmd, func(ctx context.Context, _ []string) error {
		addSpareThreads()
		err := holder.Serve(ctx, a.config, a.log, func(url, login string) {
			// The daemon is of use even if no one reads this.
			if a.json {
				_ = a.encode(struct {
					URL   string `json:"url"`
					Login string `json:"login"`
				}{url, login})
			} else {
				_ = a.line("Open %s", login)
			}
			_ = a.Flush()
		})
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
}

func (a *app) verify() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "verify",
		Short:   "Check every derived value against the stored bodies and seeds",
		Long:    "Recompute every derived value from the stored bodies and seeds, in one snapshot, and print those that differ.",
		Example: "  percolator wait && percolator verify",
	}, func(ctx context.Context, _ []string) error {
		found, err := printList(ctx, a, server.Verify, server.None{}, "", func(d observers.Difference) error {
			return a.line("%s  %s: stored %q, expected %q", inline(d.URL), d.Field, d.Stored, d.Expected)
		})
		switch {
		case found > 0 && (err == nil || errors.Is(err, errClosedPipe)):
			return failed("restore a backup, or ingest the seeds into a new folder", "found %s", count(found, "difference"))
		case err == nil:
			a.note("No differences.")
		}
		return err
	})
}

func (a *app) retry() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "retry",
		Short:   "Try again the rows on which an observer kept failing",
		Long:    "Give the parked rows that 'status' lists a fresh set of attempts. A daemon or 'wait' then runs them.",
		Example: "  percolator retry && percolator wait",
	}, func(ctx context.Context, _ []string) error {
		return printOne(ctx, a, server.Retry, server.None{}, func(r server.Retried) error {
			return a.line("%s queued again", count(r.Rows, "parked row"))
		})
	})
}

func (a *app) settings() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [--daemon]",
		Short: "Print the settings in force",
		Long:  "Print the settings that flags, PERCOLATOR_* variables and the file come to, with credentials hidden.",
		Example: `  percolator config
  percolator config --daemon`,
	}
	daemon := cmd.Flags().Bool("daemon", false, "print those of the running daemon, which hold for the work that it does")
	return a.command(cmd, func(ctx context.Context, _ []string) error {
		settings := a.config.Settings()
		if *daemon {
			if !holder.DaemonRunning(a.config) {
				return failed("leave out --daemon", "no daemon holds the store in %s", a.config.Data)
			}
			settings = nil
			if err := server.Settings.Each(ctx, a.client, server.None{}, func(s config.Setting) error {
				settings = append(settings, s)
				return nil
			}); err != nil {
				return err
			}
		}
		return a.table(func(row func(...any)) {
			for _, s := range settings {
				if a.json {
					_ = a.encode(s) // the buffer keeps the error
				} else {
					row(s.Key, s.Value)
				}
			}
		})
	})
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return a.encode(server.Build{Version: server.Version()})
			}
			return a.line("percolator %s (%s, %s/%s)", server.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
