package paths

import (
	"encoding/binary"
	"maps"
	"slices"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// action is one thing to do about a node.
type action uint8

const (
	suspect action = iota // its parent may be gone
	derive                // find it the best parent there is
	expand                // offer it as a parent to its successors
	drop                  // if it is still lost, it is unreachable
)

type step struct {
	action     action
	tree, node string
}

func (s *step) Wire(c *wire.Codec) {
	wire.Int(c, &s.action)
	wire.String(c, &s.tree)
	wire.String(c, &s.node)
}

// priority orders steps by phase and then by distance.
type priority uint64

const (
	invalidating priority = iota << 32
	deriving
	dropping
	finished
)

func (p priority) distance() int { return int(uint32(p)) }

type stepList []step

func (l *stepList) Wire(c *wire.Codec) { wire.Slice(c, (*[]step)(l), wire.Nested) }

const (
	pageSteps  = 256
	pagesAhead = 48
)

// agenda is a priority queue of steps. It lives in memory during a run, and
// what the run leaves undone goes into pages, which are cells in priority order.
type agenda struct {
	tx      *percolator.Tx
	pages   percolator.Cell // without a column
	stored  []storedPage    // the first of them
	further bool            // there are pages after those
	fresh   map[priority][]step
	order   []priority // the keys of fresh, highest first
}

type storedPage struct {
	column string
	value  []byte
}

func (p storedPage) priority() priority { return priority(binary.BigEndian.Uint64([]byte(p.column))) }

func newAgenda(tx *percolator.Tx, table, row string) *agenda {
	return &agenda{tx: tx, pages: percolator.Cell{Table: table, Row: row}, fresh: map[priority][]step{}}
}

// load reads the first of the pages that earlier runs left.
func (a *agenda) load() {
	for cell, value := range a.tx.Scan(percolator.Row(a.pages.Table, a.pages.Row)) {
		a.further = len(a.stored) == pagesAhead
		if a.further {
			break
		}
		a.stored = append(a.stored, storedPage{cell.Column, value})
	}
}

func (a *agenda) push(p priority, s step) {
	if a.fresh[p] == nil {
		i, _ := slices.BinarySearchFunc(a.order, p, func(a, b priority) int { return int(int64(b - a)) })
		a.order = slices.Insert(a.order, i, p)
	}
	a.fresh[p] = append(a.fresh[p], s)
}

// pop removes some steps of the first priority, if that is before end. It returns
// none if there are none, or if pages that it has not read may come first.
func (a *agenda) pop(end priority) (priority, []step) {
	stored, fresh := a.first()
	if min(stored, fresh) >= end || a.unread() {
		return 0, nil
	}
	if stored <= fresh {
		page := a.stored[0]
		a.stored = a.stored[1:]
		a.tx.Delete(percolator.Cell{Table: a.pages.Table, Row: a.pages.Row, Column: page.column})
		var steps stepList
		a.tx.Fail(wire.Decode(page.value, &steps))
		return stored, steps
	}
	steps := a.fresh[fresh]
	if len(steps) > pageSteps {
		a.fresh[fresh] = steps[pageSteps:]
		return fresh, steps[:pageSteps]
	}
	delete(a.fresh, fresh)
	a.order = a.order[:len(a.order)-1]
	return fresh, steps
}

// first returns the first priority among the stored steps and among the fresh ones.
func (a *agenda) first() (stored, fresh priority) {
	stored, fresh = finished, finished
	if len(a.stored) > 0 {
		stored = a.stored[0].priority()
	}
	if len(a.order) > 0 {
		fresh = a.order[len(a.order)-1]
	}
	return stored, fresh
}

// unread reports whether the next stored page is one that this run has not read.
func (a *agenda) unread() bool { return len(a.stored) == 0 && a.further }

// save stores the steps that are left, and reports whether there are any, and any suspects.
func (a *agenda) save() (unfinished, suspects bool) {
	for _, p := range slices.Sorted(maps.Keys(a.fresh)) {
		n := uint32(0)
		for steps := range slices.Chunk(a.fresh[p], pageSteps) {
			column := binary.BigEndian.AppendUint64(nil, uint64(p))
			column = binary.BigEndian.AppendUint64(column, uint64(a.tx.Timestamp()))
			column = binary.BigEndian.AppendUint32(column, n)
			a.tx.Set(percolator.Cell{Table: a.pages.Table, Row: a.pages.Row, Column: string(column)}, wire.Encode((*stepList)(&steps)))
			n++
		}
	}
	stored, fresh := a.first()
	next := min(stored, fresh)
	return a.unread() || next < finished, a.unread() || next < deriving
}
