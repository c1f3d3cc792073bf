package percolator_test

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"example.com/percolator/percolator"
)

const (
	lists   = 6
	idBytes = 4
)

var (
	errIsolation = errors.New("snapshot isolation is broken")
	errReads     = errors.New("a run committed on a stale read")
	errRuns      = errors.New("one run for each change is broken")
)

// history is all that clients were told, with the state that was left.
// It knows nothing of the engine but snapshots' timestamps.
type history struct {
	transactions []*transaction // by number
	final        [lists][]byte
	runs         []run
	climbs       []int // the height that each committed run of the climber reached
}

type transaction struct {
	began, ended int64 // by a clock that all clients share
	snapshot     percolator.Timestamp
	read         [lists]sighting
	appends      []int
	err          error
}

// sighting is a list as a snapshot had it.
type sighting struct {
	length   int
	checksum uint32
	odd      bool
}

// run is a committed run of the observer, and what it saw.
type run struct{ list, length int }

func (t *transaction) saw(snapshot percolator.Timestamp, values [lists][]byte, odd [lists]bool) {
	t.snapshot = snapshot
	for i, value := range values {
		t.read[i] = sighting{len(value) / idBytes, crc32.ChecksumIEEE(value), odd[i]}
	}
}

func (h history) count(outcome error) (n int) {
	for _, t := range h.transactions {
		if errors.Is(t.err, outcome) {
			n++
		}
	}
	return n
}

func (h history) writerAt(list, place int) *transaction {
	return h.transactions[binary.BigEndian.Uint32(h.final[list][place*idBytes:])]
}

func (h history) check() error {
	committed, err := h.checkWrites()
	if err == nil {
		err = h.checkSnapshots(committed)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errIsolation, err)
	}
	if err := h.checkRuns(); err != nil {
		return fmt.Errorf("%w: %w", errRuns, err)
	}
	for i, height := range slices.Sorted(slices.Values(h.climbs)) {
		if height != i+1 {
			return fmt.Errorf("%w: run %d reached height %d", errReads, i+1, height)
		}
	}
	return nil
}

// checkWrites holds each outcome against the final lists, and returns the transactions that committed.
func (h history) checkWrites() (committed []*transaction, err error) {
	found := map[*transaction]int{}
	for i, list := range h.final {
		for place := range len(list) / idBytes {
			t := h.writerAt(i, place)
			if found[t]++; t.read[i].length != place {
				return nil, fmt.Errorf("%+v is at place %d of list %d", *t, place, i)
			}
		}
	}
	for _, t := range h.transactions {
		switch whole, unknown := found[t] == len(t.appends), errors.Is(t.err, percolator.ErrUnknownOutcome); {
		case t.err == nil && whole, unknown && whole && found[t] > 0:
			committed = append(committed, t)
		case t.err == nil, found[t] > 0:
			return nil, fmt.Errorf("%d of the appends of %+v are there", found[t], *t)
		}
	}
	return committed, nil
}

// checkSnapshots sees to it that snapshots, in the order of their timestamps, show ever
// more whole transactions, among them all that were acknowledged before they began.
func (h history) checkSnapshots(committed []*transaction) error {
	slices.SortFunc(committed, func(a, b *transaction) int { return cmp.Compare(a.snapshot, b.snapshot) })
	var state [lists]sighting
	var lastBegun int64
	for _, t := range committed {
		for i, read := range t.read {
			if read.length*idBytes > len(h.final[i]) {
				return fmt.Errorf("%+v read more of list %d than was committed", *t, i)
			}
			for s := &state[i]; s.length < read.length; s.length, s.odd = s.length+1, !s.odd {
				s.checksum = crc32.Update(s.checksum, crc32.IEEETable, h.final[i][s.length*idBytes:][:idBytes])
				writer := h.writerAt(i, s.length)
				if slices.ContainsFunc(writer.appends, func(j int) bool { return t.read[j].length <= writer.read[j].length }) {
					return fmt.Errorf("%+v saw half of %+v", *t, *writer)
				}
				if writer.err == nil && writer.ended < lastBegun {
					return fmt.Errorf("a snapshot that began at %d missed %+v", lastBegun, *writer)
				}
			}
			if read != state[i] {
				return fmt.Errorf("%+v should have read list %d as %+v", *t, i, state[i])
			}
		}
		lastBegun = max(lastBegun, t.began)
	}
	return nil
}

// checkRuns sees to it that no state of a list was run on twice, and the last one was run on.
func (h history) checkRuns() error {
	seen := map[run]bool{}
	for _, r := range h.runs {
		if seen[r] {
			return fmt.Errorf("two runs committed on %+v", r)
		}
		seen[r] = true
	}
	for i, list := range h.final {
		if last := (run{i, len(list) / idBytes}); last.length > 0 && !seen[last] {
			return fmt.Errorf("no run committed on %+v", last)
		}
	}
	return nil
}
