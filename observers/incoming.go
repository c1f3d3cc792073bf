package observers

import (
	"encoding/binary"
	"time"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/reduce"
)

// incomingReducer folds the links that arrive at a page and leave it. It reads
// only those, so a link to a hub costs the same as any other.
var incomingReducer = reduce.Reducer{
	Name:   "incoming",
	State:  imprints.Column,
	Reads:  []percolator.Column{wantedAnchors.Column, pageIDs.Column, brokenAnchors},
	Shards: 32,
	Fold:   foldIncoming,
}

func incomingObserver() percolator.Observer {
	o := incomingReducer.Observer()
	o.Patience = 2 * time.Second
	return o
}

// A link's value is the hash of the page that it is on, a byte that is 1 if the
// target should be checked, and a hash of each anchor. An empty value says that
// the target's own ids have changed.
const linkHeader = len(digest.Hash{}) + 1

func tellTargets(tx *percolator.Tx, from string, added, removed []paths.Edge) {
	source := digest.OfKey(from)
	var value []byte
	tell := func(edges []paths.Edge, send func(*percolator.Tx, string, []byte)) {
		for _, edge := range edges {
			if !isPage(edge.Node) {
				continue
			}
			l := labelOf(tx.Snapshot, edge)
			if value = append(append(value[:0], source[:]...), 0); l.checked {
				value[linkHeader-1] = 1
			}
			for _, anchor := range l.anchors {
				value = binary.BigEndian.AppendUint64(value, anchorHash(anchor))
			}
			send(tx, edge.Node, value)
		}
	}
	tell(removed, incomingReducer.Retract)
	tell(added, incomingReducer.Add)
}

func foldIncoming(tx *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
	m := imprints.decode(tx.Snapshot, chunk.Key, chunk.State)
	in := &m.inlinks
	wasChecked, idsChanged := in.checked > 0, false
	var anchors anchorCounts
	for _, value := range chunk.Values {
		link, sign := value.Data, +1
		switch {
		case len(link) == 0:
			idsChanged = true
			continue
		case value.Retracted:
			sign = -1
			in.remove(digest.Hash(link))
		default:
			in.add(digest.Hash(link))
		}
		in.checked += sign * int(link[linkHeader-1])
		for rest := link[linkHeader:]; len(rest) > 0; rest = rest[8:] {
			anchors = append(anchors, anchorCount{binary.BigEndian.Uint64(rest), sign})
		}
	}
	if wasChecked != (in.checked > 0) {
		tx.Notify(reachName, chunk.Key)
	}
	if idsChanged || len(anchors) > 0 {
		foldAnchors(tx, chunk.Key, anchors, idsChanged)
	}
	return imprints.encode(m.recomputed()), nil
}
