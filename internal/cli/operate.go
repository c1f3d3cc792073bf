package cli

import (
	"context"
	"errors"
	"runtime"

	"github.com/spf13/cobra"

	"example.com/percolator/config"
	"example.com/percolator/internal/server"
	"example.com/percolator/internal/server/holder"
	"example.com/percolator/observers/api"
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
		abortOnCrash()
		err := holder.Serve(ctx, a.config, a.log, a.features, func(url, login string) {
			// The daemon is of use even if no one reads this.
			if a.json {
				_ = api.WriteJSON(a, struct {
					URL   string `json:"url"`
					Login string `json:"login"`
				}{url, login})
			} else {
				a.Line("Open %s", login)
			}
			_ = a.Flush()
		})
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
}

var verify = api.Command[*server.Service, api.None]{
	Command: "verify",
	Summary: "Check every derived value against the stored bodies and seeds",
	Help:    "Recompute every derived value from the stored bodies and seeds, in one snapshot, and print those that differ.",
	Example: "percolator wait; percolator verify",
	Group:   api.GroupOperate,
	Run: func(ctx context.Context, t api.Terminal, q api.None) error {
		found, err := server.Verify.Print(ctx, t, q)
		switch {
		case found > 0 && (err == nil || errors.Is(err, api.ErrOutputClosed)):
			return failed("restore a backup, or ingest the seeds into a new folder; for the search index, deleting cache/search is enough",
				"found %s", api.Count(found, "difference"))
		case err == nil:
			t.Note("No differences.")
		}
		return err
	},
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
			if err := server.Settings.Each(ctx, a, api.None{}, func(s config.Setting) error {
				settings = append(settings, s)
				return nil
			}); err != nil {
				return err
			}
		}
		a.Table(func(row func(...any)) {
			for _, s := range settings {
				if a.json {
					_ = api.WriteJSON(a, s) // the buffer keeps the error
				} else {
					row(s.Key, s.Value)
				}
			}
		})
		return nil
	})
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  exactly(0),
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return api.WriteJSON(a, server.Build{Version: server.Version()})
			}
			a.Line("percolator %s (%s, %s/%s)", server.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return nil
		},
	}
}
