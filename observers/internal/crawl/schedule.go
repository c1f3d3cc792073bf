package crawl

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"example.com/percolator/observers/page"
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
func schedule(tx *percolator.Tx, node string, v *page.Visit) {
	if v.Filed.IsZero() || v.Due.Add(v.Interval/4).Before(v.Filed) || v.Failure.Reason != "" || v.StagedIn != "" {
		unschedule(tx, node, *v)
		v.Filed = v.Due
		tx.Set(scheduleCell(node, v.Filed), nil)
	}
}

// Reschedule has a fetched node fall due at a time.
func Reschedule(tx *percolator.Tx, node string, due time.Time) {
	v := page.Visits.Get(tx, node)
	unschedule(tx, node, v)
	v.Due, v.Filed = due, time.Time{}
	schedule(tx, node, &v)
	page.Visits.Put(tx, node, v)
}

func unschedule(tx *percolator.Tx, node string, v page.Visit) {
	if !v.Filed.IsZero() {
		tx.Delete(scheduleCell(node, v.Filed))
	}
}

// nextInterval halves the time between visits after a change, and otherwise lets it grow.
func (c *Crawler) nextInterval(v page.Visit, changed bool, now time.Time) time.Duration {
	switch {
	case v.Interval == 0:
		return time.Duration(math.Sqrt(float64(c.RecrawlMin) * float64(c.RecrawlMax)))
	case changed:
		return c.bounded(v.Interval / 2)
	}
	// A visit made early says little, so the growth follows the time that has passed.
	return c.bounded(v.Interval + min(now.Sub(v.FetchedAt), v.Interval)/2)
}

func (c *Crawler) bounded(d time.Duration) time.Duration {
	return min(max(d, c.RecrawlMin), c.RecrawlMax)
}

// jitter keeps pages that were fetched together from falling due together.
func (c *Crawler) jitter(d time.Duration) time.Duration { return c.bounded(d - rand.N(d/8+1)) }

// retryTime doubles the length of an outage before it looks again.
func (c *Crawler) retryTime(since, askedFor, now time.Time) time.Time {
	soonest := min(time.Minute, c.RecrawlMin)
	wait := max(min(now.Sub(since), 24*time.Hour), askedFor.Sub(now), soonest)
	return now.Add(min(wait, c.RecrawlMax))
}

// tick is the pause between two looks at the schedule.
func (c *Crawler) tick() time.Duration {
	return min(max(c.RecrawlMin/10, 10*time.Millisecond), 5*time.Second)
}

// Recrawl queues pages and rechecks of sites as they fall due, until ctx is done.
func (c *Crawler) Recrawl(ctx context.Context) error {
	tick := time.NewTicker(c.tick())
	defer tick.Stop()
	for {
		taken := 0
		err := c.DB.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
			taken = c.queueDue(tx, time.Now())
			return nil
		})
		if err == nil {
			err = c.startRechecks(ctx)
		}
		switch {
		case ctx.Err() != nil || errors.Is(err, percolator.ErrClosed):
			return nil
		case err != nil:
			c.Log.Warn("could not queue the pages that are due", "error", err)
		case taken == dueNodes:
			continue
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
	}
}

func (c *Crawler) queueDue(tx *percolator.Tx, now time.Time) int {
	// Entries past the horizon were made under a longer limit than today's.
	horizon := now.Add(c.RecrawlMax + c.RecrawlMin)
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
	tx.PrefetchRows(nodes, page.Visits.Column)
	for _, node := range nodes {
		v, ok := page.Visits.Find(tx, node)
		if !ok {
			continue
		}
		v.Filed = time.Time{}
		if v.Due.After(now) && v.Due.Before(horizon) {
			schedule(tx, node, &v)
		} else {
			request{node: node}.send(tx)
		}
		page.Visits.Put(tx, node, v)
	}
	return len(nodes)
}
