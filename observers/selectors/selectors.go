// Package selectors finds the --main, --noise, --noise-text and --field flags that match nothing on any page of their site.
package selectors

import (
	"fmt"
	"slices"
	"strings"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Feature is the report. It does nothing for a site that has no such flags.
var Feature = &page.Feature{
	Name:      "selectors",
	Doc:       "Counts the pages on which each of a site's selectors matches nothing.",
	Track:     counter.Track(),
	Observers: counter.Observers,
	Notices:   notices,
	Tables:    []string{tallies.Table},
	Verify:    counter.Verify,
}

// tallies has a row for each site and set of flags that pages are read by.
var (
	tallies = percolator.ColumnOf[tally]("selectors", "")
	counter = page.Counter[entry, []string, tally]{Totals: tallies, Of: entryOf, Split: entry.split, Add: (*tally).add}
)

func rowOf(site string, reading uint64) string { return fmt.Sprintf("%s %x", site, reading) }

type tally struct {
	Pages  int
	Misses []miss // in order of selector
}

type miss struct {
	Selector string
	Pages    int
}

func (t *tally) add(unmatched []string, sign int) {
	t.Pages += sign
	for _, selector := range slices.Compact(slices.Sorted(slices.Values(unmatched))) {
		i, found := slices.BinarySearchFunc(t.Misses, selector, func(m miss, s string) int { return strings.Compare(m.Selector, s) })
		if !found {
			t.Misses = slices.Insert(t.Misses, i, miss{Selector: selector})
		}
		t.Misses[i].Pages += sign
	}
	t.Misses = slices.DeleteFunc(t.Misses, func(m miss) bool { return m.Pages == 0 })
}

// entry is what one page counts as, and where.
type entry struct {
	rows, unmatched []string
}

func (e *entry) Wire(c *wire.Codec) {
	wire.Slice(c, &e.rows, wire.String)
	wire.Slice(c, &e.unmatched, wire.String)
}

func entryOf(p *page.Page) (e entry) {
	if s := &p.Summary; s.Reading != 0 && !s.Text.IsZero() && htmldoc.IsHTML(s.ContentType) {
		e.unmatched = s.Unmatched
		for _, site := range p.Sites {
			e.rows = append(e.rows, rowOf(site, s.Reading))
		}
	}
	return e
}

func (e entry) split() (rows, unmatched []string) { return e.rows, e.unmatched }

func notices(s *percolator.Snapshot, sites []page.Site) (all []page.Notice) {
	for _, site := range sites {
		if site.Reading == 0 {
			continue
		}
		t := tallies.Get(s, rowOf(site.Name, site.Reading))
		report := func(flag string, given []string) {
			for _, selector := range given {
				if slices.Contains(t.Misses, miss{selector, t.Pages}) {
					all = append(all, page.Notice{Subject: site.Name, Text: fmt.Sprintf("--%s '%s' matches nothing on any page", flag, selector)})
				}
			}
		}
		report("main", site.Main)
		report("noise", site.Noise)
		report("noise-text", site.NoiseText)
		report("field", site.Fields)
	}
	return all
}
