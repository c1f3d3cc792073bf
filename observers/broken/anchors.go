package broken

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// A page keeps the ids that it has and the anchors that links to it want, both as
// hashes, so a change on either side is checked without reading the other's pages.
var (
	// Markups has the [Markup] of each crawled page.
	Markups       = percolator.ColumnOf[Markup]("anchors", "ids")
	wantedAnchors = percolator.ColumnOf[anchorCounts]("anchors", "wanted")
	brokenAnchors = percolator.Column{Table: marksTable, Name: "anchors"}
)

func anchorHash(anchor string) uint64 { return xxhash.Sum64String(anchor) }

// Markup is the ids of a page, and those of its references that are no URL.
//
// Only a parsed HTML page is known to lack an id. So is a redirect that passes
// fragments on: it is marked for any that is wanted, and the report follows it.
type Markup struct {
	known     bool
	hashes    []uint64 // sorted
	Malformed []string
}

func markupOf(d *page.Document) Markup {
	if r := d.Response; r.Outcome == fetch.Redirect {
		return Markup{known: len(d.Links) > 0 && r.Fragment == ""}
	}
	hashes := make([]uint64, len(d.IDs))
	for i, id := range d.IDs {
		hashes[i] = anchorHash(id)
	}
	slices.Sort(hashes)
	return Markup{d.IsHTML(), hashes, d.Malformed}
}

// Lacks reports whether the page is known to have no such id.
func (m Markup) Lacks(anchor string) bool { return m.lacks(anchorHash(anchor)) }

// LacksAny reports whether it lacks any of the anchors.
func (m Markup) LacksAny(anchors []string) bool { return slices.ContainsFunc(anchors, m.Lacks) }

// Known reports whether the page is HTML, or a redirect that passes fragments on.
func (m Markup) Known() bool { return m.known }

func (m Markup) lacks(hash uint64) bool {
	_, found := slices.BinarySearch(m.hashes, hash)
	return m.known && !found
}

func (m Markup) lacksAny(wanted anchorCounts) bool {
	return slices.ContainsFunc(wanted, func(count anchorCount) bool { return m.lacks(count.hash) })
}

func wireHash(c *wire.Codec, hash *uint64) {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], *hash)
	wire.Array(c, raw[:])
	*hash = binary.BigEndian.Uint64(raw[:])
}

// Wire implements the stored encoding.
func (m *Markup) Wire(c *wire.Codec) {
	wire.Bool(c, &m.known)
	wire.Slice(c, &m.hashes, wireHash)
	wire.Slice(c, &m.Malformed, wire.String)
}

type anchorCount struct {
	hash  uint64
	links int
}

type anchorCounts []anchorCount

func (a *anchorCounts) Wire(c *wire.Codec) {
	wire.Slice(c, (*[]anchorCount)(a), func(c *wire.Codec, count *anchorCount) {
		wireHash(c, &count.hash)
		wire.Int(c, &count.links)
	})
}

// with appends the anchors of a link, each counted by sign.
func (a anchorCounts) with(link page.Link, sign int) anchorCounts {
	for _, anchor := range link.Anchors {
		a = append(a, anchorCount{anchorHash(anchor), sign})
	}
	return a
}

// summed returns one count for each hash, in order, without those that come to zero.
func (a anchorCounts) summed() anchorCounts {
	slices.SortFunc(a, func(x, y anchorCount) int { return cmp.Compare(x.hash, y.hash) })
	sums := a[:0]
	for _, count := range a {
		if last := len(sums) - 1; last >= 0 && sums[last].hash == count.hash {
			sums[last].links += count.links
		} else {
			sums = append(sums, count)
		}
	}
	return slices.DeleteFunc(sums, func(count anchorCount) bool { return count.links == 0 })
}

func markupChanged(tx *percolator.Tx, key string, before, after Markup) {
	page.Mark(tx, malformedLinks.At(key), len(before.Malformed) > 0, len(after.Malformed) > 0)
	// The anchors are left to foldAnchors, so that their mark has one writer.
	page.Graph.TouchIn(tx, key)
}

func foldAnchors(tx *percolator.Tx, key string, added, removed []page.Link) {
	var changes anchorCounts
	for _, link := range added {
		changes = changes.with(link, +1)
	}
	for _, link := range removed {
		changes = changes.with(link, -1)
	}
	old := wantedAnchors.Get(tx, key)
	if len(old)+len(changes) == 0 {
		return
	}
	wanted := append(changes, old...).summed()
	wantedAnchors.Replace(tx, key, old, wanted)
	page.Mark(tx, brokenAnchors.At(key), tx.Get(brokenAnchors.At(key)) != nil, Markups.Get(tx, key).lacksAny(wanted))
}

// landingMarkup returns the ids of the page at which a link to key ends with its fragment intact.
func landingMarkup(r percolator.Reader, key string) Markup {
	for at, summary := range page.Redirects(r, key) {
		if ids := Markups.Get(r, at); summary.Location == "" || !ids.known {
			return ids
		}
	}
	return Markup{}
}
