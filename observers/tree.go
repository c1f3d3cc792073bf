package observers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"

	"example.com/percolator/internal/web/digest"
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

// walk yields from, and then all that it reaches, nearest first.
func walk(s *percolator.Snapshot, from string) iter.Seq[Reached] {
	const ahead = 256
	return func(yield func(Reached) bool) {
		if !yield(Reached{URL: from}) {
			return
		}
		seen, firstHop := map[string]bool{from: true}, map[string]string{}
		for level, distance := []string{from}, 1; len(level) > 0 && s.Err() == nil; distance++ {
			var next []string
			nextHops := map[string]string{}
			for some := range slices.Chunk(level, ahead) {
				s.Fail(s.Context().Err())
				s.PrefetchRows(some, graph.OutColumn())
				for _, key := range some {
					for edge := range outlinks(s, key) {
						if seen[edge.Node] {
							continue
						}
						r := Reached{edge.Node, distance, firstHop[key], key}
						if distance == 1 {
							r.FirstHop = r.URL
						}
						if seen[r.URL], nextHops[r.URL], next = true, r.FirstHop, append(next, r.URL); !yield(r) {
							return
						}
					}
				}
			}
			level, firstHop = next, nextHops
		}
	}
}

func sendSecondary(s *percolator.Snapshot, key string, send func(Reached) bool) {
	for r := range walk(s, key) {
		if r.Distance > 1 && !send(r) {
			return
		}
	}
}

// Secondary streams all that a page reaches beyond its direct links, nearest first.
func (ix *Index) Secondary(ctx context.Context, key string, emit func(Reached) error) error {
	return ix.viewPage(ctx, key, func(s *percolator.Snapshot) error {
		sendSecondary(s, key, emitter(s, emit))
		return nil
	})
}

// TreeFingerprint returns the digest of the key and content of a page and of all that it reaches.
func (ix *Index) TreeFingerprint(ctx context.Context, key string) (digest digest.Digest, err error) {
	err = ix.viewPage(ctx, key, func(s *percolator.Snapshot) error {
		for r := range walk(s, key) {
			digest.Add(sha256.Sum256([]byte(r.URL + "\n" + valueOr(hex(documents.get(s, r.URL).content), ""))))
		}
		return nil
	})
	return digest, err
}

// Path returns a shortest path with both its ends, from the nearest seed if from is empty.
func (ix *Index) Path(ctx context.Context, from, to string) (path []string, err error) {
	err = ix.viewPage(ctx, to, func(s *percolator.Snapshot) (err error) {
		if from == "" {
			if path, err = fromSeeds.Path(s, to); errors.Is(err, paths.ErrUnreachable) {
				return fmt.Errorf("path from a seed to %s: %w", to, ErrNotFound)
			}
			return err
		}
		if _, err := known(s, from); err != nil {
			return err
		}
		parents := map[string]string{}
		for r := range walk(s, from) {
			if parents[r.URL] = r.parent; r.URL == to {
				for at := to; at != ""; at = parents[at] {
					path = append(path, at)
				}
				slices.Reverse(path)
				return nil
			}
		}
		return fmt.Errorf("path from %s to %s: %w", from, to, ErrNotFound)
	})
	return path, err
}

// MapEntry is one document of a link tree.
type MapEntry struct {
	URL         string    `json:"url"`
	State       State     `json:"state"`
	Distance    int       `json:"distance"`
	Fingerprint string    `json:"fingerprint"`
	Outgoing    []Link    `json:"outgoing"`
	Incoming    []Link    `json:"incoming"`
	Secondary   []Reached `json:"secondary,omitzero"`
}

// Map streams a page and every document that it reaches, nearest first. The
// first has its secondary links, and so has each if secondary is set.
func (ix *Index) Map(ctx context.Context, key string, secondary bool, emit func(MapEntry) error) error {
	return ix.viewPage(ctx, key, func(s *percolator.Snapshot) error {
		send := emitter(s, emit)
		for r := range walk(s, key) {
			p := readPage(s, r.URL)
			entry := MapEntry{URL: r.URL, State: p.State, Distance: r.Distance, Fingerprint: p.Fingerprint}
			sendOutlinks(s, r.URL, collect(&entry.Outgoing))
			sendInlinks(s, r.URL, collect(&entry.Incoming))
			if secondary || r.Distance == 0 {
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
