package duplicates

import (
	"slices"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// boilerplate is what a site's template leaves in the sketches of its pages, where
// no markup sets the menu or the footer apart.
type boilerplate map[binValue]bool

type binValue struct {
	bin   int
	value uint16
}

const (
	samplePages = 96
	// Sampled pages that share less than this are unrelated.
	relatedShare = 0.5
	// A value is boilerplate if so many unrelated pages have it. On a site of short
	// pages the template makes all of them related, so it is also boilerplate if
	// three quarters of the sample have it, and at least so many pages.
	unrelatedHolders, leastHolders = 3, 5
)

func findBoilerplate(sample []*htmldoc.Sketch) boilerplate {
	var unrelated []*htmldoc.Sketch
	holders, groups := map[binValue]int{}, map[binValue][]int{}
	for _, bins := range sample {
		group := slices.IndexFunc(unrelated, func(other *htmldoc.Sketch) bool { return bins.Similarity(other) >= relatedShare })
		if group < 0 {
			group, unrelated = len(unrelated), append(unrelated, bins)
		}
		for i, value := range bins {
			b := binValue{i, value}
			holders[b]++
			if !slices.Contains(groups[b], group) {
				groups[b] = append(groups[b], group)
			}
		}
	}
	found := boilerplate{}
	for b, n := range holders {
		if len(groups[b]) >= unrelatedHolders || n >= leastHolders && 4*n >= 3*len(sample) {
			found[b] = true
		}
	}
	return found
}

// complete adds the values that only short pages show, since a long page's own
// words take those bins. They are what the pages that are mostly boilerplate share.
func (b boilerplate) complete(candidates []*variant) {
	short, holders := 0, map[binValue]int{}
	for _, v := range candidates {
		if own := b.strip(v.bins); own.Similarity(&v.bins) <= relatedShare {
			short++
			for i, value := range own {
				holders[binValue{i, value}]++
			}
		}
	}
	for value, n := range holders {
		if n >= unrelatedHolders && 4*n >= short {
			b[value] = true
		}
	}
}

// sampleSketches returns the distinct texts among a fair sample of an origin's pages.
func sampleSketches(s *percolator.Snapshot, origin string) (sample []*htmldoc.Sketch) {
	var keys []string
	for cell := range s.Scan(percolator.Row(samplesTable, origin)) {
		keys = append(keys, cell.Column[len(hashRow(0)):])
		if len(keys) == samplePages {
			break
		}
	}
	s.PrefetchRows(keys, page.Summaries.Column)
	seen := map[page.Hash]bool{}
	for _, key := range keys {
		if found := page.Summaries.Get(s, key); found.Sketch != (htmldoc.Sketch{}) && !seen[found.Text] {
			sample, seen[found.Text] = append(sample, &found.Sketch), true
		}
	}
	return sample
}

func (b boilerplate) strip(bins htmldoc.Sketch) htmldoc.Sketch {
	for i, value := range bins {
		if b[binValue{i, value}] {
			bins[i] = 0
		}
	}
	return bins
}
