package sites

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Selection is a [page.Selection]. The zero Selection is the whole index.
type Selection struct {
	Sites []string
	Areas []Area
}

// Select returns the site of a seed, or else the sites whose scope has key.
func Select(s *percolator.Snapshot, key string) (Selection, error) {
	if seed, ok := Seeds.Find(s, key); ok {
		return Named(s, seed.Site), nil
	}
	if names := Covering(s, key); len(names) > 0 {
		return Named(s, names...), nil
	}
	return Selection{}, fmt.Errorf("site of %s: %w", key, page.ErrNotFound)
}

// Named returns the selection of one or more sites. One that has been forgotten is the area of its name.
func Named(r percolator.Reader, names ...string) Selection {
	in := Selection{Sites: names}
	for _, name := range names {
		areas := AreasOf(r, name)
		if areas == nil {
			areas = []Area{Area(name)}
		}
		in.Areas = append(in.Areas, areas...)
	}
	return in
}

// Contains implements [page.Selection].
func (in Selection) Contains(key string) bool {
	return in.Sites == nil || slices.ContainsFunc(in.Areas, func(a Area) bool { return a.Contains(key) })
}

// Ranges implements [page.Selection].
func (in Selection) Ranges(r percolator.Reader, table string) (ranges []percolator.Range) {
	if in.Sites == nil {
		return []percolator.Range{percolator.RowPrefix(table, page.KeyPrefix)}
	}
	var prefixes []string
	for _, a := range in.Areas {
		prefixes = append(prefixes, a.Prefixes(r)...)
	}
	slices.Sort(prefixes)
	taken := ""
	for _, prefix := range prefixes {
		if taken == "" || !strings.HasPrefix(prefix, taken) {
			ranges, taken = append(ranges, percolator.RowPrefix(table, prefix)), prefix
		}
	}
	return ranges
}

// SeedsOf yields the keys of a site's seeds, in order.
func SeedsOf(r percolator.Reader, site string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key, seed := range page.Scan(r, Selection{[]string{site}, []Area{Area(site)}}, Seeds) {
			if seed.Site == site && !yield(key) {
				return
			}
		}
	}
}
