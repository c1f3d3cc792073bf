package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"example.com/percolator/config"
	"example.com/percolator/observers"
	"example.com/percolator/percolator/feed"
)

// The operations that change the index, and the jobs that they begin.
var (
	Ingest = upload("POST /v1/ingest", "Add seeds. The answer comes once they are durable.", ingest)

	Refresh = single("POST /v1/refresh", "Revalidate pages, a site, or with an empty request everything.", bulk,
		func(ctx context.Context, s *Service, q RefreshRequest) (job observers.Job, err error) {
			switch {
			case len(q.URLs) == 0:
				job, err = s.index.RefreshSite(ctx, string(q.Site))
			case q.Site == "":
				job, err = s.index.Refresh(ctx, keys(q.URLs))
			default:
				err = invalid("give urls or site, not both")
			}
			if err != nil {
				return job, err
			}
			return job, s.index.DB().Sync(ctx)
		})

	Forget = single("POST /v1/forget", "Remove seeds, or delete the orphans.", bulk,
		func(ctx context.Context, s *Service, q ForgetRequest) (observers.Job, error) {
			if q.Orphans == (len(q.URLs) > 0) {
				return observers.Job{}, invalid("give either urls or orphans")
			}
			if q.Orphans {
				return s.index.ForgetOrphans(ctx)
			}
			return s.index.Forget(ctx, keys(q.URLs))
		})

	Wait = single("GET /v1/wait", "Wait until a job, or every job, has settled.", openEnded,
		func(ctx context.Context, s *Service, q WaitRequest) (outcome observers.Outcome, err error) {
			err = s.crew.during(ctx, func(ctx context.Context) (err error) {
				outcome, err = s.index.Wait(ctx, q.Job)
				return err
			})
			return outcome, err
		})

	Retry = single("POST /v1/retry", "Give the parked rows a fresh set of attempts.", bulk,
		func(ctx context.Context, s *Service, _ None) (Retried, error) {
			rows, err := s.index.DB().Retry(ctx)
			return Retried{rows}, err
		})
)

// The operations on one page.
var (
	Fingerprint = single("GET /v1/fingerprint", "A page's fingerprint.", lookup,
		func(ctx context.Context, s *Service, q FingerprintRequest) (Fingerprinted, error) {
			// Most callers send a key, and parsing one costs more than looking it up.
			key := Key(q.URL)
			hash, err := s.index.Fingerprint(ctx, q.URL)
			if errors.Is(err, observers.ErrNotFound) {
				if err := key.UnmarshalText([]byte(q.URL)); err != nil {
					return Fingerprinted{}, invalid("url: %v", err)
				}
				hash, err = s.index.Fingerprint(ctx, string(key))
			}
			return Fingerprinted{string(key), hash.String()}, err
		})

	TreeFingerprint = single("GET /v1/fingerprint/tree", "The digest of a page and all that it reaches.", bulk,
		func(ctx context.Context, s *Service, q PageRequest) (Fingerprinted, error) {
			digest, err := s.index.TreeFingerprint(ctx, string(q.URL))
			return Fingerprinted{string(q.URL), digest.String()}, err
		})

	Page = single("GET /v1/page", "A page's record.", lookup,
		func(ctx context.Context, s *Service, q PageRequest) (observers.Page, error) {
			return s.index.Page(ctx, string(q.URL))
		})

	Body = download("GET /v1/body", "A page's stored body, or its visible text.", "body",
		func(ctx context.Context, s *Service, q BodyRequest, w io.Writer) error {
			body, err := s.index.Body(ctx, string(q.URL), q.Text)
			if err == nil {
				_, err = w.Write(body)
			}
			return err
		})

	Inlinks  = list("GET /v1/links/in", "The links to a page, in order of source.", bulk, nil, ofPage((*observers.Index).Inlinks))
	Outlinks = list("GET /v1/links/out", "The links on a page, in order of target.", bulk, nil, ofPage((*observers.Index).Outlinks))
	Reach    = list("GET /v1/links/reach", "All that a page reaches beyond its direct links, nearest first.", bulk, nil, ofPage((*observers.Index).Secondary))

	Path = list("GET /v1/path", "A shortest path, both ends included.", query, nil,
		func(ctx context.Context, s *Service, q PathRequest, emit func(Step) error) error {
			path, err := s.index.Path(ctx, string(q.From), string(q.To))
			for i := 0; i < len(path) && err == nil; i++ {
				err = emit(Step{path[i], i})
			}
			return err
		})

	Map = list("GET /v1/map", "Every document that a page reaches, with its tables of links.", bulk, nil,
		func(ctx context.Context, s *Service, q MapRequest, emit func(observers.MapEntry) error) error {
			return s.index.Map(ctx, string(q.URL), q.Secondary, emit)
		})
)

