package percolator

import (
	"context"
	"time"

	"example.com/percolator/store"
)

// commitPath is how snapshots read and transactions commit: [oneStepPath] on a
// store with no other owner, and otherwise [twoPhasePath].
type commitPath interface {
	// begin gives the snapshot its timestamp, and keeps what it sees until end.
	begin(*Snapshot) error
	end(*Snapshot)
	// get returns a copy of a committed cell. If checked is set, it must be unchanged at the commit.
	get(s *Snapshot, key cellKey, checked bool) (cellVersion, error)
	// records returns what the snapshot reads raw records from.
	records(*Snapshot) store.Reader
	// resolveLocks settles each lock in records that could commit below the snapshot.
	resolveLocks(*Snapshot, []cellRecord) error
	// confirm fails if what the snapshot read may have been collected under it.
	confirm(*Snapshot) error
	commit(*Tx) error

	// loadBacklog has the backlog count the stored notes, if every commit passes through it.
	loadBacklog(context.Context) error
	// surelyIdle reports whether the snapshot is known, without a scan, to have no notes for the observer.
	surelyIdle(*Snapshot, *observer) bool
	// expire gives up the snapshots that have not read for so long.
	expire(time.Duration)
	close()
}
