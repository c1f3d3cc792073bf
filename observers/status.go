package observers

import (
	"context"
	"slices"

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
	Pages Counts `json:"pages"`
	// Depths counts the reachable pages in scope at each depth, and NoDepth those that only sitemaps lead to.
	Depths    []int            `json:"depths"`
	NoDepth   int              `json:"no_depth"`
	Sites     []SiteStatus     `json:"sites"`
	MoreSites bool             `json:"more_sites"` // there are too many to list
	Jobs      []Job            `json:"jobs"`       // those that are open, then the newest
	Observers []ObserverStatus `json:"observers"`
	Parked    []ParkedRow      `json:"parked"`
	Cursor    feed.Cursor      `json:"cursor"` // of the newest change
	Commits   uint64           `json:"commits"`
	Conflicts uint64           `json:"conflicts"`
}

// SiteStatus is the state of one site.
type SiteStatus struct {
	Name        string   `json:"name"`
	Seeds       int      `json:"seeds"`
	Settings    Settings `json:"settings"`
	Pages       Counts   `json:"pages"`
	BudgetSpent bool     `json:"budget_spent"` // which pages got in may differ from a fresh crawl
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
func (ix *Index) Progress(ctx context.Context) (counts Counts, err error) {
	err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
		counts = censuses.get(s, "").counts()
		return nil
	})
	return counts, err
}

// Status describes the sites, the jobs and the observers.
func (ix *Index) Status(ctx context.Context) (Status, error) {
	status := Status{Sites: []SiteStatus{}, Jobs: []Job{}, Parked: []ParkedRow{}}
	if err := ix.db.View(ctx, status.readPages); err != nil {
		return status, err
	}
	all, err := ix.listJobs(ctx)
	if err != nil {
		return status, err
	}
	for _, open := range []bool{true, false} {
		for _, j := range slices.Backward(all) {
			if j.ended.IsZero() == open && len(status.Jobs) < listedJobs {
				status.Jobs = append(status.Jobs, j.public())
			}
		}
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

func (status *Status) readPages(s *percolator.Snapshot) error {
	total := censuses.get(s, "")
	status.Pages, status.NoDepth, status.Depths, status.Cursor = total.counts(), total.byDepth[0], total.byDepth[1:], changeFeed.End(s)
	for len(status.Depths) > 0 && status.Depths[len(status.Depths)-1] == 0 {
		status.Depths = status.Depths[:len(status.Depths)-1]
	}
	for cell, value := range s.Scan(percolator.Table(sites.Table)) {
		if cell.Column != sites.Name {
			continue
		}
		if status.MoreSites = len(status.Sites) == listedSites; status.MoreSites {
			break
		}
		name, site := cell.Row, sites.decode(s, cell.Row, value)
		status.Sites = append(status.Sites, SiteStatus{
			Name: name, Seeds: int(siteSeeds.get(s, name)), Settings: site.settings(), Pages: censuses.get(s, name).counts(),
			BudgetSpent: site.maxPages > 0 && int(siteCharges.get(s, name)) >= site.maxPages,
		})
	}
	return nil
}
