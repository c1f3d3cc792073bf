package observers

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// A page keeps the ids that it has and the anchors that links to it want, both as
// hashes, so a change on either side is checked without reading the other's pages.
var (
	pageIDs       = newColumn[anchorIDs]("anchors", "ids")
	wantedAnchors = newColumn[anchorCounts]("anchors", "wanted")
	brokenAnchors = percolator.Column{Table: brokenTable, Name: "anchors"}
)

func anchorHash(anchor string) uint64 { return xxhash.Sum64String(anchor) }

// anchorIDs is sorted hashes. Only a parsed HTML page is known to lack an id. So is a redirect
// that passes fragments on: it is marked for any that is wanted, and the report follows it.
type anchorIDs struct {
	known  bool
	hashes []uint64
}

func newAnchorIDs(ids []string) anchorIDs {
	hashes := make([]uint64, len(ids))
	for i, id := range ids {
		hashes[i] = anchorHash(id)
	}
	slices.Sort(hashes)
	return anchorIDs{true, hashes}
}

func (a anchorIDs) lacks(hash uint64) bool {
	_, found := slices.BinarySearch(a.hashes, hash)
	return a.known && !found
}

func (a anchorIDs) lacksAny(wanted anchorCounts) bool {
	return slices.ContainsFunc(wanted, func(count anchorCount) bool { return a.lacks(count.hash) })
}

func wireHash(c *wire.Codec, hash *uint64) {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], *hash)
	wire.Array(c, raw[:])
	*hash = binary.BigEndian.Uint64(raw[:])
}

func (a *anchorIDs) Wire(c *wire.Codec) {
	wire.Bool(c, &a.known)
	wire.Slice(c, &a.hashes, wireHash)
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

// summed returns one count for each hash, in order, without those that come to zero.
func (a anchorCounts) summed() (sums anchorCounts) {
	slices.SortFunc(a, func(x, y anchorCount) int { return cmp.Compare(x.hash, y.hash) })
	for _, count := range a {
		if last := len(sums) - 1; last >= 0 && sums[last].hash == count.hash {
			sums[last].links += count.links
		} else {
			sums = append(sums, count)
		}
	}
	return slices.DeleteFunc(sums, func(count anchorCount) bool { return count.links == 0 })
}

func setIDs(tx *percolator.Tx, key string, ids anchorIDs) {
	if pageIDs.replace(tx, key, pageIDs.get(tx.Snapshot, key), ids) {
		incomingReducer.Add(tx, key, nil)
	}
}

func foldAnchors(tx *percolator.Tx, key string, changes anchorCounts, idsChanged bool) {
	old := wantedAnchors.get(tx.Snapshot, key)
	wanted := append(changes, old...).summed()
	wantedAnchors.replace(tx, key, old, wanted)
	sameAnchors := slices.EqualFunc(old, wanted, func(a, b anchorCount) bool { return a.hash == b.hash })
	if sameAnchors && (!idsChanged || len(wanted) == 0) {
		return
	}
	broken := pageIDs.get(tx.Snapshot, key).lacksAny(wanted)
	mark(tx, brokenAnchors.At(key), tx.Get(brokenAnchors.At(key)) != nil, broken)
}

// landingIDs returns the ids of the page at which a link to key ends with its fragment intact.
func landingIDs(s *percolator.Snapshot, key string) anchorIDs {
	for range fetch.MaxRedirects + 1 {
		ids := pageIDs.get(s, key)
		if key = documents.get(s, key).location; key == "" || !ids.known {
			return ids
		}
	}
	return anchorIDs{}
}
