package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
	"example.com/percolator/internal/server/holder"
	"example.com/percolator/internal/web/seedlist"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers"
)

func (a *app) ingest() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ingest URL... [--file F|-] [--detach]",
		Short: "Add seeds and crawl their sites",
		Long: `Add seeds and wait until all that they caused has settled.

The flags that shape a crawl are stored with the site. Ingesting a known seed
refreshes its site and replaces only the flags that are given.`,
		Example: `  percolator ingest https://example.com/
  percolator ingest https://example.com/docs/ --scope dir --exclude '\.pdf$'
  percolator ingest --file seeds.csv --detach`,
		Args: arguments(0, many),
	}
	file := cmd.Flags().StringP("file", "f", "", "read seeds from `F`, a list or a CSV; - is standard input")
	detach := cmd.Flags().Bool("detach", false, "print the job's id once the seeds are durable, and do not wait")
	siteSettings := settingsFlags(cmd)
	return a.command(cmd, func(ctx context.Context, args []string) error {
		settings := siteSettings()
		if err := settings.Validate(); err != nil {
			return usage("%w", err)
		}
		if len(args) == 0 && *file == "" {
			return usage("give at least one URL, or --file")
		}
		source := &seedSource{app: a, typed: args, name: *file}
		if err := source.open(); err != nil {
			return err
		}
		defer source.file.Close()
		ingested, err := server.Ingest.Call(ctx, a.client, settings, source.keys())
		if err != nil && source.empty.Load() {
			return failed("give http or https URLs, one a line in a file", "%w", cmp.Or(source.err, errors.New("there is no usable seed")))
		}
		if err != nil {
			return err
		}
		if *detach {
			err = a.detach(ingested.Job)
		} else {
			err = a.await(ctx, ingested.Job.ID)
		}
		switch rejected := source.rejected + ingested.Rejected; {
		case err != nil:
			return err
		case source.err != nil:
			return failed("the seeds before that were added", "%w", source.err)
		case rejected > 0:
			return failed("the others were added; mend these and ingest them", "%s could not be used", count(rejected, "seed"))
		}
		return nil
	})
}

// settingsFlags adds the flags of a site, and returns a function for those that were given.
func settingsFlags(cmd *cobra.Command) func() observers.Settings {
	flags := cmd.Flags()
	var scope observers.Scope
	choiceFlag(cmd, &scope, "scope", "how far the site reaches (default host)", observers.ScopeDir, observers.ScopeHost, observers.ScopeDomain)
	include := flags.StringArray("include", nil, "fetch only keys that match a `REGEXP`; repeat for several, '' to clear")
	exclude := flags.StringArray("exclude", nil, "skip keys that match a `REGEXP`; repeat for several, '' to clear")
	maxDepth := flags.Int("max-depth", 0, "follow at most `N` links from a seed; -1 for the default limits")
	maxPages := flags.Int("max-pages", 0, "fetch at most `N` pages; 0 for no limit")
	ignoreRobots := flags.Bool("ignore-robots", false, "ignore robots.txt, for a site of your own")
	sitemaps := flags.Bool("sitemaps", false, "also read the sitemaps that robots.txt names")
	checkExternal := flags.Bool("check-external", false, "check that links to other sites work, without crawling them")
	checkAssets := flags.Bool("check-assets", false, "check that images, scripts and style sheets exist")
	return func() observers.Settings {
		return observers.Settings{
			Scope:         given(cmd, "scope", &scope),
			Include:       given(cmd, "include", include),
			Exclude:       given(cmd, "exclude", exclude),
			MaxDepth:      given(cmd, "max-depth", maxDepth),
			MaxPages:      given(cmd, "max-pages", maxPages),
			IgnoreRobots:  given(cmd, "ignore-robots", ignoreRobots),
			Sitemaps:      given(cmd, "sitemaps", sitemaps),
			CheckExternal: given(cmd, "check-external", checkExternal),
			CheckAssets:   given(cmd, "check-assets", checkAssets),
		}
	}
}

func (a *app) detach(job observers.Job) error {
	switch {
	case a.config.Store != "":
		a.note("Nothing is fetched unless 'percolator serve' or 'percolator wait' runs on this store.")
	case !holder.DaemonRunning(a.config):
		a.note("No daemon is running: nothing is fetched until 'percolator serve' or 'percolator wait' runs.")
	}
	if a.json {
		return a.encode(job)
	}
	return a.line("%s", job.ID)
}

// seedSource streams the seeds on the command line and in a file, and names the bad ones.
type seedSource struct {
	app   *app
	typed []string
	name  string
	file  io.ReadCloser

	// These may be read once the server has had the last seed.
	rejected int
	err      error       // that ended the file early
	empty    atomic.Bool // the end came with no good seed
}

func (s *seedSource) open() (err error) {
	switch s.file = io.NopCloser(os.Stdin); s.name {
	case "":
	case "-":
		s.name = "standard input"
	default:
		s.file, err = os.Open(s.name)
	}
	return err
}

func (s *seedSource) keys() iter.Seq[server.Key] {
	return func(yield func(server.Key) bool) {
		taken := false
		defer func() { s.empty.Store(!taken) }()
		offer := func(where, key string, err error) bool {
			if err != nil {
				s.rejected++
				s.app.note("%s", inline(where+err.Error()))
				return true
			}
			taken = true
			return yield(server.Key(key))
		}
		for _, typed := range s.typed {
			if key, err := urlkey.Parse(typed); !offer("", key, err) {
				return
			}
		}
		if s.name == "" {
			return
		}
		where := s.name + ": "
		for key, err := range seedlist.Read(s.file) {
			if _, badLine := errors.AsType[*seedlist.LineError](err); err != nil && !badLine {
				s.err = fmt.Errorf("%s%w", where, err)
			} else if !offer(where, key, err) {
				return
			}
		}
	}
}
