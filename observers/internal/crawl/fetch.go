package crawl

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const (
	// prepareGroup is how many requests are looked up in one snapshot.
	prepareGroup = 64
	// Bounds on the results that share a commit.
	recordGroup = 128
	recordBytes = 4 << 20
	recordWait  = 5 * time.Millisecond
)

// request is an entry in the fetch queue, which is the fetch observer's notifications.
type request struct {
	node     string
	after    percolator.Timestamp // any fetch that began after this will do; default: when it is sent
	since    time.Time            // when a user asked, if one did
	force    bool                 // send no validators
	thenSite string               // a site to refresh once this has been answered
	insist   bool                 // it was withdrawn once, and is still wanted
}

func (r *request) Wire(c *wire.Codec) {
	wire.String(c, &r.node)
	wire.Int(c, &r.after)
	wire.Time(c, &r.since)
	wire.Bool(c, &r.force)
	wire.String(c, &r.thenSite)
	wire.Bool(c, &r.insist)
}

// send queues a request by host and job, so that a slow host holds up no other,
// and a small job does not wait behind a large one.
func (r request) send(tx *percolator.Tx) {
	if r.after == 0 {
		r.after = tx.Timestamp()
	}
	sendByJob(tx, FetchName, urlkey.Origin(page.KeyOf(r.node)), r)
}

// fetchTask is a request with what the index knew just before it was made.
type fetchTask struct {
	request
	inputs     // with the response that is stored
	visit      page.Visit
	asked      percolator.Timestamp
	preparedAt time.Time
	named      bool
	isSeed     bool
	scheduled  bool
	trapped    bool // it is not made, but left to retire
}

// fetchAll fetches some requests for one host. No transaction is open meanwhile:
// results commit as they come, and a repeat after a crash skips those that did.
func (c *Crawler) fetchAll(ctx context.Context, row string, messages [][]byte) error {
	requests, err := decodeAll[request](messages)
	if err != nil || len(requests) == 0 {
		return err
	}
	_, tags, _ := strings.Cut(row, "\x00")
	results := make(chan *result, min(len(requests), recordGroup))
	stages, running := errgroup.WithContext(ctx)
	stages.Go(func() error {
		defer close(results)
		return c.download(running, requests, tags == "", results)
	})
	stages.Go(func() error {
		for first := range results {
			if err := c.record(running, groupWith(first, results)); err != nil {
				return err
			}
		}
		return nil
	})
	err = stages.Wait()
	for unrecorded := range results {
		unrecorded.Release()
	}
	if err != nil {
		return err
	}
	return c.refreshSitesBehind(ctx, requests)
}

// refreshSitesBehind starts the refreshes that waited for their site's seed to answer.
func (c *Crawler) refreshSitesBehind(ctx context.Context, requests []request) error {
	requests = slices.DeleteFunc(requests, func(r request) bool { return r.thenSite == "" })
	if len(requests) == 0 {
		return nil
	}
	return c.DB.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		for _, r := range requests {
			sweep{refresh: r.since, after: r.after, force: r.force}.startOnSite(tx, r.thenSite)
			if reviews.Get(tx, r.thenSite).open() {
				requestReview(tx, r.thenSite, fresh)
			}
		}
		return nil
	})
}

// groupWith returns first with the results that come hard on its heels.
func groupWith(first *result, results <-chan *result) []*result {
	group, size := []*result{first}, len(first.packed)
	for late := time.After(recordWait); len(group) < recordGroup && size < recordBytes; {
		select {
		case r, more := <-results:
			if !more {
				return group
			}
			group, size = append(group, r), size+len(r.packed)
		case <-late:
			return group
		}
	}
	return group
}

func (c *Crawler) download(ctx context.Context, requests []request, scheduled bool, results chan<- *result) error {
	tasks := make(chan *fetchTask)
	group, ctx := errgroup.WithContext(ctx)
	for range min(len(requests), c.Fetcher.Connections(page.KeyOf(requests[0].node))) {
		group.Go(func() error {
			for task := range tasks {
				r, err := c.run(ctx, task)
				if err == nil {
					err = send(ctx, results, r)
				}
				if err != nil {
					r.Release()
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(tasks)
		taken := map[string]percolator.Timestamp{}
		for some := range slices.Chunk(requests, prepareGroup) {
			prepared, err := c.prepare(ctx, some, taken)
			for i := 0; i < len(prepared) && err == nil; i++ {
				prepared[i].scheduled = scheduled
				err = send(ctx, tasks, prepared[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func send[T any](ctx context.Context, to chan<- T, v T) error {
	select {
	case to <- v:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var fetchReads = []percolator.Column{decisions.Column, page.Responses.Column, page.Visits.Column, sites.Seeds.Column}

// prepare returns tasks for the requests that are still open, and adds them to taken.
func (c *Crawler) prepare(ctx context.Context, requests []request, taken map[string]percolator.Timestamp) (tasks []*fetchTask, err error) {
	nodes := make([]string, len(requests))
	for i, r := range requests {
		nodes[i] = r.node
	}
	err = c.DB.View(ctx, func(s *percolator.Snapshot) error {
		s.PrefetchRows(nodes, fetchReads...)
		named, now := sites.IsNamed(s, page.KeyOf(nodes[0])), time.Now()
		for _, r := range requests {
			if taken[r.node] > r.after {
				continue
			}
			task := &fetchTask{request: r, inputs: c.inputsOf(s, r.node), asked: s.Timestamp(), preparedAt: now, named: named}
			task.visit = page.Visits.Get(s, r.node)
			if !task.decision.fetched() || task.satisfiedBy(task.visit, task.response) {
				continue
			}
			task.trapped = mayBeTrapped(s, task)
			task.isSeed = named && s.Get(sites.Seeds.At(r.node)) != nil
			tasks, taken[r.node] = append(tasks, task), task.asked
		}
		return nil
	})
	return tasks, err
}

func (t *fetchTask) satisfiedBy(v page.Visit, current page.Response) bool {
	return v.Asked > t.after && t.decision.counts(current.Answer)
}
