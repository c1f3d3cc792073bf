package observers

import (
	"slices"

	"example.com/percolator/observers/audit"
	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/documents"
	"example.com/percolator/observers/duplicates"
	"example.com/percolator/observers/fingerprint"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/links"
	"example.com/percolator/observers/page"
	"example.com/percolator/observers/rank"
	"example.com/percolator/observers/search"
	"example.com/percolator/observers/selectors"
	"example.com/percolator/observers/watch"
)

// standard lists the features that every index has, in the order of --help.
var standard = []*page.Feature{
	counts.Feature,
	fingerprint.Feature,
	links.Feature,
	broken.Feature,
	audit.Feature,
	rank.Feature,
	duplicates.Feature,
	history.Feature,
	changes.Feature,
	documents.Feature,
	search.Feature,
	selectors.Feature,
	watch.Feature,
}

// Features returns the standard features and then the others, each once, and after those that it needs.
func Features(others ...*page.Feature) []*page.Feature {
	return withNeeds(slices.Concat(standard, others))
}

func withNeeds(features []*page.Feature) (all []*page.Feature) {
	var add func(*page.Feature)
	add = func(f *page.Feature) {
		if slices.Contains(all, f) {
			return
		}
		for _, needed := range f.Needs {
			add(needed)
		}
		all = append(all, f)
	}
	for _, f := range features {
		add(f)
	}
	return all
}
