package observers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// JobKind is the command that began a job.
type JobKind string

// The kinds of job.
const (
	IngestJob  JobKind = "ingest"
	RefreshJob JobKind = "refresh"
	ForgetJob  JobKind = "forget"
)

// Job is a request and all the work that it causes.
type Job struct {
	ID      uuid.UUID  `json:"id"`
	Kind    JobKind    `json:"kind"`
	Started time.Time  `json:"started"`
	Ended   *time.Time `json:"ended"`   // when it was first seen to have settled
	Targets int        `json:"targets"` // the seeds or pages that it names
}

const (
	// jobSites is the most sites that a job is tagged with. A bulk job has more.
	jobSites = 8
	jobsKept = 7 * 24 * time.Hour
	// jobSeedsTable has a cell for each seed that a job names.
	jobSeedsTable = "job seeds"
)

var jobs = newColumn[job]("jobs", "")

// job is a stored [Job].
//
// Work on one site by two jobs cannot be told apart, since either may find a page
// first. So work carries its site's tag besides its job's, and a job about a whole
// site waits for both. A bulk job's work has no site's tag, so it waits for all
// that were open when it began. Later jobs on a site wait for the bulk ingests that
// named the site, and for every other bulk job, since those keep no list of theirs.
type job struct {
	id             uuid.UUID
	kind           JobKind
	started, ended time.Time
	targets        int
	tag            percolator.Tag
	sites          []string
	bulk           bool
	wholeSites     bool // it answers for every seed of its sites, or of all if it is bulk
	awaits         []percolator.Tag
}

func (j *job) Wire(c *wire.Codec) {
	wire.Array(c, j.id[:])
	wire.String(c, &j.kind)
	wire.Time(c, &j.started)
	wire.Time(c, &j.ended)
	wire.Int(c, &j.targets)
	wire.Int(c, &j.tag)
	wire.Slice(c, &j.sites, wire.String)
	wire.Bool(c, &j.bulk)
	wire.Bool(c, &j.wholeSites)
	wire.Slice(c, &j.awaits, wire.Int)
}

// siteJob is the last job that refreshed a site, and a tag for the bulk ingests that named it.
type siteJob struct{ refreshed, bulk percolator.Tag }

func (s *siteJob) Wire(c *wire.Codec) {
	wire.Int(c, &s.refreshed)
	wire.Int(c, &s.bulk)
}

func tagOf(kind, name string) percolator.Tag {
	return percolator.Tag(xxhash.Sum64String(kind + " " + name))
}

var anyBackground = tagOf("background", "")

func anyBulk(kind JobKind) percolator.Tag { return tagOf("bulk", string(kind)) }

// backgroundTags are for the changes that scheduled fetches find.
func backgroundTags(results []*result) []percolator.Tag {
	tags := []percolator.Tag{anyBackground}
	for _, r := range results {
		for _, site := range r.standing.sites {
			tags = append(tags, tagOf("site", site), tagOf("background", site))
		}
	}
	return tags
}

// newJob plans a job on the named sites. With pagesOnly it does not wait for their other jobs.
func (ix *Index) newJob(ctx context.Context, kind JobKind, names []string, bulk, pagesOnly bool) (job, error) {
	// Version 7 sorts by time.
	id, err := uuid.NewV7()
	if err != nil {
		return job{}, err
	}
	j := job{id: id, kind: kind, started: time.Now(), tag: tagOf("job", id.String())}
	j.sites = slices.Compact(slices.Sorted(slices.Values(names)))
	if j.bulk = bulk || len(j.sites) > jobSites; j.bulk {
		j.sites = nil
		j.awaits, err = ix.openTags(ctx)
	} else {
		err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
			for _, site := range j.sites {
				if j.awaits = append(j.awaits, tagOf("background", site)); pagesOnly {
					continue
				}
				if j.awaits = append(j.awaits, tagOf("site", site)); s.Get(sites.At(site)) != nil {
					j.awaits = append(j.awaits, siteJobs.get(s, site).bulk, anyBulk(RefreshJob), anyBulk(ForgetJob))
				}
			}
			return nil
		})
	}
	j.awaits = append(j.awaits, j.tag)
	return j, err
}

// advance commits one step of a job, not yet durably.
func (ix *Index) advance(ctx context.Context, j job, step func(*percolator.Tx) error) error {
	tags := []percolator.Tag{j.tag}
	if j.bulk {
		tags = append(tags, anyBulk(j.kind))
	}
	for _, site := range j.sites {
		tags = append(tags, tagOf("site", site))
	}
	return ix.db.UpdateNoSync(percolator.WithTags(ctx, tags...), func(tx *percolator.Tx) error {
		jobs.set(tx, j.id.String(), j)
		pruneJobs(tx, j.started.Add(-jobsKept))
		return step(tx)
	})
}

// pruneJobs deletes a bounded part of the jobs that ended before a time.
func pruneJobs(tx *percolator.Tx, before time.Time) {
	room := 2 * ingestSeeds
	// A version 7 UUID begins with its time in milliseconds.
	limit := fmt.Sprintf("%08x", before.UnixMilli()>>16)
	for cell, value := range tx.Scan(percolator.Table(jobs.Table).Before(limit)) {
		if j := jobs.decode(tx.Snapshot, cell.Row, value); j.ended.IsZero() || j.ended.After(before) {
			continue
		}
		for seed := range tx.Scan(percolator.Row(jobSeedsTable, cell.Row)) {
			if room--; room < 0 {
				return
			}
			tx.Delete(seed)
		}
		if tx.Delete(cell); room < 16 {
			return
		}
		room -= 16
	}
}

func (j job) seedCell(key string) percolator.Cell {
	return percolator.Cell{Table: jobSeedsTable, Row: j.id.String(), Column: key}
}

func (j job) public() Job {
	public := Job{ID: j.id, Kind: j.kind, Started: j.started.UTC(), Targets: j.targets}
	if !j.ended.IsZero() {
		public.Ended = &j.ended
	}
	return public
}

// listJobs returns the stored jobs, oldest first, after noting which have settled.
func (ix *Index) listJobs(ctx context.Context) (all []job, err error) {
	err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
		for cell, value := range s.Scan(percolator.Table(jobs.Table)) {
			all = append(all, jobs.decode(s, cell.Row, value))
		}
		return nil
	})
	for i := 0; i < len(all) && err == nil; i++ {
		pending := true
		if all[i].ended.IsZero() {
			pending, err = ix.db.Pending(ctx, all[i].awaits...)
		}
		if err == nil && !pending {
			err = ix.markEnded(ctx, &all[i])
		}
	}
	return all, err
}

func (ix *Index) markEnded(ctx context.Context, j *job) error {
	return ix.db.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		// A job that has taken more seeds meanwhile has not ended.
		if stored := jobs.get(tx.Snapshot, j.id.String()); stored.targets == j.targets && stored.ended.IsZero() {
			j.ended = time.Now().UTC()
			jobs.set(tx, j.id.String(), *j)
		}
		return nil
	})
}

// openTags covers all unfinished work but the scheduled fetches, which never end.
func (ix *Index) openTags(ctx context.Context) ([]percolator.Tag, error) {
	all, err := ix.listJobs(ctx)
	tags := []percolator.Tag{anyBackground, percolator.BackfillTag}
	for _, j := range all {
		if j.ended.IsZero() {
			tags = append(tags, j.tag)
		}
	}
	return tags, err
}
