package observers

import (
	"slices"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/reduce"
	"example.com/percolator/percolator/wire"
)

// censusReducer counts pages by state and depth, for each site and, under the empty key, in all.
var censusReducer = reduce.Reducer{Name: "census", State: censuses.Column, Fold: foldCensus}

var censuses = newColumn[census]("census", "")

// DeepestCounted is the depth at which [Status] counts all deeper pages too.
const DeepestCounted = 30

type census struct {
	byState [9]int                  // in the order of States
	byDepth [DeepestCounted + 2]int // as a standing has it, of the pages that are in scope and reachable
}

func (c *census) Wire(codec *wire.Codec) {
	for _, counts := range [][]int{c.byState[:], c.byDepth[:]} {
		for i := range counts {
			wire.Int(codec, &counts[i])
		}
	}
}

func (s summary) censusValue() [2]byte {
	return [2]byte{byte(slices.Index(States, s.state)), byte(min(s.depth, DeepestCounted+1))}
}

func (c *census) count(value [2]byte, delta int) {
	c.byState[value[0]] += delta
	if state := States[value[0]]; state != External && state != Orphan {
		c.byDepth[value[1]] += delta
	}
}

func recount(tx *percolator.Tx, old, s summary) {
	if old.censusValue() == s.censusValue() && slices.Equal(old.sites, s.sites) {
		return
	}
	tell := func(s summary, send func(*percolator.Tx, string, []byte)) {
		if value := s.censusValue(); s.state != "" {
			send(tx, "", value[:])
			for _, site := range s.sites {
				send(tx, site, value[:])
			}
		}
	}
	tell(old, censusReducer.Retract)
	tell(s, censusReducer.Add)
}

func foldCensus(tx *percolator.Tx, chunk reduce.Chunk) ([]byte, error) {
	c := censuses.decode(tx.Snapshot, chunk.Key, chunk.State)
	for _, value := range chunk.Values {
		if value.Retracted {
			c.count([2]byte(value.Data), -1)
		} else {
			c.count([2]byte(value.Data), +1)
		}
	}
	return censuses.encode(c), nil
}

// Counts is how many pages are in each state.
type Counts map[State]int

func (c census) counts() Counts {
	counts := Counts{}
	for i, state := range States {
		counts[state] = c.byState[i]
	}
	return counts
}
