package crawl

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// pace makes a page that was asked for at a time fall due as [page.Paces] says, if that says anything.
func (c *Crawler) pace(r percolator.Reader, node string, sites []string, v *page.Visit, asked time.Time) {
	var every time.Duration
	for _, site := range sites {
		for _, p := range page.Paces.Get(r, site) {
			if p.Key == "" || p.Key == node {
				every = min(cmp.Or(every, p.Every), p.Every, c.RecrawlMax)
			}
		}
	}
	if every > 0 {
		v.Interval, v.Due = every, asked.Add(every)
	}
}

// Reschedule applies [page.Paces] to the fetched pages in a range of [page.Table].
func (c *Crawler) Reschedule(ctx context.Context, within percolator.Range) error {
	for after, more := "", true; more; {
		var nodes []string
		err := c.DB.View(ctx, func(s *percolator.Snapshot) error {
			for node := range page.Visits.Scan(s, within.After(after)) {
				nodes = append(nodes, node)
				if len(nodes) == dueNodes {
					break
				}
			}
			return nil
		})
		for some := range slices.Chunk(nodes, page.PrefetchRows) {
			if err == nil {
				err = c.DB.UpdateNoSync(ctx, func(tx *percolator.Tx) error { return c.reschedule(tx, some) })
			}
			after = some[len(some)-1]
		}
		if err != nil {
			return err
		}
		more = len(nodes) == dueNodes
	}
	return nil
}

func (c *Crawler) reschedule(tx *percolator.Tx, nodes []string) error {
	tx.PrefetchRows(nodes, page.Visits.Column, decisions.Column)
	for _, node := range nodes {
		old := page.Visits.Get(tx, node)
		if old.Filed.IsZero() {
			continue // it is being fetched
		}
		v := old
		c.pace(tx, node, decisions.Get(tx, node).sites, &v, v.FetchedAt)
		schedule(tx, node, &v)
		page.Visits.Replace(tx, node, old, v)
	}
	return nil
}
