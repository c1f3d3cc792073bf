package observers

import (
	"context"

	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
)

// How much a [Status] lists.
const (
	listedSites  = 100
	listedJobs   = 20
	listedParked = 20
)

// Status is the state of the whole index.
type Status struct {
	Pages counts.Counts `json:"pages"`
	Stale int           `json:"stale"`
	// Depths counts the reachable pages in scope at each depth, and NoDepth those that only sitemaps lead to.
	Depths    []int            `json:"depths"`
	NoDepth   int              `json:"no_depth"`
	Sites     []SiteStatus     `json:"sites"`
	MoreSites bool             `json:"more_sites"` // there are too many to list
	Held      []Hold           `json:"held"`       // all that are, listed or not
	Jobs      []Job            `json:"jobs"`       // those that are open, then the newest
	Observers []ObserverStatus `json:"observers"`
	Parked    []ParkedRow      `json:"parked"`
	Cursor    feed.Cursor      `json:"cursor"` // of the newest change
	Commits   uint64           `json:"commits"`
	Conflicts uint64           `json:"conflicts"`
	Notices   []page.Notice    `json:"notices"`
}

// ObserverStatus is one observer's work. Runs and failures are those of this process.
type ObserverStatus struct {
	Name     string `json:"name"`
	Runs     uint64 `json:"runs"`
	Failures uint64 `json:"failures"`
	Backlog  int    `json:"backlog"`
	Parked   int    `json:"parked"`
}

// ParkedRow is a row on which an observer kept failing.
type ParkedRow struct {
	Observer string `json:"observer"`
	Row      string `json:"row"`
	Error    string `json:"error"`
}

// Progress returns how many pages are in each state, with one look-up.
func (ix *Index) Progress(ctx context.Context) (pages counts.Counts, err error) {
	err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
		pages = counts.Of(s, "").Counts()
		return nil
	})
	return pages, err
}

// Status describes the sites, the jobs and the observers. It writes nothing, and its cost does not grow with the index.
func (ix *Index) Status(ctx context.Context) (Status, error) {
	status := Status{Sites: []SiteStatus{}, Parked: []ParkedRow{}}
	err := ix.db.View(ctx, func(s *percolator.Snapshot) error {
		ix.readStatus(s, &status)
		return nil
	})
	if err != nil {
		return status, err
	}
	if status.Jobs, err = jobs.Recent(ctx, ix.db, listedJobs); err != nil {
		return status, err
	}
	stats, err := ix.db.Stats(ctx)
	if err != nil {
		return status, err
	}
	status.Commits, status.Conflicts = stats.Commits, stats.Conflicts
	for _, o := range stats.Observers {
		status.Observers = append(status.Observers, ObserverStatus(o))
	}
	parked, err := ix.db.Parked(ctx, listedParked)
	for _, p := range parked {
		status.Parked = append(status.Parked, ParkedRow(p))
	}
	return status, err
}

func (ix *Index) readStatus(s *percolator.Snapshot, status *Status) {
	total := counts.Of(s, "")
	status.Pages, status.Stale, status.Cursor = total.Counts(), total.Stale(), changes.Feed.End(s)
	status.Depths, status.NoDepth = total.Depths()
	status.Held = append([]Hold{}, ix.crawler.Holds(s)...)
	var listed []page.Site
	for name, site := range sites.Sites.Scan(s, percolator.Table(sites.Sites.Table)) {
		if len(status.Sites) == listedSites {
			status.MoreSites = true
			break
		}
		site.Name = name
		one := ix.siteStatus(s, site)
		status.Sites, listed = append(status.Sites, one), append(listed, forFeatures(site, one.Hold != nil))
	}
	status.Notices = ix.notices(s, listed)
}
