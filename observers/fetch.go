package observers

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const (
	fetchName = "fetch"
	// prepareGroup is how many requests are looked up in one snapshot.
	prepareGroup = 64
	// Bounds on the results that share a commit.
	recordGroup = 128
	recordBytes = 4 << 20
	recordWait  = 5 * time.Millisecond
)

// request is an entry in the fetch queue, which is the fetch observer's notifications.
type request struct {
	node  string
	after percolator.Timestamp // any fetch that began after this will do
	since time.Time            // when a user asked, if one did
}

func (r *request) Wire(c *wire.Codec) {
	wire.String(c, &r.node)
	wire.Int(c, &r.after)
	wire.Time(c, &r.since)
}

// requestFetch queues a node by host and job, so that a slow host holds up no
// other, and a small job does not wait behind a large one.
func requestFetch(tx *percolator.Tx, node string, since time.Time) {
	tx.Send(fetchName, urlkey.Origin(keyOf(node))+"\x00"+tx.Tags(), wire.Encode(&request{node, tx.Timestamp(), since}))
}

// errand is a request with what the index knew just before it was made.
type errand struct {
	request
	asked    percolator.Timestamp
	standing standing
	version  version
	visit    visit
	named    bool
	isSeed   bool
}

func (ix *Index) fetchObserver() percolator.Observer {
	return percolator.Observer{Name: fetchName, Perform: ix.fetchAll}
}

// fetchAll fetches some requests for one host. No transaction is open meanwhile:
// results commit as they come, and a repeat after a crash skips those that did.
func (ix *Index) fetchAll(ctx context.Context, row string, messages [][]byte) error {
	_, tags, _ := strings.Cut(row, "\x00")
	requests := make([]request, len(messages))
	for i, message := range messages {
		if err := wire.Decode(message, &requests[i]); err != nil {
			return err
		}
	}
	results := make(chan *result, recordGroup) // pointers, since thousands of hosts each have one
	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() error {
		defer close(results)
		return ix.download(ctx, requests, results)
	})
	stages.Go(func() error {
		for first := range results {
			if err := ix.record(ctx, groupWith(first, results), tags == ""); err != nil {
				return err
			}
		}
		return nil
	})
	return stages.Wait()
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

func (ix *Index) download(ctx context.Context, requests []request, results chan<- *result) error {
	errands := make(chan errand)
	group, ctx := errgroup.WithContext(ctx)
	for range min(len(requests), ix.client.Connections(keyOf(requests[0].node))) {
		group.Go(func() error {
			for e := range errands {
				r, err := ix.run(ctx, e)
				if err == nil {
					err = send(ctx, results, &r)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(errands)
		taken := map[string]percolator.Timestamp{}
		for some := range slices.Chunk(requests, prepareGroup) {
			prepared, err := ix.prepare(ctx, some, taken)
			for i := 0; i < len(prepared) && err == nil; i++ {
				err = send(ctx, errands, prepared[i])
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

// prepare returns errands for the requests that are still wanted, and adds them to taken.
func (ix *Index) prepare(ctx context.Context, requests []request, taken map[string]percolator.Timestamp) (errands []errand, err error) {
	nodes := make([]string, len(requests))
	for i, r := range requests {
		nodes[i] = r.node
	}
	err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
		s.PrefetchRows(nodes, standings.Column, versions.Column, visits.Column, seeds.Column)
		named := namedHosts.get(s, urlkey.Hostname(keyOf(nodes[0]))) > 0
		for _, r := range requests {
			e := errand{request: r, asked: s.Timestamp(), standing: standings.get(s, r.node), visit: visits.get(s, r.node), named: named}
			if !e.standing.fetched() || taken[r.node] > r.after {
				continue
			}
			if e.version = versions.get(s, r.node); e.satisfiedBy(e.visit, e.version) {
				continue
			}
			e.isSeed = named && s.Get(seeds.At(r.node)) != nil
			errands, taken[r.node] = append(errands, e), e.asked
		}
		return nil
	})
	return errands, err
}

func (e errand) satisfiedBy(v visit, current version) bool {
	return v.asked > e.after && current.counts(e.standing)
}
