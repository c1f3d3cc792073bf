// Package duplicates finds the pages that are copies or near copies of each other.
//
// Each page with content is filed in a few buckets: one for its content, and one
// for each band of its sketch. Duplicates meet in a bucket, so no pair is compared
// while pages change. Nearly every bucket has one member, and the query never reads those.
package duplicates

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const name = "duplicates"

// Feature is the search for duplicates. Its buckets cost six records a page, so it starts on first use.
var Feature = &page.Feature{
	Name:       name,
	Doc:        "Files similar pages in the same buckets.",
	OnFirstUse: true,
	Track:      page.Track[[]string]{Of: bucketsOf, Changed: refile},
	Observers: func(page.Index) []percolator.Observer {
		// It is serial because a page that many hosts have alike, such as a parked domain's, would make all its runs conflict.
		return []percolator.Observer{{Name: name, Receive: applyMoves, Serial: true, Patience: time.Second, UncheckedReads: true}}
	},
	Operations: operations,
	Tables:     []string{buckets.Table, candidatesTable, samplesTable},
	Verify:     verify,
}

const (
	// candidatesTable has a cell for each member of a bucket that has several.
	candidatesTable = "candidates"
	// samplesTable lists each origin's pages in order of hash, so its first few are a fair sample.
	samplesTable = "samples"

	storedBands = 4
)

var buckets = percolator.ColumnOf[bucket]("buckets", "")

type bucket struct {
	Members int
	Sole    string // if there is one member
}

func hashRow(hash uint64) string { return string(binary.BigEndian.AppendUint64(nil, hash)) }

func sampleCell(key string) percolator.Cell {
	return percolator.Cell{Table: samplesTable, Row: urlkey.Origin(key), Column: hashRow(xxhash.Sum64String(key)) + key}
}

func candidateCell(row, key string) percolator.Cell {
	return percolator.Cell{Table: candidatesTable, Row: row, Column: key}
}

// bucketsOf returns, in order, the rows of the buckets that a page belongs in.
func bucketsOf(p *page.Page) []string {
	if p.Summary.Content.IsZero() {
		return nil
	}
	rows := append(bands(&p.Summary.Sketch, storedBands), string(p.Summary.Content[:8]))
	slices.Sort(rows)
	return rows
}

// bands returns the distinct rows for so many bands of a sketch, and none for an empty one.
func bands(sketch *htmldoc.Sketch, n int) (rows []string) {
	for i := 0; i < n && *sketch != (htmldoc.Sketch{}); i++ {
		if row := hashRow(sketch.Band(i, n)); !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// bucketMove moves a page from one set of buckets to another.
type bucketMove struct {
	Key      string
	From, To []string
}

// refile sends by origin, so that many pages share one notification and one round trip.
func refile(tx *percolator.Tx, p *page.Page, from, to []string) {
	tx.Send(name, urlkey.Origin(p.Node), wire.Marshal(&bucketMove{p.Node, from, to}))
}

func applyMoves(tx *percolator.Tx, _ string, messages [][]byte, _ bool) error {
	moves := make([]bucketMove, len(messages))
	var rows []string
	for i, message := range messages {
		if err := wire.Unmarshal(message, &moves[i]); err != nil {
			return err
		}
		rows = append(append(rows, moves[i].From...), moves[i].To...)
	}
	tx.PrefetchRows(rows, buckets.Column)
	for _, move := range moves {
		move.apply(tx)
	}
	return nil
}

func (m bucketMove) apply(tx *percolator.Tx) {
	page.Mark(tx, sampleCell(m.Key), len(m.From) > 0, len(m.To) > 0)
	for _, row := range m.From {
		if !slices.Contains(m.To, row) {
			leaveBucket(tx, row, m.Key)
		}
	}
	for _, row := range m.To {
		if !slices.Contains(m.From, row) {
			joinBucket(tx, row, m.Key)
		}
	}
}

func joinBucket(tx *percolator.Tx, row, key string) {
	b := buckets.Get(tx, row)
	if b.Members == 0 {
		buckets.Put(tx, row, bucket{1, key})
		return
	}
	if b.Members == 1 {
		tx.Set(candidateCell(row, b.Sole), nil)
	}
	tx.Set(candidateCell(row, key), nil)
	buckets.Put(tx, row, bucket{Members: b.Members + 1})
}

func leaveBucket(tx *percolator.Tx, row, key string) {
	b := bucket{Members: buckets.Get(tx, row).Members - 1}
	if b.Members > 0 {
		tx.Delete(candidateCell(row, key))
	}
	if b.Members == 1 {
		for cell := range tx.Scan(percolator.Row(candidatesTable, row)) {
			b.Sole = cell.Column
			tx.Delete(cell)
		}
	}
	buckets.Put(tx, row, b)
}

func verify(c *page.Check) {
	members := map[string][]string{}
	for p := range c.Pages() {
		if !page.IsPage(p.Node) {
			continue
		}
		for _, row := range bucketsOf(p) {
			members[row] = append(members[row], p.Node)
			c.ExpectMark(sampleCell(p.Node), true)
		}
	}
	for row, keys := range members {
		if len(keys) == 1 {
			page.Expect(c, buckets, row, bucket{1, keys[0]})
			continue
		}
		page.Expect(c, buckets, row, bucket{Members: len(keys)})
		for _, key := range keys {
			c.ExpectMark(candidateCell(row, key), true)
		}
	}
}
