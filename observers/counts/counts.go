// Package counts keeps how many pages each site has, by state and by depth.
package counts

import (
	"slices"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Feature is the counts.
var Feature = &page.Feature{
	Name:      "counts",
	Doc:       "Counts the pages by state and depth.",
	Track:     counter.Track(),
	Observers: counter.Observers,
	Tables:    []string{tallies.Table},
	Verify:    counter.Verify,
}

// tallies has a row for each site, and the empty row for the whole index.
var (
	tallies = percolator.ColumnOf[Tally]("census", "")
	counter = page.Counter[entry, class, Tally]{Totals: tallies, Of: entryOf, Split: entry.split, Add: (*Tally).add}
)

// deepest is the depth at which all deeper pages are counted too.
const deepest = 30

// Tally counts some pages.
type Tally struct {
	byState [9]int           // in the order of [page.States]
	byDepth [deepest + 2]int // of the pages that are in scope and reachable; first those that have none
	stale   [9]int           // by state
}

// Wire implements the stored encoding.
func (t *Tally) Wire(c *wire.Codec) {
	for _, counts := range [...][]int{t.byState[:], t.byDepth[:], t.stale[:]} {
		for i := range counts {
			wire.Int(c, &counts[i])
		}
	}
}

// Of returns the tally of a site, or of the whole index if site is empty.
func Of(r percolator.Reader, site string) Tally { return tallies.Get(r, site) }

// Counts is how many pages are in each state.
type Counts map[page.State]int

// Counts returns the pages by state.
func (t Tally) Counts() Counts {
	counts := Counts{}
	for i, state := range page.States {
		counts[state] = t.byState[i]
	}
	return counts
}

func sum(byState [9]int, states ...page.State) (n int) {
	for _, state := range states {
		n += byState[slices.Index(page.States, state)]
	}
	return n
}

// Stale returns how many pages show an earlier answer.
func (t Tally) Stale() int { return sum(t.stale, page.States...) }

// Fetched returns how many pages have been asked for.
func (t Tally) Fetched() int {
	return sum(t.byState, page.OK, page.Redirect, page.Broken, page.Unverified, page.Blocked)
}

// Depths returns the pages at each depth, and how many have none.
func (t Tally) Depths() (depths []int, none int) {
	depths = t.byDepth[1:]
	for len(depths) > 0 && depths[len(depths)-1] == 0 {
		depths = depths[:len(depths)-1]
	}
	return depths, t.byDepth[0]
}

// Size returns how many of a site's pages are ok, and how many that had links are stale.
func Size(r percolator.Reader, site string) (ok, stale int) {
	t := Of(r, site)
	return sum(t.byState, page.OK), sum(t.stale, page.OK, page.Redirect)
}

// entry is what one page counts as, and where.
type entry struct {
	counted bool
	class   class
	sites   []string
}

// class is indexes into a tally.
type class struct {
	state, depth uint8
	stale        bool
}

func (c *class) Wire(codec *wire.Codec) {
	wire.Int(codec, &c.state)
	wire.Int(codec, &c.depth)
	wire.Bool(codec, &c.stale)
}

func (e *entry) Wire(c *wire.Codec) {
	wire.Bool(c, &e.counted)
	e.class.Wire(c)
	wire.Slice(c, &e.sites, wire.String)
}

func entryOf(p *page.Page) entry {
	return entry{true, class{uint8(slices.Index(page.States, p.State)), uint8(min(p.Depth, deepest) - page.NoDepth), p.Stale}, p.Sites}
}

func (e entry) split() (rows []string, _ class) {
	if e.counted {
		rows = append([]string{""}, e.sites...)
	}
	return rows, e.class
}

func (t *Tally) add(c class, sign int) {
	t.byState[c.state] += sign
	if state := page.States[c.state]; state != page.External && state != page.Orphan {
		t.byDepth[c.depth] += sign
	}
	if c.stale {
		t.stale[c.state] += sign
	}
}
