package observers

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"example.com/percolator/percolator"
)

const (
	// scheduleTable has a cell for each fetched node, with a time as its row.
	scheduleTable = "schedule"
	dueNodes      = 1024
)

func timeRow(t time.Time) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(t.UnixNano())))
}

func scheduleCell(node string, t time.Time) percolator.Cell {
	return percolator.Cell{Table: scheduleTable, Row: timeRow(t), Column: node}
}

// schedule sees to it that the node has an entry no later than it is due. An
// early one is left to be moved when its time comes, which spares each refresh two writes.
func schedule(tx *percolator.Tx, node string, v *visit) {
	if v.filed.IsZero() || v.due.Add(v.interval/4).Before(v.filed) || v.failure.reason != "" {
		unschedule(tx, node, *v)
		v.filed = v.due
		tx.Set(scheduleCell(node, v.filed), nil)
	}
}

func unschedule(tx *percolator.Tx, node string, v visit) {
	if !v.filed.IsZero() {
		tx.Delete(scheduleCell(node, v.filed))
	}
}

// nextInterval halves the time between visits after a change, and otherwise lets it grow.
func (ix *Index) nextInterval(v visit, changed bool, now time.Time) time.Duration {
	switch {
	case v.interval == 0:
		return time.Duration(math.Sqrt(float64(ix.options.RecrawlMin) * float64(ix.options.RecrawlMax)))
	case changed:
		return ix.bounded(v.interval / 2)
	}
	// A visit made early says little, so the growth follows the time that has passed.
	return ix.bounded(v.interval + min(now.Sub(v.fetchedAt), v.interval)/2)
}

func (ix *Index) bounded(d time.Duration) time.Duration {
	return min(max(d, ix.options.RecrawlMin), ix.options.RecrawlMax)
}

// jitter keeps pages that were fetched together from falling due together.
func (ix *Index) jitter(d time.Duration) time.Duration { return ix.bounded(d - rand.N(d/8+1)) }

// retryTime doubles the length of an outage before it looks again.
func (ix *Index) retryTime(v visit, askedFor, now time.Time) time.Time {
	soonest := min(time.Minute, ix.options.RecrawlMin)
	wait := max(min(now.Sub(v.failingSince), 24*time.Hour), askedFor.Sub(now), soonest)
	return now.Add(min(wait, ix.options.RecrawlMax))
}

// recrawl queues pages as they fall due, until ctx is done.
func (ix *Index) recrawl(ctx context.Context) error {
	tick := time.NewTicker(min(max(ix.options.RecrawlMin/10, 10*time.Millisecond), 5*time.Second))
	defer tick.Stop()
	for {
		taken := 0
		err := ix.db.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
			taken = ix.queueDue(tx, time.Now())
			return nil
		})
		switch {
		case ctx.Err() != nil || errors.Is(err, percolator.ErrClosed):
			return nil
		case err != nil:
			ix.log().Warn("could not queue the pages that are due", "error", err)
		case taken == dueNodes:
			continue
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
	}
}

func (ix *Index) queueDue(tx *percolator.Tx, now time.Time) int {
	// Entries past the horizon were made under a longer limit than today's.
	horizon := now.Add(ix.options.RecrawlMax + ix.options.RecrawlMin)
	all := percolator.Table(scheduleTable)
	var nodes []string
	for _, r := range []percolator.Range{all.Before(timeRow(now)), all.From(timeRow(horizon))} {
		for cell := range tx.Scan(r) {
			if len(nodes) == dueNodes {
				break
			}
			tx.Delete(cell)
			nodes = append(nodes, cell.Column)
		}
	}
	tx.PrefetchRows(nodes, visits.Column)
	for _, node := range nodes {
		v, ok := visits.find(tx.Snapshot, node)
		if !ok {
			continue
		}
		if v.filed = (time.Time{}); v.due.After(now) && v.due.Before(horizon) {
			schedule(tx, node, &v)
		} else {
			requestFetch(tx, node, time.Time{})
		}
		visits.set(tx, node, v)
	}
	return len(nodes)
}
