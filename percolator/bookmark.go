package percolator

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
)

// bookmark is where a scan takes up a row that has many chunks of notes. Starting
// each at the row's beginning would cross all that are cleared, in quadratic time.
//
// Of the notes that had committed at asOf, none is left before from. One that
// commits later may sort before from, so a bookmark serves only for writers that
// cannot have seen it: those with ids up to asOf. Then the row is scanned afresh.
type bookmark struct {
	row  string
	from string // a note's key
	asOf Timestamp
}

// bookmarks are one observer's.
type bookmarks struct {
	mu    sync.Mutex
	byRow map[string]bookmark
}

func (b *bookmarks) set(mark bookmark) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byRow == nil {
		b.byRow = map[string]bookmark{}
	}
	b.byRow[mark.row] = mark
}

func (b *bookmarks) forget(row string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.byRow, row)
}

// within returns, in order, those in r that a snapshot at ts may use.
func (b *bookmarks) within(r Range, ts Timestamp) (marks []bookmark) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, mark := range b.byRow {
		if r.lo <= mark.from && mark.from < r.hi && mark.asOf <= ts {
			marks = append(marks, mark)
		}
	}
	slices.SortFunc(marks, func(a, b bookmark) int { return strings.Compare(a.from, b.from) })
	return marks
}

// claimResuming is claimRange, but takes up each bookmarked row where the last scan left it.
func (sc *scanner) claimResuming(r Range) bool {
	for _, mark := range sc.queue.bookmarks.within(r, sc.ts) {
		row := sc.queue.notifyRow(mark.row)
		if !sc.claimRange(r.Before(row)) || !sc.resume(mark) {
			return false
		}
		r = r.After(row)
	}
	return sc.claimRange(r)
}

func (sc *scanner) resume(mark bookmark) bool {
	q := sc.queue
	row := Row(q.notifyTable, q.notifyRow(mark.row))
	end := string(binary.BigEndian.AppendUint64([]byte(row.lo), uint64(mark.asOf+1)))
	var c chunk
	for n := range sc.notes(Range{row.table, mark.from, end}) {
		n.scanned = true
		c.add(n)
		if c.full(q.observer) {
			break
		}
	}
	if len(c.notes) > 0 {
		return sc.err == nil && sc.claim(c, true, mark.asOf)
	}
	q.bookmarks.forget(mark.row)
	return sc.claimRange(row)
}
