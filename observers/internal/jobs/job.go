// Package jobs keeps the requests that users make, and knows when all the work
// that one caused has settled.
//
// Work carries tags, and passes them on to the work that it causes. A job's own
// tag would do, but for one thing. Say that an ingest of a site is interrupted
// with a page P still to fetch, and the user runs it again. The second job finds
// P known already, so it causes no work for P, and would end before P is indexed.
// So work also carries its site's tag, and a job waits for:
//
//  1. its own tag;
//  2. what the schedule has found on its sites;
//  3. if it is about whole sites, all other work on those sites;
//  4. if it names only pages, an earlier refresh of the same pages.
//
// A bulk job has too many sites to be tagged with. It waits for all work that was
// pending when it began. A later job on a site waits for the bulk ingests that
// named the site, and for every other bulk job, since those keep no list of theirs.
package jobs

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

type (
	// Job is a request and all the work that it causes, as users see it.
	Job = page.Job
	// Kind is what began a job.
	Kind = page.JobKind
)

// The kinds of job.
const (
	Ingest  = page.IngestJob
	Refresh = page.RefreshJob
	Forget  = page.ForgetJob
	Stop    = page.StopJob
	Recheck = page.RecheckJob
)

// maxSites is the most sites that a job is tagged with. A bulk job has more.
const maxSites = 8

// Record is a stored [Job].
type Record struct {
	ID             uuid.UUID
	Kind           Kind
	Started, Ended time.Time
	Targets        int
	Tag            percolator.Tag
	Sites          []string
	Bulk           bool
	WholeSites     bool // it answers for every seed of its sites, or of all if it is bulk
	Awaits         []percolator.Tag
	// Force sends no validators. Accept takes whatever the sites answer, and holds none.
	Force, Accept bool
	// Narrows means that the user has taken pages out of the crawl, so a loss is no surprise.
	Narrows bool
}

// Wire implements the stored encoding.
func (j *Record) Wire(c *wire.Codec) {
	wire.Array(c, j.ID[:])
	wire.String(c, &j.Kind)
	wire.Time(c, &j.Started)
	wire.Time(c, &j.Ended)
	wire.Int(c, &j.Targets)
	wire.Int(c, &j.Tag)
	wire.Slice(c, &j.Sites, wire.String)
	wire.Bool(c, &j.Bulk)
	wire.Bool(c, &j.WholeSites)
	wire.Slice(c, &j.Awaits, wire.Int)
	for _, flag := range [...]*bool{&j.Force, &j.Accept, &j.Narrows} {
		wire.Bool(c, flag)
	}
}

// Public returns the job as users see it.
func (j Record) Public() Job {
	public := Job{ID: j.ID, Kind: j.Kind, Started: j.Started.UTC(), Targets: j.Targets, Sites: append([]string{}, j.Sites...)}
	if !j.Ended.IsZero() {
		public.Ended = &j.Ended
	}
	return public
}

// PagesOnly reports whether the job refreshes only the pages that it names.
func (j Record) PagesOnly() bool { return j.Kind == Refresh && !j.WholeSites }

// TagOf returns the tag for a name of some kind.
func TagOf(kind, name string) percolator.Tag {
	return percolator.Tag(xxhash.Sum64String(kind + " " + name))
}

// AnyBulk is on the work of all bulk jobs of a kind.
func AnyBulk(kind Kind) percolator.Tag { return TagOf("bulk", string(kind)) }

// ScheduledTags returns the tags for what the schedule finds on a site, or on an origin outside all sites.
func ScheduledTags(site string) []percolator.Tag {
	return []percolator.Tag{TagOf("site", site), TagOf("background", site)}
}

// New returns a job that has no sites yet.
func New(kind Kind) Record {
	id := uuid.Must(uuid.NewV7()) // it sorts by time, and the system's randomness does not fail
	j := Record{ID: id, Kind: kind, Started: time.Now(), Tag: TagOf("job", id.String())}
	j.Awaits = []percolator.Tag{j.Tag}
	return j
}

// Plan gives a job its sites, and works out what it waits for.
func (j *Record) Plan(ctx context.Context, db *percolator.DB, names []string) error {
	j.Sites = slices.Compact(slices.Sorted(slices.Values(names)))
	if j.Bulk || len(j.Sites) > maxSites {
		pending, err := db.PendingTags(ctx)
		j.Bulk, j.Sites, j.Awaits = true, nil, append(j.Awaits, pending...)
		return err
	}
	return db.View(ctx, func(s *percolator.Snapshot) error {
		for _, site := range j.Sites {
			j.Awaits = append(j.Awaits, TagOf("background", site))
			if j.PagesOnly() {
				continue
			}
			j.Awaits = append(j.Awaits, TagOf("site", site), TagOf("recheck", site))
			if sites.Read(s, site).Exists() {
				j.Awaits = append(j.Awaits, sites.LastJobs.Get(s, site).Bulk, AnyBulk(Refresh), AnyBulk(Forget))
			}
		}
		return nil
	})
}

// PagesTag is on all refreshes of the same pages. Repeating an interrupted one
// must finish it, though the pages now answer that they are unchanged.
func PagesTag(keys []string) percolator.Tag {
	return TagOf("pages", strings.Join(slices.Sorted(slices.Values(keys)), " "))
}

func (j Record) tags() []percolator.Tag {
	tags := []percolator.Tag{j.Tag}
	if j.Bulk {
		tags = append(tags, AnyBulk(j.Kind))
	}
	kind := "site"
	if j.Kind == Recheck {
		kind = "recheck" // it may take hours, and the schedule's news must not wait for it
	}
	for _, site := range j.Sites {
		tags = append(tags, TagOf(kind, site))
	}
	return tags
}

// Advance commits one step of a job, not yet durably.
func (j Record) Advance(ctx context.Context, db *percolator.DB, step func(*percolator.Tx) error) error {
	return db.UpdateNoSync(percolator.WithTags(ctx, j.tags()...), func(tx *percolator.Tx) error {
		j.store(tx)
		Prune(tx, j.Started.Add(-kept))
		return step(tx)
	})
}

// rowOf puts the newest job first, since a scan cannot run backwards.
func rowOf(id uuid.UUID) string {
	for i := range id {
		id[i] = ^id[i]
	}
	return hex.EncodeToString(id[:])
}
