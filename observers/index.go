// Package observers is the web index: its tables, the observers that keep them,
// and the queries that read them.
//
//	seeds ─► depth ─► reach ─► fetch ─► extract ─► incoming ─► fingerprint
//	           ▲                           │
//	           └───────────────────────────┴─► state ─► feed, census, duplicates
//
// All state is cells, the fetch queue and the schedule included. What a server
// said is written by fetch alone; everything else is derived from that and the seeds.
package observers

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
	"example.com/percolator/store"
)

var (
	// ErrNotFound means that the index has no such page, seed, site, job or path.
	ErrNotFound = errors.New("not found")
	// ErrInvalid means that a request makes no sense whatever the index holds.
	ErrInvalid = errors.New("invalid request")
)

// Options configure an [Index]. The zero value is ready to use.
type Options struct {
	Engine percolator.Options
	Fetch  fetch.Options
	// RecrawlMin and RecrawlMax bound the time between two scheduled fetches of
	// a page. Defaults: 10 minutes and 7 days.
	RecrawlMin, RecrawlMax time.Duration
	// BrokenAfter is how long a passing failure lasts before the page is broken. Default 7 days.
	BrokenAfter time.Duration
	// FeedRetention is how long changes are kept. Default: for ever.
	FeedRetention time.Duration
}

func (o Options) withDefaults() Options {
	const week = 7 * 24 * time.Hour
	o.RecrawlMin = cmp.Or(o.RecrawlMin, 10*time.Minute)
	o.RecrawlMax = max(cmp.Or(o.RecrawlMax, week), o.RecrawlMin)
	o.BrokenAfter = cmp.Or(o.BrokenAfter, week)
	return o
}

// Index is a live index of web sites. It is safe for concurrent use.
// Its methods take keys, as [urlkey.Parse] makes them.
type Index struct {
	db      *percolator.DB
	options Options
	client  *fetch.Client
	parser  *htmldoc.Parser
}

// Open opens the index in st. Nothing is fetched or derived until [Index.Run].
func Open(ctx context.Context, st store.Store, options Options) (*Index, error) {
	client, err := fetch.NewClient(options.Fetch)
	if err != nil {
		return nil, err
	}
	ix := &Index{options: options.withDefaults(), client: client, parser: htmldoc.NewParser()}
	// Opening may begin a backfill, which a wait for all work must see to its end.
	ix.db, err = options.Engine.Open(percolator.WithTags(ctx, anyBackground), st, ix.observers()...)
	if err != nil {
		return nil, err
	}
	return ix, nil
}

// observers puts first whatever finds more to fetch. The rest gains by waiting,
// since changes that come together share a run.
func (ix *Index) observers() []percolator.Observer {
	return []percolator.Observer{
		ix.fetchObserver(),
		sweepObserver(),
		graph.Observer(),
		reachObserver(),
		ix.extractObserver(),
		incomingObserver(),
		stateObserver(),
		fingerprintObserver(),
		duplicatesObserver(),
		censusReducer.Observer(),
		feed.Feed{Name: changeFeed.Name, Retention: ix.options.FeedRetention}.Observer(),
		retireObserver(),
	}
}

func (ix *Index) log() *slog.Logger { return cmp.Or(ix.options.Engine.Log, slog.Default()) }

// DB returns the repository, for inspecting, backing up and retrying.
func (ix *Index) DB() *percolator.DB { return ix.db }

// Run runs the observers until ctx is done.
func (ix *Index) Run(ctx context.Context) error { return ix.db.Run(ctx) }

// Serve is like [Index.Run], and also recrawls pages as they fall due.
func (ix *Index) Serve(ctx context.Context) error {
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return ix.Run(ctx) })
	both.Go(func() error { return ix.recrawl(ctx) })
	return both.Wait()
}

// Close closes the index. The caller then closes the store.
func (ix *Index) Close() error {
	defer ix.client.Close()
	return ix.db.Close()
}
