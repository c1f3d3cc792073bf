package observers

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/google/uuid"

	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/internal/crawl"
	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// listedFailures is the most that each list of an [Outcome] names.
const listedFailures = 100

// Outcome is how a job ended.
type Outcome struct {
	Job      *Job          `json:"job,omitempty"`
	Pages    counts.Counts `json:"pages"`        // in the whole index
	Stale    int           `json:"stale"`        // likewise
	Failed   int           `json:"failed_seeds"` // seeds that could not be fetched
	Failures []Failure     `json:"failures"`     // the first of them
	// Sites are the first of the job's sites whose health is not ok.
	Sites []SiteStatus `json:"sites"`
	// Problems are the first of their pages that could not be read, and sitemaps that gave no entries.
	Problems []Failure `json:"problems"`
	// Notices are what the features say of the first of its sites.
	Notices []page.Notice `json:"notices"`
}

// Failure says what is wrong with a URL.
type Failure struct {
	URL    string `json:"url"`
	Reason string `json:"reason"`
}

// Wait returns once a job has settled and is durable, or every job if id is
// [uuid.Nil]. Some process must be running the observers.
func (ix *Index) Wait(ctx context.Context, id uuid.UUID) (Outcome, error) {
	outcome := Outcome{Failures: []Failure{}, Sites: []SiteStatus{}, Problems: []Failure{}, Notices: []page.Notice{}}
	j, err := ix.await(ctx, id)
	if err == nil {
		err = ix.afterJob(ctx, j)
	}
	if err != nil {
		return outcome, err
	}
	if id != uuid.Nil {
		outcome.Job = new(j.Public())
	}
	err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
		total := counts.Of(s, "")
		outcome.Pages, outcome.Stale = total.Counts(), total.Stale()
		if j.Kind != jobs.Forget {
			outcome.checkSeeds(s, j)
			outcome.checkSites(ix, s, j)
		}
		return nil
	})
	return outcome, err
}

func (ix *Index) await(ctx context.Context, id uuid.UUID) (j jobs.Record, err error) {
	if id == uuid.Nil {
		return jobs.Record{Bulk: true}, jobs.WaitForAll(ctx, ix.db)
	}
	j, err = ix.findJob(ctx, id)
	if err == nil {
		err = j.Wait(ctx, ix.db)
	}
	return j, err
}

func (o *Outcome) checkSeeds(s *percolator.Snapshot, j jobs.Record) {
	check := func(key string) {
		reason := seedFailure(s, key)
		if reason == "" || s.Get(sites.Seeds.At(key)) == nil {
			return
		}
		o.Failed++
		if len(o.Failures) < listedFailures {
			o.Failures = append(o.Failures, Failure{key, reason})
		}
	}
	for key := range j.Seeds(s) {
		check(key)
	}
	if !j.WholeSites {
		return
	}
	for site := range sitesOf(s, j) {
		for key := range sites.SeedsOf(s, site) {
			check(key)
		}
	}
}

// sitesOf yields the names of the sites that a job is about, each once.
func sitesOf(r percolator.Reader, j jobs.Record) iter.Seq[string] {
	if !j.Bulk {
		return slices.Values(j.Sites)
	}
	return func(yield func(string) bool) {
		if j.Kind == jobs.Ingest {
			seen := map[string]bool{}
			for key := range j.Seeds(r) {
				site := sites.Seeds.Get(r, key).Site
				if !seen[site] && !yield(site) {
					return
				}
				seen[site] = true
			}
			return
		}
		for name := range sites.Sites.Scan(r, percolator.Table(sites.Sites.Table)) {
			if !yield(name) {
				return
			}
		}
	}
}

func (o *Outcome) checkSites(ix *Index, s *percolator.Snapshot, j jobs.Record) {
	var first []page.Site
	for name := range sitesOf(s, j) {
		site := sites.Read(s, name)
		if !site.Exists() {
			continue
		}
		status := ix.siteStatus(s, site)
		if len(first) < listedSites {
			first = append(first, forFeatures(site, status.Hold != nil))
		}
		// Past the limit, only what decides the exit status is worth a place.
		if status.Health != Healthy && len(o.Sites) < listedFailures ||
			(status.Hold != nil || status.MostlyStale) && len(o.Sites) < 2*listedFailures {
			o.Sites = append(o.Sites, status)
		}
	}
	o.Notices = ix.notices(s, first)
	for cell := range s.Scan(percolator.Table(crawl.Problems.Table)) {
		p := page.Read(s, cell.Row)
		if j.Bulk || len(p.Sites) == 0 || slices.ContainsFunc(p.Sites, func(site string) bool { return slices.Contains(j.Sites, site) }) {
			o.Problems = append(o.Problems, Failure{page.KeyOf(p.Node), cmp.Or(p.Failure.Reason, p.Summary.Problem, p.Reason)})
		}
		if len(o.Problems) == listedFailures {
			break
		}
	}
}
