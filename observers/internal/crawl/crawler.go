// Package crawl is the core of the web index: the observers that turn seeds into
// pages with a response, a summary, links and a state. It knows no feature by name.
//
//	seeds ─► depth ─► reach ─► fetch ─► extract ─► state
//	           ▲                           │
//	           └─────────── links ─────────┴─► incoming
//
// All state is cells, the fetch queue and the schedule included. What a server
// said is written by fetch alone; everything else is derived from that and the seeds.
//
// Good news takes effect at once, and bad news only when its extent is known:
// review.go holds back answers that would cost a site pages, and retire.go the
// loss of pages to which no link is left.
package crawl

import (
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/internal/traps"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// The names of the observers, besides those of [page.Graph].
const (
	FetchName   = "fetch"
	sweepName   = "sweep"
	reachName   = "reach"
	extractName = "extract"
	stateName   = "state"
	retireName  = "retire"
	resumeName  = "resume"
	reviewName  = "review"
)

// Options configure a [Crawler]. All are required.
type Options struct {
	Fetcher                fetch.Fetcher
	Features               []*page.Feature
	RecrawlMin, RecrawlMax time.Duration
	BrokenAfter, Hold      time.Duration
	// Size returns how many of a site's pages are ok, and how many may have links that could not be read.
	Size func(r percolator.Reader, site string) (ok, stale int)
	Log  *slog.Logger
}

// Crawler is the crawl in one process. Set DB to the one that was opened with its observers.
type Crawler struct {
	Options
	DB *percolator.DB

	parser     *htmldoc.Parser
	processors *semaphore.Weighted // for parsing and recording, so that fetches leave workers and queries their share
	originals  traps.Originals
	// narrowedAt is when this process last took pages out of the crawl, in Unix nanoseconds.
	narrowedAt atomic.Int64
}

// New returns a crawler.
func New(options Options) *Crawler {
	// A daemon has more threads than processors, and the spare ones are for queries.
	processors := min(runtime.GOMAXPROCS(0), runtime.NumCPU())
	return &Crawler{Options: options, parser: htmldoc.NewParser(), processors: semaphore.NewWeighted(int64(processors))}
}

// Observers puts first whatever finds more to fetch. The rest gains by waiting,
// since changes that come together share a run.
//
// None has its reads checked. Whoever changes what one of them has read notifies
// it again, and two that write for one node always meet at its state cell.
func (c *Crawler) Observers() []percolator.Observer {
	all := []percolator.Observer{
		{Name: FetchName, Perform: c.fetchAll},
		{Name: sweepName, Receive: receive(sweep.run)},
		c.graph().Observer(),
		{Name: reachName, Run: each(c.reach), Reads: reachReads, ReadsCells: placeCells},
		c.extractObserver(),
		{Name: stateName, Run: each(c.restate), Reads: stateReads},
		{Name: reviewName, Perform: c.reviewAll},
		{Name: resumeName, Receive: receive(c.resume), Last: true},
		{Name: retireName, Run: each(c.retire), Reads: reachReads, ReadsCells: placeCells, Last: true},
	}
	for i := range all {
		all[i].UncheckedReads = true
	}
	return all
}

// Stage is a step of the pipeline.
type Stage struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`
	// After lists the stages that wake it.
	After []string `json:"after"`
	// Observers do its work. A stage with none runs inside the transactions of those before it.
	Observers []string `json:"observers"`
	Feature   bool     `json:"feature"`
}

// Stages describes the crawl's own observers.
func Stages() []Stage {
	const seeds = "seeds"
	depth, incoming := page.Graph.Name, page.Graph.InName
	var filers []string
	for _, companion := range page.Graph.Observer().With {
		filers = append(filers, companion.Name)
	}
	stage := func(name, doc string, after ...string) Stage {
		return Stage{Name: name, Doc: doc, After: after, Observers: []string{name}}
	}
	return []Stage{
		{Name: seeds, Doc: "What ingest, refresh and forget ask for.", After: []string{}, Observers: []string{}},
		stage(sweepName, "Walks a site in bounded steps.", seeds, FetchName, reviewName),
		stage(depth, "Keeps each page's distance from the seeds.", seeds, extractName),
		stage(reachName, "Decides whether a page is fetched.", seeds, depth, sweepName, incoming),
		stage(FetchName, "Asks each host for its pages.", seeds, reachName, sweepName, retireName, resumeName, reviewName),
		stage(extractName, "Parses each new response.", FetchName, reviewName, reachName, retireName, sweepName),
		{Name: incoming, Doc: "Files the links to each page.", After: []string{extractName}, Observers: filers},
		stage(stateName, "Works out each page's state.", reachName, FetchName, extractName, retireName, sweepName),
		stage(resumeName, "Takes up what was put off until a job's end.", FetchName, sweepName, reviewName),
		stage(reviewName, "Holds a site whose answers would cost it most of its pages.", resumeName),
		stage(retireName, "Takes out the pages that nothing leads to.", reachName, sweepName, stateName),
	}
}

// StagesBefore returns the stages that call a feature's hooks.
func StagesBefore(f *page.Feature) (names []string) {
	if f.OnResponse != nil {
		names = append(names, FetchName)
	}
	if f.Extract != nil {
		names = append(names, extractName)
	}
	if f.OnInlinks != nil {
		names = append(names, page.Graph.InName)
	}
	if f.Track != nil {
		names = append(names, stateName)
	}
	return names
}
