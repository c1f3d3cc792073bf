package links

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

// Reached is a page that another leads to. All that a page reaches would be
// quadratic to store, so these queries walk one snapshot.
type Reached struct {
	URL      string `json:"url"`
	Distance int    `json:"distance"`
	FirstHop string `json:"first_hop"`
	parent   string
}

// Walk yields from, and then all that it reaches, nearest first.
func Walk(s *percolator.Snapshot, from string) iter.Seq[Reached] {
	return func(yield func(Reached) bool) {
		seen, queue := map[string]bool{from: true}, []Reached{{URL: from}}
		if !yield(queue[0]) {
			return
		}
		for len(queue) > 0 && s.Err() == nil {
			some := queue[:min(len(queue), page.PrefetchRows)]
			queue = queue[len(some):]
			prefetchEdges(s, some)
			for _, r := range some {
				for _, edge := range page.OutEdges(s, r.URL) {
					if seen[edge.Node] {
						continue
					}
					next := r.onTo(edge.Node)
					seen[next.URL], queue = true, append(queue, next)
					if !yield(next) {
						return
					}
				}
			}
		}
	}
}

func (r Reached) onTo(key string) Reached {
	if r.Distance == 0 {
		r.FirstHop = key
	}
	return Reached{key, r.Distance + 1, r.FirstHop, r.URL}
}

func prefetchEdges(s *percolator.Snapshot, pages []Reached) {
	s.Fail(s.Context().Err())
	cells := make([]percolator.Cell, len(pages))
	for i, r := range pages {
		cells[i] = page.Graph.OutColumn().At(r.URL)
	}
	s.Prefetch(cells...)
}

func sendSecondary(s *percolator.Snapshot, key string, send func(Reached) bool) {
	for r := range Walk(s, key) {
		if r.Distance > 1 && !send(r) {
			return
		}
	}
}

// Secondary streams all that a page reaches beyond its direct links, nearest first.
func Secondary(ctx context.Context, ix page.Index, q api.PageRequest, emit func(Reached) error) error {
	return ix.ViewPage(ctx, string(q.URL), func(s *percolator.Snapshot, key string) error {
		sendSecondary(s, key, page.Emitter(s, emit))
		return nil
	})
}

// PathRequest names the ends of a path.
type PathRequest struct {
	From api.URL `json:"from,omitzero" doc:"Where the path starts. Default: the nearest seed."`
	To   api.URL `json:"to" doc:"Where it ends."`
}

// Step is one page on a path.
type Step struct {
	URL      string `json:"url"`
	Distance int    `json:"distance"`
}

// Path streams a shortest path with both its ends.
func Path(ctx context.Context, ix page.Index, q PathRequest, emit func(Step) error) error {
	return ix.ViewPage(ctx, string(q.To), func(s *percolator.Snapshot, to string) error {
		path, err := shortestPath(s, ix, string(q.From), to)
		send := page.Emitter(s, emit)
		for distance, key := range path {
			send(Step{key, distance})
		}
		return err
	})
}

func shortestPath(s *percolator.Snapshot, ix page.Index, from, to string) (path []string, err error) {
	if from == "" {
		path, err = page.FromSeeds.Path(s, to)
		if errors.Is(err, paths.ErrUnreachable) {
			return nil, fmt.Errorf("path from a seed to %s: %w", to, page.ErrNotFound)
		}
		return path, err
	}
	if from, err = ix.Key(s, from); err != nil {
		return nil, err
	}
	parents := map[string]string{}
	for r := range Walk(s, from) {
		parents[r.URL] = r.parent
		if r.URL == to {
			for at := to; at != ""; at = parents[at] {
				path = append(path, at)
			}
			slices.Reverse(path)
			return path, nil
		}
	}
	return nil, fmt.Errorf("path from %s to %s: %w", from, to, page.ErrNotFound)
}

// MapRequest asks for the link tree of a page.
type MapRequest struct {
	api.PageRequest
	Secondary bool `json:"secondary,omitzero" doc:"Give each document its secondary links; the output grows with the square of the site."`
}

// MapEntry is one document of a link tree.
type MapEntry struct {
	URL         string     `json:"url"`
	State       page.State `json:"state"`
	Distance    int        `json:"distance"`
	Fingerprint string     `json:"fingerprint"`
	Outgoing    []Link     `json:"outgoing"`
	Incoming    []Link     `json:"incoming"`
	Secondary   []Reached  `json:"secondary,omitzero"`
}

// Map streams a page and every document that it reaches, nearest first. The first has its secondary links.
func Map(ctx context.Context, ix page.Index, q MapRequest, emit func(MapEntry) error) error {
	return ix.ViewPage(ctx, string(q.URL), func(s *percolator.Snapshot, key string) error {
		send := page.Emitter(s, emit)
		for r := range Walk(s, key) {
			record := ix.Record(s, r.URL)
			entry := MapEntry{URL: r.URL, State: record.State, Distance: r.Distance, Fingerprint: record.Fingerprint}
			sendAll(page.Outlinks(s, r.URL), collect(&entry.Outgoing))
			sendAll(page.Inlinks(s, r.URL), collect(&entry.Incoming))
			if q.Secondary || r.Distance == 0 {
				sendSecondary(s, r.URL, collect(&entry.Secondary))
			}
			if !send(entry) {
				break
			}
		}
		return nil
	})
}

// collect makes list empty, as against null, and returns a function that adds to it.
func collect[T any](list *[]T) func(T) bool {
	*list = []T{}
	return func(v T) bool {
		*list = append(*list, v)
		return true
	}
}
