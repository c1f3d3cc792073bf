package paths

import (
	"bytes"
	"crypto/rand"
	"hash/maphash"
	"sync"

	"example.com/percolator/percolator"
)

// memoNodes bounds a memo at about 70 MB. Further nodes are looked up in the store.
const memoNodes = 3 << 20

// memo remembers distances from one run of the solver to the next, since nearly
// every edge leads to a node that is no further than the edge would put it.
//
// Only the solver writes places, trees and agendas, and each of its runs leaves a
// new random token in the turn cell. So a token names one state of them all,
// and the token that a run finds tells it what the memo is worth:
//
//   - The last run's own: that run committed, and all is true.
//   - The one that the last run found: it did not commit, and what it changed is forgotten.
//   - Any other: another process has run, or a crash has lost some runs. All is forgotten.
//
// A node is kept as 64 bits of hash under a random seed. Among a million
// nodes, the chance that any two share one is 1 in 37 million.
type memo struct {
	mu          sync.Mutex // held through a run, in case two DBs share the observer
	found, left []byte     // the last run's tokens

	treeSeed, nodeSeed maphash.Seed
	distances          map[nodeKey]int32 // of nodes that are reached and not lost
	changed            []nodeKey         // by the last run

	trees   []string // nil if unknown
	idleJob *string  // a job whose agenda is empty, if one is known
}

type nodeKey uint64

func newMemo() *memo {
	return &memo{treeSeed: maphash.MakeSeed(), nodeSeed: maphash.MakeSeed(), distances: map[nodeKey]int32{}}
}

// turnCell is written by every run of the solver, so runs are serial across processes too.
func (g Graph) turnCell() percolator.Cell { return percolator.Cell{Table: g.Name + ".turn"} }

// begin makes the memo true of tx's snapshot, and takes the turn.
func (m *memo) begin(tx *percolator.Tx, turn percolator.Cell) {
	token := tx.Get(turn)
	if token == nil || !bytes.Equal(token, m.left) {
		m.trees, m.idleJob = nil, nil
		for _, key := range m.changed {
			delete(m.distances, key)
		}
		if token == nil || !bytes.Equal(token, m.found) {
			m.distances = map[nodeKey]int32{}
		}
	}
	m.found, m.left, m.changed = token, make([]byte, 16), m.changed[:0]
	_, _ = rand.Read(m.left) // never fails
	tx.Set(turn, m.left)
}

func (m *memo) key(tree, node string) nodeKey {
	return nodeKey(maphash.String(m.treeSeed, tree) ^ maphash.String(m.nodeSeed, node))
}

// keyOfBytes is [memo.key] for a node that is read in place.
func (m *memo) keyOfBytes(tree string, node []byte) nodeKey {
	return nodeKey(maphash.String(m.treeSeed, tree) ^ maphash.Bytes(m.nodeSeed, node))
}

// within reports whether a node is known to be no further than distance.
func (m *memo) within(key nodeKey, distance int) bool {
	known, ok := m.distances[key]
	return ok && int(known) <= distance
}

// learn takes in a place that was read, or nil for a node that has none.
func (m *memo) learn(key nodeKey, p *Place) {
	if p != nil && !p.lost && len(m.distances) < memoNodes {
		m.distances[key] = int32(p.Distance)
	} else {
		delete(m.distances, key)
	}
}

// change takes in a place that was written.
func (m *memo) change(key nodeKey, p *Place) {
	m.changed = append(m.changed, key)
	m.learn(key, p)
}
