package observers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// ErrUnsettled means that observers have work left, so derived values may rightly be behind.
var ErrUnsettled = errors.New("the index has not settled")

// Difference is a derived value that is not what it should be.
type Difference struct {
	URL      string `json:"url"` // or the name of another row, such as a site
	Field    string `json:"field"`
	Stored   string `json:"stored"`
	Expected string `json:"expected"`
}

// How often, and how long apart, Verify looks for a moment at which the index has settled.
// Together they outlast the patience of the observers that wait for a crawl.
const (
	verifyTries = 100
	verifyPause = 50 * time.Millisecond
)

// Verify recomputes every derived value from the stored bodies, versions and
// seeds, in one snapshot, and streams the differences. It fails with
// [ErrUnsettled] if work other than fetching is pending and stays so.
func (ix *Index) Verify(ctx context.Context, emit func(Difference) error) error {
	for try := 1; ; try++ {
		var busy string
		err := ix.db.View(ctx, func(s *percolator.Snapshot) error {
			for _, o := range ix.observers() {
				if busy = o.Name; busy != fetchName && s.HasWork(busy) {
					return nil
				}
			}
			busy = ""
			newAudit(ix, s, emit).run()
			return nil
		})
		if err != nil || busy == "" {
			return err
		}
		if try == verifyTries {
			return fmt.Errorf("%w: the %s observer has work left", ErrUnsettled, busy)
		}
		select {
		case <-time.After(verifyPause):
		case <-ctx.Done():
		}
	}
}

// audit checks each layer of the index against the one below it, from the seeds and
// bodies up. So a wrong cell is named itself, and what is right in every layer is what
// a fresh crawl would give. It uses nothing that observers remember between runs.
type audit struct {
	*percolator.Snapshot
	ix       *Index
	send     func(Difference) bool
	fetching bool // some fetch is still to come

	nodes   map[string]*arrivals
	census  map[string]*census
	charges map[string]count
	members map[string][]string // by bucket
	// expected has all that some tables should hold.
	expected map[percolator.Cell][]byte
}

func newAudit(ix *Index, s *percolator.Snapshot, emit func(Difference) error) *audit {
	return &audit{
		Snapshot: s, ix: ix, send: emitter(s, emit), fetching: s.HasWork(fetchName),
		nodes: map[string]*arrivals{}, census: map[string]*census{}, charges: map[string]count{},
		members: map[string][]string{}, expected: map[percolator.Cell][]byte{},
	}
}

func (a *audit) run() {
	a.findNodes()
	a.eachNode(a.checkExtraction, bodies, graph.OutColumn(), pageIDs.Column, sketches.Column)
	a.checkInlinks()
	a.checkTrees(a.expectFromSeeds())
	a.eachNode(a.checkNode, imprints.Column, summaries.Column, visits.Column, seeds.Column,
		singleCoverage.Column, pageIDs.Column, wantedAnchors.Column, sketches.Column)
	a.expectTotals()
	a.checkTables()
}

// eachNode calls check on the nodes known so far, in order.
func (a *audit) eachNode(check func(string), reads ...percolator.Column) {
	reads = append(reads, standings.Column, versions.Column, documents.Column)
	for some := range slices.Chunk(slices.Sorted(maps.Keys(a.nodes)), prefetchRows) {
		a.PrefetchRows(some, reads...)
		for _, node := range some {
			if a.Fail(a.Context().Err()); a.Err() == nil {
				check(node)
			}
		}
	}
}

const absent, present = "absent", "present"

func (a *audit) differ(row, field, stored, expected string) {
	a.send(Difference{row, field, stored, expected})
}

// compare checks one cell of a column.
func compare[T any, P stored[T]](a *audit, field string, c column[T, P], row string, want T) {
	compareValues[T, P](a, row, field, a.Get(c.At(row)), c.encode(want))
}

// compareValues names each part in which two encodings of a T differ.
func compareValues[T any, P stored[T]](a *audit, row, field string, got, want []byte) {
	var stored, expected T
	switch {
	case sameValue(got, want):
	case len(got) == 0 || wire.Decode(got, P(&stored)) != nil:
		a.differ(row, field, describeBytes(got), describeBytes(want))
	case want == nil:
		a.differ(row, field, present, absent)
	default:
		a.Fail(wire.Decode(want, P(&expected)))
		a.differInParts(row, field, reflect.ValueOf(stored), reflect.ValueOf(expected))
	}
}

func (a *audit) differInParts(row, field string, got, want reflect.Value) {
	if got.Kind() == reflect.Struct {
		for i := range got.NumField() {
			a.differInParts(row, field+"."+got.Type().Field(i).Name, got.Field(i), want.Field(i))
		}
		return
	}
	format := "%v"
	if got.Kind() == reflect.Array || field == "state.buckets" {
		format = "%x"
	}
	if stored, expected := fmt.Sprintf(format, got), fmt.Sprintf(format, want); stored != expected {
		a.differ(row, field, stored, expected)
	}
}

func sameValue(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func describeBytes(value []byte) string {
	switch {
	case value == nil:
		return absent
	case len(value) == 0:
		return present
	}
	return fmt.Sprintf("%x", value)
}

func (a *audit) expectMark(cell percolator.Cell, is bool) {
	if is {
		a.expected[cell] = []byte{}
	}
}

func expect[T any, P stored[T]](a *audit, c column[T, P], row string, want T) {
	if value := c.encode(want); value != nil {
		a.expected[c.At(row)] = value
	}
}

// checkTables compares whole tables with what is expected of them.
func (a *audit) checkTables() {
	report := func(cell percolator.Cell, got, want []byte) {
		row, field := cell.Row, strings.TrimSpace(cell.Table+" "+cell.Column)
		switch cell.Table {
		case samplesTable:
			row, field = cell.Column[min(len(cell.Column), len(hashRow(0))):], cell.Table
		case scheduleTable, candidatesTable:
			row, field = cell.Column, cell.Table
		case sourcesTable:
			_, row, _ = strings.Cut(row, "\x00")
		case buckets.Table:
			row = fmt.Sprintf("%x", row)
		}
		a.differ(row, field, describeBytes(got), describeBytes(want))
	}
	for _, table := range []string{
		sites.Table, areasTable, areaCoverage.Table, namedHosts.Table, originsTable, sourcesTable, scheduleTable,
		brokenTable, orphans.Table, censuses.Table, buckets.Table, candidatesTable, samplesTable,
	} {
		for cell, got := range a.Scan(percolator.Table(table)) {
			want, wanted := a.expected[cell]
			if delete(a.expected, cell); !sameValue(got, want) && (wanted || !mayRemain(cell)) {
				report(cell, got, want)
			}
		}
	}
	for _, cell := range slices.SortedFunc(maps.Keys(a.expected), func(x, y percolator.Cell) int { return strings.Compare(x.String(), y.String()) }) {
		report(cell, nil, a.expected[cell])
	}
}

// mayRemain is true of the hints that are never taken back, and of a site's last job, which is not derived.
func mayRemain(cell percolator.Cell) bool {
	return cell.Table == originsTable || cell == dirOrigins.At(cell.Row) || cell == siteJobs.At(cell.Row)
}
