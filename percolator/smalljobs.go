package percolator

import (
	"context"
	"time"
)

const (
	// A survey comes at most this often, and takes at most a tenth of the time.
	surveyPause   = 100 * time.Millisecond
	restPerSurvey = 9
	// surveyRows is how many rows of each job a survey sees to be in memory.
	surveyRows = 64
	// A job is small beside a queue that has this many times its notes.
	smallJobRatio = 16
)

// findSmallJobs surveys the queues that are too long for memory. An ordinary scan
// takes rows as they lie, so it would reach a small job's last row only near the
// end of a large job's. Reading all the notes is far quicker than running them.
func (db *DB) findSmallJobs(ctx context.Context, runnable func(*observer) bool) {
	for pause := surveyPause; sleep(ctx, pause) == nil; {
		began := time.Now()
		for _, sc := range db.backlog.dueSurveys(runnable) {
			_, err := sc.run(ctx, db)
			db.report("survey notifications", err)
		}
		pause = max(surveyPause, restPerSurvey*time.Since(began))
	}
}

// dueSurveys returns a scanner for each queue that no scan has got round since the last call.
func (b *backlog) dueSurveys(runnable func(*observer) bool) (surveys []*scanner) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, q := range b.queues {
		behind := !q.lapped && !q.complete && (q.unseen || q.scanning)
		q.lapped = false
		if !behind || !runnable(q.observer) || !b.mayHideSmallJob(q) {
			continue
		}
		sc := newScanner(q)
		sc.rowsByJob = map[tagSet]int{}
		for _, row := range q.rows {
			if len(row.notes) > 0 {
				sc.rowsByJob[row.tags]++
			}
		}
		surveys = append(surveys, sc)
	}
	return surveys
}

func (b *backlog) mayHideSmallJob(q *queue) bool {
	for _, count := range b.pending {
		if notes := count.byObserver[q.index]; notes > 0 && notes*smallJobRatio <= q.stored {
			return true
		}
	}
	return !b.counted.Load()
}
