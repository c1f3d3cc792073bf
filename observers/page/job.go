package page

import (
	"slices"
	"strconv"

	"github.com/google/uuid"

	"example.com/percolator/percolator"
)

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
