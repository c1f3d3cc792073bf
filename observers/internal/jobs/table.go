package jobs

import (
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// kept is how long a job is remembered, which matches the default for history.
const kept = 30 * 24 * time.Hour

var records = percolator.ColumnOf[Record]("job log", "")

// seedsTable has a cell for each seed that a job names.
const seedsTable = "job seeds"

func (j Record) store(tx *percolator.Tx) {
	records.Set(tx, rowOf(j.ID), j)
	if j.Ended.IsZero() {
		page.OpenJobs.Set(tx, page.TagRow(j.Tag), j.ID)
	} else {
		page.OpenJobs.Delete(tx, page.TagRow(j.Tag))
	}
}

// Find returns the job with an id.
func Find(r percolator.Reader, id uuid.UUID) (Record, error) {
	j, ok := records.Find(r, rowOf(id))
	if !ok {
		return j, fmt.Errorf("job %s: %w", id, page.ErrNotFound)
	}
	return j, nil
}

// Of returns the newest job whose work tx is. Under the schedule there is none.
func Of(tx *percolator.Tx) (j Record, found bool) {
	if id := page.JobOf(tx); id != uuid.Nil {
		return records.Find(tx, rowOf(id))
	}
	return j, false
}

// SeedCell returns the cell that says that the job names a seed.
func (j Record) SeedCell(key string) percolator.Cell {
	return percolator.Cell{Table: seedsTable, Row: j.ID.String(), Column: key}
}

// Seeds yields the seeds that the job names.
func (j Record) Seeds(r percolator.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		for cell := range r.Scan(percolator.Row(seedsTable, j.ID.String())) {
			if !yield(cell.Column) {
				return
			}
		}
	}
}

// Prune deletes a bounded part of the jobs that ended before a time.
func Prune(tx *percolator.Tx, before time.Time) {
	const jobCost = 16
	room := 1024
	// A version 7 UUID begins with its time in milliseconds.
	var limit uuid.UUID
	binary.BigEndian.PutUint64(limit[:], uint64(before.UnixMilli())<<16)
	for row, j := range records.Scan(tx, percolator.Table(records.Table).From(rowOf(limit))) {
		if j.Ended.IsZero() || j.Ended.After(before) {
			continue
		}
		for key := range j.Seeds(tx) {
			if room <= 0 {
				return
			}
			tx.Delete(j.SeedCell(key))
			room--
		}
		records.Delete(tx, row)
		room -= jobCost
		if room <= 0 {
			return
		}
	}
}

// Recent returns up to limit jobs: open ones, and then the newest. It writes nothing.
func Recent(ctx context.Context, db *percolator.DB, limit int) ([]Job, error) {
	var all []Record
	err := db.View(ctx, func(s *percolator.Snapshot) error {
		all = openJobs(s, "", limit)
		newest := 0
		for _, j := range records.Scan(s, percolator.Table(records.Table)) {
			if !slices.ContainsFunc(all, func(other Record) bool { return other.ID == j.ID }) {
				all = append(all, j)
			}
			newest++
			if newest == limit {
				break
			}
		}
		return nil
	})
	slices.SortFunc(all, func(a, b Record) int { return slices.Compare(b.ID[:], a.ID[:]) })
	running, ended := []Job{}, []Job{}
	for _, j := range all {
		if j.Ended.IsZero() && err == nil {
			j.Ended, err = j.settled(ctx, db)
		}
		if j.Ended.IsZero() {
			running = append(running, j.Public())
		} else {
			ended = append(ended, j.Public())
		}
	}
	return append(running, ended...)[:min(len(all), limit)], err
}

func openJobs(r percolator.Reader, after string, limit int) (some []Record) {
	for _, id := range page.OpenJobs.Scan(r, percolator.Table(page.OpenJobs.Table).After(after)) {
		some = append(some, records.Get(r, rowOf(id)))
		if len(some) == limit {
			break
		}
	}
	return some
}
