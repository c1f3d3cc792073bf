package observers

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"example.com/percolator/internal/web/render"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/internal/crawl"
	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

type (
	// Job is a request and all the work that it causes.
	Job = jobs.Job
	// Settings are a site's flags.
	Settings = sites.Settings
	// Scope is how far a site reaches from its seed.
	Scope = sites.Scope
)

// The scopes.
const (
	ScopeDir    = sites.ScopeDir
	ScopeHost   = sites.ScopeHost
	ScopeDomain = sites.ScopeDomain
)

// The kinds of job.
const (
	IngestJob  = jobs.Ingest
	RefreshJob = jobs.Refresh
	ForgetJob  = jobs.Forget
	StopJob    = jobs.Stop
	RecheckJob = jobs.Recheck
)

// groupSize is how many seeds or pages one transaction takes.
const groupSize = 512

// Ingest adds seeds, in bounded memory, and returns their job once they are
// durable. A known seed has its site refreshed. Only the given settings are replaced.
func (ix *Index) Ingest(ctx context.Context, urls iter.Seq[string], given Settings) (Job, error) {
	if err := given.Validate(ix.features...); err != nil {
		return Job{}, err
	}
	if given.Render != nil && *given.Render {
		if _, err := render.Find(ix.options.Render.Path); err != nil {
			return Job{}, api.Errorf(api.CodeInvalid, "the setting render.browser names the program", "%v", err)
		}
	}
	j := jobs.New(jobs.Ingest)
	var keys []string
	for url := range urls {
		key, err := parseURL(url)
		if err == nil && len(keys) == groupSize {
			j.Bulk = true
			err, keys = ix.addSeeds(ctx, &j, keys, given), keys[:0]
		}
		if err != nil {
			return Job{}, err
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return Job{}, fmt.Errorf("%w: no seeds", page.ErrInvalid)
	}
	if err := ix.addSeeds(ctx, &j, keys, given); err != nil {
		return Job{}, err
	}
	return j.Public(), ix.db.Sync(ctx)
}

func (ix *Index) addSeeds(ctx context.Context, j *jobs.Record, keys []string, given Settings) error {
	if j.Targets == 0 {
		err := ix.plan(ctx, j, keys, func(s *percolator.Snapshot, key string) ([]string, error) {
			j.Narrows = j.Narrows || crawl.Reconfigures(s, key, given)
			return []string{sites.For(s, key, given).Name}, nil
		})
		if err != nil {
			return err
		}
	}
	j.Targets += len(keys)
	return j.Advance(ctx, ix.db, func(tx *percolator.Tx) error {
		crawl.PrefetchSeeds(tx.Snapshot, keys, given)
		for _, key := range keys {
			ix.crawler.AddSeed(tx, key, given, *j)
		}
		return nil
	})
}

// plan gives a job the sites that sitesOf finds for keys, or fails with its error.
func (ix *Index) plan(ctx context.Context, j *jobs.Record, keys []string, sitesOf func(*percolator.Snapshot, string) ([]string, error)) error {
	var names []string
	err := ix.db.View(ctx, func(s *percolator.Snapshot) error {
		crawl.PrefetchSeeds(s, keys, Settings{})
		for _, key := range keys {
			found, err := sitesOf(s, key)
			if err != nil {
				return err
			}
			names = append(names, found...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return j.Plan(ctx, ix.db, names)
}

// eachGroup does something to every key of a job, a bounded group to a transaction.
func (ix *Index) eachGroup(ctx context.Context, j *jobs.Record, keys []string, do func(*percolator.Tx, string)) error {
	for some := range slices.Chunk(keys, groupSize) {
		j.Targets += len(some)
		err := j.Advance(ctx, ix.db, func(tx *percolator.Tx) error {
			for _, key := range some {
				do(tx, key)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Refresh names pages, or a site, or neither for everything.
type Refresh struct {
	URLs []string
	Site string
	// Force downloads each page whatever its validators say.
	Force bool
	// Accept takes what the sites answer at once, even if that loses most of their pages.
	Accept bool
}

// Refresh revalidates pages now. The job is durable once [Index.Wait] returns.
func (ix *Index) Refresh(ctx context.Context, q Refresh) (Job, error) {
	j := jobs.New(jobs.Refresh)
	j.Force, j.Accept, j.WholeSites = q.Force, q.Accept, len(q.URLs) == 0
	var err error
	switch {
	case j.WholeSites:
		err = ix.refreshSites(ctx, &j, q.Site)
	case q.Site == "":
		err = ix.refreshPages(ctx, &j, q.URLs)
	default:
		err = fmt.Errorf("%w: give URLs or a site, not both", page.ErrInvalid)
	}
	return j.Public(), err
}

func (ix *Index) refreshPages(ctx context.Context, j *jobs.Record, urls []string) error {
	keys, err := parseURLs(urls)
	if err != nil {
		return err
	}
	if err := ix.plan(ctx, j, keys, crawl.SitesToRefresh); err != nil {
		return err
	}
	same := jobs.PagesTag(keys)
	j.Awaits = append(j.Awaits, same)
	return ix.eachGroup(percolator.WithTags(ctx, same), j, keys, func(tx *percolator.Tx, key string) { crawl.RefreshPage(tx, key, *j) })
}

func (ix *Index) refreshSites(ctx context.Context, j *jobs.Record, url string) error {
	var in sites.Selection
	err := ix.viewSite(ctx, url, func(_ *percolator.Snapshot, selected sites.Selection) error {
		in = selected
		return nil
	})
	if err != nil {
		return err
	}
	j.Bulk = url == ""
	if err := j.Plan(ctx, ix.db, in.Sites); err != nil {
		return err
	}
	return j.Advance(ctx, ix.db, func(tx *percolator.Tx) error {
		crawl.RefreshSites(tx, *j)
		return nil
	})
}

// Stop cuts short, durably, the crawl of the site that has a URL. The pages that have answered
// stay, and the others are skipped until the site is refreshed or one of its seeds is ingested.
func (ix *Index) Stop(ctx context.Context, url string) (Job, error) {
	key, err := parseURL(url)
	if err != nil {
		return Job{}, err
	}
	j := jobs.New(jobs.Stop)
	var in sites.Selection
	err = ix.plan(ctx, &j, []string{key}, func(s *percolator.Snapshot, key string) (_ []string, err error) {
		in, err = sites.Select(s, key)
		return in.Sites, err
	})
	if err == nil {
		err = ix.eachGroup(ctx, &j, in.Sites, ix.crawler.StopSite)
	}
	if err != nil {
		return Job{}, err
	}
	return j.Public(), ix.db.Sync(ctx)
}
