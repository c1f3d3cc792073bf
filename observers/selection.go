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

// ranges returns, in order, runs of a table's rows that between them have each selected key once.
func (in selection) ranges(s *percolator.Snapshot, table string) (ranges []percolator.Range) {
	prefixes := []string{pagePrefix}
	if in.sites != nil {
		prefixes = nil
		for _, a := range in.areas {
			prefixes = append(prefixes, a.prefixes(s)...)
		}
		slices.Sort(prefixes)
	}
	previous := ""
	for _, prefix := range prefixes {
		if previous == "" || !strings.HasPrefix(prefix, previous) {
			ranges, previous = append(ranges, percolator.RowPrefix(table, prefix)), prefix
		}
	}
	return ranges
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