// The lists and reports.
var (
	Seeds = list("GET /v1/seeds", "The seeds.", bulk, nil,
		func(ctx context.Context, s *Service, _ None, emit func(observers.Seed) error) error {
			return s.index.Seeds(ctx, emit)
		})

	Search = list("GET /v1/search", "One batch of the pages that match, in order of key.", query, nil,
		func(ctx context.Context, s *Service, q SearchRequest, emit func(observers.Page) error) error {
			if q.Limit < 0 || q.Limit > MaxSearch {
				return invalid("limit: it must be from 1 to %d", MaxSearch)
			}
			if q.State != "" && !slices.Contains(observers.States, q.State) {
				return invalid("state: it must be one of %v", observers.States)
			}
			return s.index.Search(ctx, observers.Search{Text: q.Text, State: q.State, After: q.After, Limit: cmp.Or(q.Limit, 100)}, emit)
		})

	ExportPages = list("GET /v1/export/pages", "All reachable pages, from one snapshot.", bulk, pageTable, ofSite((*observers.Index).ExportPages))
	ExportLinks = list("GET /v1/export/links", "All links, from one snapshot.", bulk, linkTable, ofSite((*observers.Index).ExportLinks))
	Broken      = list("GET /v1/broken", "Each broken target, with the pages that link to it.", bulk, brokenTable, ofSite((*observers.Index).Broken))
	Duplicates  = list("GET /v1/duplicates", "Clusters of exact and of near duplicates.", bulk, clusterTable, ofSite((*observers.Index).Duplicates))
	Orphans     = list("GET /v1/orphans", "The pages that were fetched once and are now unreachable.", bulk, pageTable, ofSite((*observers.Index).Orphans))

	Changes = list("GET /v1/changes", "The change feed.", bulk, changeTable,
		func(ctx context.Context, s *Service, q ChangesRequest, emit func(observers.Change) error) error {
			since := cmp.Or(q.Since, new(feed.Oldest))
			return s.index.Changes(ctx, observers.ChangesQuery{Since: *since, Site: string(q.Site), Follow: q.Follow}, emit)
		})
)

// The operations for operators.
var (
	Status = single("GET /v1/status", "Sites, jobs, pages by state and depth, and each observer's work.", query,
		func(ctx context.Context, s *Service, _ None) (observers.Status, error) { return s.index.Status(ctx) })

	Progress = single("GET /v1/progress", "How many pages are in each state.", lookup,
		func(ctx context.Context, s *Service, _ None) (observers.Counts, error) { return s.index.Progress(ctx) })

	Verify = list("GET /v1/verify", "The derived values that differ from those recomputed from bodies and seeds.", bulk, nil,
		func(ctx context.Context, s *Service, _ None, emit func(observers.Difference) error) error {
			return s.index.Verify(ctx, emit)
		})

	Inspect = single("GET /v1/inspect", "A row's raw lock, write, data, notify and ack columns.", query, inspect)
	Locks   = list("GET /v1/inspect/locks", "The cells that hold a lock, live or stranded.", query, nil, lockedCells)

	Backup = download("GET /v1/backup", "A consistent copy of the store.", "percolator.backup",
		func(ctx context.Context, s *Service, _ None, w io.Writer) error { return s.index.DB().Backup(ctx, w) })

	Settings = list("GET /v1/settings", "The settings in force, with credentials hidden.", lookup, nil,
		func(_ context.Context, s *Service, _ None, emit func(config.Setting) error) error {
			return emitAll(s.config.Settings(), emit)
		})

	About = single("GET /v1/version", "The server's version.", lookup,
		func(context.Context, *Service, None) (Build, error) { return Build{Version()}, nil })
)

// keyedQuery is a method of the index that streams what it has on one key.
type keyedQuery[R any] func(*observers.Index, context.Context, string, func(R) error) error

func ofPage[R any](query keyedQuery[R]) func(context.Context, *Service, PageRequest, func(R) error) error {
	return func(ctx context.Context, s *Service, q PageRequest, emit func(R) error) error {
		return query(s.index, ctx, string(q.URL), emit)
	}
}

func ofSite[R any](query keyedQuery[R]) func(context.Context, *Service, SiteRequest, func(R) error) error {
	return func(ctx context.Context, s *Service, q SiteRequest, emit func(R) error) error {
		return query(s.index, ctx, string(q.Site), emit)
	}
}

func emitAll[R any](records []R, emit func(R) error) error {
	for _, record := range records {
		if err := emit(record); err != nil {
			return err
		}
	}
	return nil
}

func keys(urls []Key) []string {
	all := make([]string, len(urls))
	for i, key := range urls {
		all[i] = string(key)
	}
	return all
}
