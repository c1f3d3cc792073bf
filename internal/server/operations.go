package server

import (
	"context"
	"io"

	"example.com/percolator/config"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/page"
)

// Operation is an operation on the service.
type Operation = api.Operation[*Service]

// Operations returns those of the core and then those of the features, whose site flags [Ingest] takes.
func Operations(features []*page.Feature) []Operation {
	ingest, preview := Ingest, preview
	ingest.Params = SiteFlags(features)
	preview.Params = ingest.Params
	all := []Operation{
		ingest, preview, Refresh, Stop, Wait, seeds, showSite, Forget,
		show, Body, Search,
		orphans, countOrphans, export, exportPages,
		Status, Progress, pipeline, reports, Verify, Inspect, Locks, retry, Backup, Settings, about,
	}
	for _, f := range features {
		for _, op := range f.Operations {
			all = append(all, api.Adapt(op, func(s *Service) page.Index { return s.index }))
		}
	}
	return all
}

// SiteFlags returns the flags of a site that features declare.
func SiteFlags(features []*page.Feature) (params []api.Param) {
	for _, f := range features {
		for _, flag := range f.Flags {
			params = append(params, flag.Param)
		}
	}
	return params
}

// The operations that change the index, and the jobs that they begin.
var (
	Ingest = api.One[*Service, IngestRequest, Ingested]{
		Route:   "POST /v1/ingest",
		Summary: "Add seeds, and answer once they are durable",
		Answer:  ingest,
	}

	Refresh = api.One[*Service, RefreshRequest, observers.Job]{
		Route:   "POST /v1/refresh",
		Summary: "Revalidate pages, a site, or with an empty request everything",
		Answer: func(ctx context.Context, s *Service, q RefreshRequest) (observers.Job, error) {
			job, err := s.index.Refresh(ctx, observers.Refresh{URLs: keys(q.URLs), Site: string(q.Site), Force: q.Force, Accept: q.Accept})
			if err != nil {
				return job, err
			}
			return job, s.index.DB().Sync(ctx)
		},
	}

	Stop = api.One[*Service, StopRequest, observers.Job]{
		Route:   "POST /v1/stop",
		Summary: "Stop a site's crawl, and keep the pages that it has",
		Answer: func(ctx context.Context, s *Service, q StopRequest) (observers.Job, error) {
			return s.index.Stop(ctx, string(q.Site))
		},
	}

	Forget = api.One[*Service, ForgetRequest, Forgotten]{
		Route:   "POST /v1/forget",
		Summary: "Remove seeds, or delete the orphans",
		Answer:  forget,
	}

	Wait = api.One[*Service, WaitRequest, observers.Outcome]{
		Route:   "GET /v1/wait",
		Summary: "Wait until a job, or every job, has settled",
		Class:   api.OpenEnded,
		Answer: func(ctx context.Context, s *Service, q WaitRequest) (outcome observers.Outcome, err error) {
			err = s.workers.during(ctx, func(ctx context.Context) (err error) {
				outcome, err = s.index.Wait(ctx, q.Job)
				return err
			})
			return outcome, err
		},
	}
)

