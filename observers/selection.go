package observers

import (
	"fmt"
	"slices"
	"strings"

	"example.com/percolator/percolator"
)

// selection is the part of the index that a query is about. The zero selection is all of it.
type selection struct {
	sites []string
	areas []area
}

// selectSite returns the site of a seed, or else the sites whose scope has key.
func selectSite(s *percolator.Snapshot, key string) (in selection, err error) {
	if key == "" {
		return in, nil
	}
	if found, ok := seeds.find(s, key); ok {
		in.sites = []string{found.site}
	} else if in.sites = covering(s, key); len(in.sites) == 0 {
		return in, fmt.Errorf("site of %s: %w", key, ErrNotFound)
	}
	for _, site := range in.sites {
		in.areas = slices.AppendSeq(in.areas, areasOf(s, site))
	}
	return in, nil
}

func (in selection) contains(key string) bool {
	return in.sites == nil || slices.ContainsFunc(in.areas, func(a area) bool { return a.contains(key) })
}

// prefixes returns, in order, the starts of keys that between them cover each selected key once.
func (in selection) prefixes(s *percolator.Snapshot) (disjoint []string) {
	if in.sites == nil {
		return []string{pagePrefix}
	}
	var all []string
	for _, a := range in.areas {
		all = append(all, a.prefixes(s)...)
	}
	slices.Sort(all)
	for _, prefix := range all {
		if len(disjoint) == 0 || !strings.HasPrefix(prefix, disjoint[len(disjoint)-1]) {
			disjoint = append(disjoint, prefix)
		}
	}
	return disjoint
}

// emitter passes results on until it meets an error, which it leaves in the
// snapshot. So nothing made from a failed read is ever emitted.
func emitter[T any](s *percolator.Snapshot, emit func(T) error) func(T) bool {
	return func(v T) bool {
		if s.Err() == nil {
			s.Fail(emit(v))
		}
		return s.Err() == nil
	}
}
