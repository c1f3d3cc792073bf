package cli

import (
	"context"

	"example.com/percolator/internal/server"
	"example.com/percolator/internal/server/holder"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/audit"
	"example.com/percolator/observers/check"
	"example.com/percolator/percolator"
)

func (a *app) check() server.Operation {
	return api.Command[*server.Service, check.Request]{
		Command: "check DIR|URL",
		Summary: "Check a built folder or a site for errors, in one command for CI",
		Help: `Check every HTML file in a folder, or crawl a site, and list the audit's errors. It exits with 3
if there are any. A folder needs no network unless --external is given. Nothing is kept unless
--data is given; with it, the next check reads only what has changed.
Patterns in .percolatorignore, here or in the folder, silence findings.`,
		Example: `percolator check public --base-url https://example.com/
percolator check public --baseline main/public --format github
percolator check http://localhost:8000/ --external`,
		Formats:   audit.Formats,
		Temporary: true,
		Run: func(ctx context.Context, t api.Terminal, q check.Request) error {
			if a.temporary == "" && a.config.Store != "" {
				return api.Usage("check keeps its index in a folder: give --data, and no store")
			}
			dir, err := holder.CacheDir(a.config, "check")
			if err != nil {
				return err
			}
			return check.Run(ctx, t, q, dir, observers.Options{Engine: percolator.Options{Workers: a.config.Workers, Log: a.log}, Fetch: a.config.Web()})
		},
	}
}