// The operations that read seeds and pages.
var (
	seeds = api.List[*Service, api.None, observers.Seed]{
		Route:   "GET /v1/seeds",
		Command: "seeds",
		Summary: "List the seeds",
		Example: "percolator seeds > seeds.txt",
		Group:   api.GroupCrawl,
		Formats: noCSV,
		Answer: func(ctx context.Context, s *Service, _ api.None, emit func(observers.Seed) error) error {
			return s.index.Seeds(ctx, emit)
		},
		Text: func(p api.Printer, s observers.Seed) { p.Line("%s", s.URL) },
	}

	showSite = api.One[*Service, api.PageRequest, observers.SiteStatus]{
		Route:   "GET /v1/site",
		Summary: "Get the state and the settings of the site that has a URL",
		Class:   api.Lookup,
		Answer: func(ctx context.Context, s *Service, q api.PageRequest) (observers.SiteStatus, error) {
			return s.index.Site(ctx, string(q.URL))
		},
	}

	preview = api.One[*Service, PreviewRequest, observers.Preview]{
		Route:   "GET /v1/ingest/preview",
		Summary: "Say what adding a seed would do to the sites",
		Class:   api.Lookup,
		Answer: func(ctx context.Context, s *Service, q PreviewRequest) (observers.Preview, error) {
			return s.index.Preview(ctx, string(q.URL), q.Settings)
		},
	}

	show = api.One[*Service, api.PageRequest, page.Record]{
		Route:   "GET /v1/page",
		Command: "show URL",
		Summary: "Print a page's record",
		Example: "percolator show https://example.com/ --json",
		Group:   api.GroupPage,
		Class:   api.Lookup,
		Answer: func(ctx context.Context, s *Service, q api.PageRequest) (page.Record, error) {
			return s.index.Page(ctx, string(q.URL))
		},
	}

	Body = api.Download[*Service, BodyRequest]{
		Route:   "GET /v1/body",
		Summary: "Get a page's stored body, or its visible text",
		Answer: func(ctx context.Context, s *Service, q BodyRequest, w io.Writer) error {
			body, err := s.index.Body(ctx, string(q.URL), q.Text)
			if err == nil {
				_, err = w.Write(body)
			}
			return err
		},
	}

	Search = api.List[*Service, SearchRequest, page.Record]{
		Route:   "GET /v1/search",
		Summary: "List one batch of the pages that match, in order of key",
		Group:   api.GroupPage,
		Class:   api.Query,
		Answer:  search,
		Text:    printURL,
	}

	orphans = api.List[*Service, api.SiteRequest, page.Record]{
		Route:   "GET /v1/orphans",
		Command: "orphans",
		Summary: "List the pages that were fetched once and are now unreachable",
		Example: "percolator orphans --site https://example.com/",
		Answer: func(ctx context.Context, s *Service, q api.SiteRequest, emit func(page.Record) error) error {
			return s.index.Orphans(ctx, string(q.Site), emit)
		},
		Text: printURL,
	}

	countOrphans = api.One[*Service, api.SiteRequest, OrphanCount]{
		Route:   "GET /v1/orphans/count",
		Summary: "Count the orphans",
		Class:   api.Query,
		Answer: func(ctx context.Context, s *Service, q api.SiteRequest) (OrphanCount, error) {
			n, err := s.index.CountOrphans(ctx, string(q.Site))
			return OrphanCount{n}, err
		},
	}

	export = api.Command[*Service, api.None]{Command: "export", Summary: "Print all pages, or other records, from one snapshot"}

	exportPages = api.List[*Service, api.SiteRequest, page.Record]{
		Route:   "GET /v1/export/pages",
		Command: "export pages",
		Summary: "Print all reachable pages, from one snapshot",
		Example: "percolator export pages > pages.jsonl",
		Formats: []api.Format{api.JSONLines, api.CSV},
		Answer: func(ctx context.Context, s *Service, q api.SiteRequest, emit func(page.Record) error) error {
			return s.index.ExportPages(ctx, string(q.Site), emit)
		},
	}
)

