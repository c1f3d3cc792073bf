// Package selectors finds the --main, --noise, --noise-text and --field flags that match nothing on any page of their site.
package selectors

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/reduce"
	"example.com/percolator/percolator/wire"
)

// Feature is the report. It does nothing for a site that has no such flags.
var Feature = &page.Feature{
	Name:  "selectors",
	Doc:   "Counts the pages on which each of a site's selectors matches nothing.",
	Track: page.Track[entry]{Of: entryOf, Changed: recount},
	Observers: func(page.Index) []percolator.Observer {
		o := reducer.Observer()
		o.Patience, o.UncheckedReads = time.Second/4, true // it writes all that it reads
		return []percolator.Observer{o}
	},
	Notices: notices,
	Tables:  []string{tallies.Table},
	Verify:  verify,
}

// tallies has a row for each site and set of flags that pages are read by.
var (
	tallies = percolator.ColumnOf[tally]("selectors", "")
	reducer = reduce.Reducer{Name: "selectors", State: tallies.Column, Fold: fold}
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

func (t *tally) add(unmatched []string, delta int) {
	t.Pages += delta
	for _, selector := range slices.Compact(slices.Sorted(slices.Values(unmatched))) {
		i, found := slices.BinarySearchFunc(t.Misses, selector, func(m miss, s string) int { return strings.Compare(m.Selector, s) })
		if !found {
			t.Misses = slices.Insert(t.Misses, i, miss{Selector: selector})
		}
		t.Misses[i].Pages += delta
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

func recount(tx *percolator.Tx, _ *page.Page, before, after entry) {
	for _, row := range before.rows {
		reducer.Retract(tx, row, wire.Marshal(&before.unmatched))
	}
	for _, row := range after.rows {
		reducer.Add(tx, row, wire.Marshal(&after.unmatched))
	}
}

func fold(tx *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
	t := tallies.Decode(tx, chunk.Key, chunk.State)
	for _, value := range chunk.Values {
		var unmatched []string
		if err := wire.Unmarshal(value.Data, &unmatched); err != nil {
			return nil, err
		}
		if value.Retracted {
			t.add(unmatched, -1)
		} else {
			t.add(unmatched, +1)
		}
	}
	return tallies.Encode(t), nil
}

func notices(s *percolator.Snapshot, names []string) (all []page.Notice) {
	for _, name := range names {
		reading := sites.Read(s, name).Reading
		if reading.Hash() == 0 {
			continue
		}
		t := tallies.Get(s, rowOf(name, reading.Hash()))
		report := func(flag string, given []string) {
			for _, selector := range given {
				if slices.Contains(t.Misses, miss{selector, t.Pages}) {
					all = append(all, page.Notice{Subject: name, Text: fmt.Sprintf("--%s '%s' matches nothing on any page", flag, selector)})
				}
			}
		}
		report("main", reading.Main)
		report("noise", reading.Noise)
		report("noise-text", reading.NoiseText)
		report("field", reading.Fields)
	}
	return all
}

func verify(c *page.Check) {
	want := map[string]tally{}
	for p := range c.Pages() {
		e := entryOf(p)
		for _, row := range e.rows {
			t := want[row]
			t.add(e.unmatched, +1)
			want[row] = t
		}
	}
	for row, t := range want {
		page.Expect(c, tallies, row, t)
	}
}
