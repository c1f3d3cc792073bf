// Package counts keeps how many pages each site has, by state and by depth.
package counts

import (
	"slices"
	"time"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/reduce"
	"example.com/percolator/percolator/wire"
)

// Feature is the counts.
var Feature = &page.Feature{
	Name:  "counts",
	Doc:   "Counts the pages by state and depth.",
	Track: page.Track[entry]{Of: entryOf, Changed: recount},
	Observers: func(page.Index) []percolator.Observer {
		o := reducer.Observer()
		o.Patience, o.UncheckedReads = time.Second/4, true // it writes all that it reads
		return []percolator.Observer{o}
	},
	Tables: []string{tallies.Table},
	Verify: verify,
}

// tallies has a row for each site, and the empty row for the whole index.
var (
	tallies = percolator.ColumnOf[Tally]("census", "")
	reducer = reduce.Reducer{Name: "census", State: tallies.Column, Fold: fold}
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

// class is indexes into a tally, and is a value for the reducer as it is.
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

func (t *Tally) add(c class, delta int) {
	t.byState[c.state] += delta
	if state := page.States[c.state]; state != page.External && state != page.Orphan {
		t.byDepth[c.depth] += delta
	}
	if c.stale {
		t.stale[c.state] += delta
	}
}

func recount(tx *percolator.Tx, _ *page.Page, before, after entry) {
	before.send(tx, reducer.Retract)
	after.send(tx, reducer.Add)
}

func (e entry) send(tx *percolator.Tx, send func(*percolator.Tx, string, []byte)) {
	if !e.counted {
		return
	}
	value := wire.Encode(&e.class)
	send(tx, "", value)
	for _, site := range e.sites {
		send(tx, site, value)
	}
}

func fold(tx *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
	t := tallies.Decode(tx, chunk.Key, chunk.State)
	var c class
	for _, value := range chunk.Values {
		if err := wire.Decode(value.Data, &c); err != nil {
			return nil, err
		}
		if value.Retracted {
			t.add(c, -1)
		} else {
			t.add(c, +1)
		}
	}
	return tallies.Encode(t), nil
}

func verify(c *page.Check) {
	want := map[string]Tally{}
	for p := range c.Pages() {
		if !page.IsPage(p.Node) {
			continue
		}
		for _, site := range append([]string{""}, p.Sites...) {
			t := want[site]
			t.add(entryOf(p).class, +1)
			want[site] = t
		}
	}
	for site, t := range want {
		page.Expect(c, tallies, site, t)
	}
}
