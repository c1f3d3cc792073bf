package page

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/percolator"
)

// JobKind is what began a job.
type JobKind string

// The kinds of job.
const (
	IngestJob  JobKind = "ingest"
	RefreshJob JobKind = "refresh"
	ForgetJob  JobKind = "forget"
	StopJob    JobKind = "stop"
	// RecheckJob is the daemon's own refresh of a site, before it believes that pages are lost.
	RecheckJob JobKind = "recheck"
)

// Job is a request and all the work that it causes.
type Job struct {
	ID      uuid.UUID  `json:"id"`
	Kind    JobKind    `json:"kind"`
	Started time.Time  `json:"started"`
	Ended   *time.Time `json:"ended"`   // when it was first seen to have settled
	Targets int        `json:"targets"` // the seeds or pages that it names
	Sites   []string   `json:"sites"`   // empty if it is about all sites, or very many
}

// JobReader is the part of an [Index] that tells of jobs.
type JobReader interface {
	// Job fails with [ErrNotFound] for a job that is no longer remembered.
	Job(r percolator.Reader, id uuid.UUID) (Job, error)
	// JobSeeds yields the seeds that a job names.
	JobSeeds(r percolator.Reader, id uuid.UUID) iter.Seq[string]
	// JobPending reports whether a job has work left, whether or not anyone waits for it.
	JobPending(ctx context.Context, id uuid.UUID) (bool, error)
}

// OpenJobs has the id of each job that has not been seen to end, in the row that [TagRow] gives for its tag.
var OpenJobs = percolator.ColumnOf[uuid.UUID]("open jobs", "")

// TagRow returns the row for a tag.
func TagRow(tag percolator.Tag) string { return strconv.FormatUint(uint64(tag), 16) }

// JobOf returns the newest job whose work tx is, or [uuid.Nil] under the schedule.
func JobOf(tx *percolator.Tx) (newest uuid.UUID) {
	var rows []string
	for _, tag := range tx.TagList() {
		rows = append(rows, TagRow(tag))
	}
	tx.PrefetchRows(rows, OpenJobs.Column)
	for _, row := range rows {
		if id := OpenJobs.Get(tx, row); slices.Compare(id[:], newest[:]) > 0 {
			newest = id
		}
	}
	return newest
}

// Settled describes a job that has been waited for.
type Settled struct {
	Job   uuid.UUID // [uuid.Nil] stands for every job
	Sites []string  // empty if it is about all sites, or very many
	// Daemon means that this process also runs each feature's Serve.
	Daemon bool
}
