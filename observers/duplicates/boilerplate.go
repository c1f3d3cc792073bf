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
	// A value is boilerplate if so many unrelated pages have it.
	unrelatedHolders = 3
	// On a site of short pages the template makes all of them related, and they look
	// just like near copies. What tells the two apart is a page with the same text
	// and much more besides: so many times the usual words, one in so many pages.
	longerBy, longerOneIn = 1.3, 50
)

func findBoilerplate(sample []page.Summary) boilerplate {
	var unrelated []*htmldoc.Sketch
	holders, groups := map[binValue]int{}, map[binValue][]int{}
	for _, p := range sample {
		group := slices.IndexFunc(unrelated, func(other *htmldoc.Sketch) bool { return p.Sketch.Similarity(other) >= relatedShare })
		if group < 0 {
			group, unrelated = len(unrelated), append(unrelated, &p.Sketch)
		}
		for i, value := range p.Sketch {
			b := binValue{i, value}
			holders[b]++
			if !slices.Contains(groups[b], group) {
				groups[b] = append(groups[b], group)
			}
		}
	}
	found, usual := boilerplate{}, htmldoc.Sketch{}
	for b, n := range holders {
		found[b] = len(groups[b]) >= unrelatedHolders
		if 4*n >= 3*len(sample) {
			usual[b.bin] = b.value
		}
	}
	for _, p := range longerPages(sample, &usual) {
		for i, value := range p.Sketch {
			if value == usual[i] {
				found[binValue{i, value}] = true
			}
		}
	}
	return found
}

// longerPages returns the pages that have the usual text and much of their own, if there are enough of them.
func longerPages(sample []page.Summary, usual *htmldoc.Sketch) []page.Summary {
	if len(sample) == 0 {
		return nil
	}
	byLength := slices.SortedFunc(slices.Values(sample), func(a, b page.Summary) int { return a.Words - b.Words })
	longer := slices.DeleteFunc(slices.Clone(sample), func(p page.Summary) bool {
		return float64(p.Words) < longerBy*float64(byLength[len(sample)/2].Words) || p.Sketch.Similarity(usual) < relatedShare/2
	})
	if longerOneIn*len(longer) < len(sample) {
		return nil
	}
	return longer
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

// samplePagesOf returns the distinct texts among a fair sample of an origin's pages.
func samplePagesOf(s *percolator.Snapshot, origin string) (sample []page.Summary) {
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
			sample, seen[found.Text] = append(sample, found), true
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
