package percolator

import (
	"context"
	"strings"
)

// Stats describes a DB's work. Counters are this process's, since Open.
type Stats struct {
	Commits, Conflicts uint64
	Observers          []ObserverStats
}

// ObserverStats describes one observer's work.
type ObserverStats struct {
	Name           string
	Runs, Failures uint64
	Backlog        int // stored notifications
	Parked         int // rows
}

// Stats returns the counters and the backlog. It takes no snapshot, waits for no
// lock and writes nothing. On the two-phase path it scans the notifications.
func (db *DB) Stats(ctx context.Context) (Stats, error) {
	stats := Stats{Commits: db.commits.Load(), Conflicts: db.conflicts.Load()}
	if err := db.path.loadBacklog(ctx); err != nil {
		return stats, err
	}
	db.backlog.mu.Lock()
	for _, q := range db.backlog.queues {
		stats.Observers = append(stats.Observers, ObserverStats{Name: q.Name, Runs: q.runs.Load(), Failures: q.failures.Load(), Backlog: q.stored})
	}
	db.backlog.mu.Unlock()
	if !db.backlog.counted.Load() {
		err := db.eachCell(ctx, notifyRange, func(cell Cell) {
			if o := db.observerOf(cell); o != nil {
				stats.Observers[o.index].Backlog++
			}
		})
		if err != nil {
			return stats, err
		}
	}
	previous := ""
	return stats, db.eachCell(ctx, Table(parkedTable), func(cell Cell) {
		name, _, _ := strings.Cut(cell.Row, "\x00")
		if o := db.named[name]; o != nil && cell.Row != previous {
			stats.Observers[o.index].Parked++
		}
		previous = cell.Row
	})
}

// eachCell visits the cells in r that hold a value, or are locked to be given one.
func (db *DB) eachCell(ctx context.Context, r Range, visit func(Cell)) error {
	return db.eachRecord(ctx, r, func(record cellRecord) error {
		if record.write.Data.Present || record.lock.Data.Present {
			visit(cellOf(record.key))
		}
		return nil
	})
}
