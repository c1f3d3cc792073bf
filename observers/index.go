// Package observers is the web index: a crawl, and the features that derive from it.
//
// [Open] an index on a store, with any features of your own, and run its workers
// with [Index.Run] or [Index.Serve]. [Index.Ingest], [Index.Refresh] and
// [Index.Forget] begin jobs, and [Index.Wait] says how they ended. Each feature's
// package has its queries, which take the index. Package [page] is for writing a feature.
//
// Every URL may be given as people type it.
package observers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/render"
	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/internal/crawl"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/store"
)

// What it takes to get pages from somewhere other than the web, or to tune the client.
type (
	Fetcher       = fetch.Fetcher
	FetchRequest  = fetch.Request
	FetchResponse = fetch.Response
	FetchOptions  = fetch.Options
	RenderOptions = render.Options
)

// Options configure an [Index]. The zero value is ready to use.
type Options struct {
	Engine percolator.Options
	Fetch  FetchOptions
	// Fetcher, if set, gets the pages in place of a client with those options. The index closes it.
	Fetcher Fetcher
	// Bare leaves out the standard features, but for the counts, which the crawl goes by.
	Bare bool
	// Render is for the sites that have that flag.
	Render RenderOptions
	// RecrawlMin and RecrawlMax bound the time between two scheduled fetches of
	// a page. Defaults: 10 minutes and 7 days.
	RecrawlMin, RecrawlMax time.Duration
	// BrokenAfter is how long a temporary failure lasts before the page is broken. Default 7 days.
	BrokenAfter time.Duration
	// Hold is how long a site that has lost most of its pages keeps them. Default 24 hours.
	Hold time.Duration
	page.Settings
}

func (o Options) withDefaults() Options {
	const day = 24 * time.Hour
	o.RecrawlMin = cmp.Or(o.RecrawlMin, 10*time.Minute)
	o.RecrawlMax = max(cmp.Or(o.RecrawlMax, 7*day), o.RecrawlMin)
	o.BrokenAfter = cmp.Or(o.BrokenAfter, 7*day)
	o.Hold = cmp.Or(o.Hold, day)
	o.Engine.Log = cmp.Or(o.Engine.Log, slog.Default())
	return o
}

// Index is a live index of web sites. It is safe for concurrent use.
type Index struct {
	db        *percolator.DB
	options   Options
	crawler   *crawl.Crawler
	features  []*page.Feature
	observers []percolator.Observer
	poster    *fetch.Client // apart from the fetcher, which may not be a client of the web
	serving   atomic.Bool
}

// Open opens the index in st, with the standard features and any others. It
// migrates an older store, and runs a new feature on the stored pages, before it
// returns. Nothing is fetched until [Index.Run].
func Open(ctx context.Context, st store.Store, options Options, features ...*page.Feature) (ix *Index, err error) {
	ix = &Index{options: options.withDefaults(), features: Features(features...)}
	if options.Bare {
		ix.features = withNeeds(append([]*page.Feature{counts.Feature}, features...))
	}
	if err := checkNames(ix.features); err != nil {
		return nil, err
	}
	o := &ix.options
	if ix.poster, err = fetch.NewClient(o.Fetch); err != nil {
		return nil, err
	}
	if o.Fetcher == nil {
		if o.Fetcher, err = fetch.NewClient(o.Fetch); err != nil {
			return nil, err
		}
	}
	o.Fetcher = render.New(o.Fetcher, o.Render)
	ix.crawler = crawl.New(crawl.Options{
		Fetcher: o.Fetcher, Features: ix.features, Size: counts.Size, Log: o.Engine.Log,
		RecrawlMin: o.RecrawlMin, RecrawlMax: o.RecrawlMax, BrokenAfter: o.BrokenAfter, Hold: o.Hold,
	})
	ix.observers = ix.crawler.Observers()
	migrations := ix.crawler.Migrations()
	for _, f := range ix.features {
		migrations = append(migrations, f.Migrations...)
		if f.Observers != nil {
			ix.observers = append(ix.observers, f.Observers(ix)...)
		}
	}
	engine := o.Engine
	engine.Migrations = slices.Concat(migrations, engine.Migrations)
	if ix.db, err = engine.Open(percolator.WithTags(ctx, percolator.BackfillTag), st, ix.observers...); err != nil {
		o.Fetcher.Close()
		ix.poster.Close()
		return nil, err
	}
	ix.crawler.DB = ix.db
	if err := ix.catchUp(ctx); err != nil {
		return nil, errors.Join(err, ix.Close())
	}
	return ix, nil
}

func checkNames(features []*page.Feature) error {
	seen := map[string]bool{}
	for _, f := range features {
		if f.Name == "" || seen[f.Name] {
			return fmt.Errorf("a feature needs a name of its own, and %q is none", f.Name)
		}
		seen[f.Name] = true
	}
	return nil
}

// catchUp does the work that opening has begun. Reading the bodies again after an
// upgrade is left to an unfinished crawl, if there is one, so that a query does none of that crawl's work.
func (ix *Index) catchUp(ctx context.Context) error {
	pending, err := ix.db.PendingTags(ctx)
	if err == nil && slices.Equal(pending, []percolator.Tag{percolator.BackfillTag}) {
		err = ix.crawler.CatchUp(ctx, "this release", percolator.BackfillTag)
	}
	if err == nil || errors.Is(err, percolator.ErrParked) {
		err = ix.crawler.Register(ctx)
	}
	if errors.Is(err, percolator.ErrParked) {
		return nil // `status` must be able to show the rows, and `retry` to try them
	}
	return err
}

// Start implements [page.Index].
func (ix *Index) Start(ctx context.Context, feature string) error {
	i := slices.IndexFunc(ix.features, func(f *page.Feature) bool { return f.Name == feature })
	if i < 0 {
		return fmt.Errorf("feature %s: %w", feature, page.ErrNotFound)
	}
	return ix.crawler.Start(ctx, ix.features[i])
}

// DB returns the repository, for inspecting, backing up and retrying.
func (ix *Index) DB() *percolator.DB { return ix.db }

// Features returns all the features of the index.
func (ix *Index) Features() []*page.Feature { return ix.features }

// Settings implements [page.Index].
func (ix *Index) Settings() page.Settings { return ix.options.Settings }

// Log implements [page.Index].
func (ix *Index) Log() *slog.Logger { return ix.options.Engine.Log }

// Run runs the observers until ctx is done.
func (ix *Index) Run(ctx context.Context) error { return ix.db.Run(ctx) }

// Serve is like [Index.Run], and also does the daemon's work: it recrawls pages as they fall due.
func (ix *Index) Serve(ctx context.Context) error {
	ix.serving.Store(true)
	defer ix.serving.Store(false)
	all, ctx := errgroup.WithContext(ctx)
	all.Go(func() error { return ix.Run(ctx) })
	all.Go(func() error { return ix.crawler.Recrawl(ctx) })
	all.Go(func() error { return ix.endJobs(ctx) })
	for _, f := range ix.features {
		if f.Serve != nil {
			all.Go(func() error { return f.Serve(ctx, ix) })
		}
	}
	return all.Wait()
}

// Close closes the index. The caller then closes the store.
func (ix *Index) Close() error {
	defer ix.options.Fetcher.Close()
	defer ix.poster.Close()
	return ix.db.Close()
}