// The operations for operators.
var (
	Status = api.One[*Service, api.None, observers.Status]{
		Route:   "GET /v1/status",
		Summary: "Show the sites, the jobs, pages by state and each observer's backlog",
		Class:   api.Query,
		Answer: func(ctx context.Context, s *Service, _ api.None) (observers.Status, error) {
			return s.index.Status(ctx)
		},
	}

	Progress = api.One[*Service, api.None, counts.Counts]{
		Route:   "GET /v1/progress",
		Summary: "Count the pages in each state",
		Class:   api.Lookup,
		Answer: func(ctx context.Context, s *Service, _ api.None) (counts.Counts, error) {
			return s.index.Progress(ctx)
		},
	}

	pipeline = api.List[*Service, api.None, observers.Stage]{
		Route:   "GET /v1/pipeline",
		Summary: "List the stages through which work flows",
		Group:   api.GroupOperate,
		Class:   api.Lookup,
		Formats: noCSV,
		Answer: func(_ context.Context, s *Service, _ api.None, emit func(observers.Stage) error) error {
			return emitAll(s.index.Pipeline(), emit)
		},
	}

	Verify = api.List[*Service, api.None, page.Difference]{
		Route:   "GET /v1/verify",
		Summary: "List the derived values that differ from those recomputed from bodies and seeds",
		Group:   api.GroupOperate,
		Formats: noCSV,
		Answer: func(ctx context.Context, s *Service, _ api.None, emit func(page.Difference) error) error {
			return s.index.Verify(ctx, emit)
		},
		Text: func(p api.Printer, d page.Difference) {
			p.Line("%s  %s: stored %q, expected %q", api.Inline(d.URL), d.Field, d.Stored, d.Expected)
		},
	}

	Inspect = api.One[*Service, InspectRequest, RawRow]{
		Route:   "GET /v1/inspect",
		Summary: "Show a row's raw lock, write, data, notify and ack columns",
		Class:   api.Query,
		Answer:  inspect,
	}

	Locks = api.List[*Service, api.None, LockedCell]{
		Route:   "GET /v1/inspect/locks",
		Command: "inspect --locks",
		Summary: "List the cells that hold a lock, live or stranded: table, row and column",
		Example: "percolator inspect --locks",
		Group:   api.GroupOperate,
		Class:   api.Query,
		Formats: noCSV,
		Answer:  lockedCells,
		Text:    func(p api.Printer, c LockedCell) { p.Line("%s\t%s\t%s", c.Table, c.Row, c.Column) },
	}

	retry = api.One[*Service, api.None, Retried]{
		Route:   "POST /v1/retry",
		Command: "retry",
		Summary: "Try again the rows on which an observer kept failing",
		Help:    "Give the parked rows that 'status' lists a fresh set of attempts. A daemon or 'wait' then runs them.",
		Example: "percolator retry && percolator wait",
		Group:   api.GroupOperate,
		Answer: func(ctx context.Context, s *Service, _ api.None) (Retried, error) {
			rows, err := s.index.DB().Retry(ctx)
			return Retried{rows}, err
		},
		Text: func(p api.Printer, r Retried) { p.Line("%s queued again", api.Count(r.Rows, "parked row")) },
	}

	Backup = api.Download[*Service, api.None]{
		Route:    "GET /v1/backup",
		Summary:  "Get a consistent copy of the store",
		Filename: "percolator.backup",
		Answer: func(ctx context.Context, s *Service, _ api.None, w io.Writer) error {
			return s.index.DB().Backup(ctx, w)
		},
	}

	Settings = api.List[*Service, api.None, config.Setting]{
		Route:   "GET /v1/settings",
		Summary: "List the settings in force, with credentials hidden",
		Group:   api.GroupOperate,
		Class:   api.Lookup,
		Formats: noCSV,
		Answer: func(_ context.Context, s *Service, _ api.None, emit func(config.Setting) error) error {
			return emitAll(s.config.Settings(), emit)
		},
	}

	about = api.One[*Service, api.None, Build]{
		Route:   "GET /v1/version",
		Summary: "Get the server's version",
		Class:   api.Lookup,
		Answer:  func(context.Context, *Service, api.None) (Build, error) { return Build{Version()}, nil },
	}
)

var noCSV = []api.Format{api.Text, api.JSONLines}

func printURL(p api.Printer, record page.Record) { p.Line("%s", record.URL) }

func emitAll[R any](records []R, emit func(R) error) error {
	for _, record := range records {
		if err := emit(record); err != nil {
			return err
		}
	}
	return nil
}

func keys(urls []api.URL) []string {
	all := make([]string, len(urls))
	for i, key := range urls {
		all[i] = string(key)
	}
	return all
}
