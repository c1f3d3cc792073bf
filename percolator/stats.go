package percolator

import "context"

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

// Stats returns the counters and the backlog. On the two-phase path it scans the notify range.
func (db *DB) Stats(ctx context.Context) (Stats, error) {
	stats := Stats{Commits: db.commits.Load(), Conflicts: db.conflicts.Load()}
	if err := db.backlog.load(ctx); err != nil {
		return stats, err
	}
	db.backlog.mu.Lock()
	for _, q := range db.backlog.queues {
		stats.Observers = append(stats.Observers, ObserverStats{Name: q.Name, Runs: q.runs.Load(), Failures: q.failures.Load(), Backlog: q.stored})
	}
	db.backlog.mu.Unlock()
	return stats, db.View(ctx, func(s *Snapshot) error {
		if db.local == nil {
			for n := range s.notes(notifyRange) {
				stats.Observers[n.observer.index].Backlog++
			}
		}
		for p := range s.parkedRows() {
			stats.Observers[p.observer.index].Parked++
		}
		return nil
	})
}
