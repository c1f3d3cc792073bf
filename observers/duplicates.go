package observers

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Each page with content is filed in a few buckets: one for its content, and one
// for each band of its sketch. Duplicates meet in a bucket, so no pair is compared
// here. Nearly every bucket has one member, and the query never reads those.
const (
	duplicatesName = "duplicates"
	// candidatesTable has a cell for each member of a bucket that has several.
	candidatesTable = "candidates"
	// samplesTable lists each origin's pages in order of hash, so its first few are a fair sample.
	samplesTable = "samples"

	storedBands, storedBandBins = 4, 3
)

var buckets = newColumn[bucket]("buckets", "")

type bucket struct {
	members int
	sole    string // if there is one member
}

func (b *bucket) Wire(c *wire.Codec) {
	wire.Int(c, &b.members)
	wire.String(c, &b.sole)
}

func hashRow(hash uint64) string { return string(binary.BigEndian.AppendUint64(nil, hash)) }

func sampleCell(key string) percolator.Cell {
	return percolator.Cell{Table: samplesTable, Row: urlkey.Origin(key), Column: hashRow(xxhash.Sum64String(key)) + key}
}

// buckets returns, in order, the rows of the buckets that a page belongs in.
func (s sketch) buckets() []string {
	if s.content.IsZero() {
		return nil
	}
	rows := append(bands(&s.bins, storedBands, storedBandBins), string(s.content[:8]))
	slices.Sort(rows)
	return rows
}

// bands hashes runs of bins from evenly spaced starts. It passes over empty bins, which all short texts share.
func bands(bins *htmldoc.Sketch, n, width int) (rows []string) {
	var band []byte
	for start := 0; start < len(bins); start += len(bins) / n {
		band = band[:0]
		for i := 0; i < len(bins) && len(band) < 3*width; i++ {
			if at := (start + i) % len(bins); bins[at] != 0 {
				band = binary.BigEndian.AppendUint16(append(band, byte(at)), bins[at])
			}
		}
		if row := hashRow(xxhash.Sum64(band)); len(band) > 0 && !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// refiling moves a page from one set of buckets to another.
type refiling struct {
	key      string
	from, to names
}

func (r *refiling) Wire(c *wire.Codec) {
	wire.String(c, &r.key)
	r.from.Wire(c)
	r.to.Wire(c)
}

// refile sends by origin, so that many pages share one notification and one round trip.
func refile(tx *percolator.Tx, key string, from, to []string) {
	if !slices.Equal(from, to) {
		tx.Send(duplicatesName, urlkey.Origin(key), wire.Encode(&refiling{key, from, to}))
	}
}

// duplicatesObserver keeps the buckets. It is serial because a page that many
// hosts have alike, such as a parked domain's, would make all its runs conflict.
func duplicatesObserver() percolator.Observer {
	return percolator.Observer{Name: duplicatesName, Serial: true, Patience: time.Second, Receive: func(tx *percolator.Tx, _ string, messages [][]byte, _ bool) error {
		moves := make([]refiling, len(messages))
		var rows []string
		for i, message := range messages {
			if err := wire.Decode(message, &moves[i]); err != nil {
				return err
			}
			rows = append(append(rows, moves[i].from...), moves[i].to...)
		}
		tx.PrefetchRows(rows, buckets.Column)
		for _, move := range moves {
			move.apply(tx)
		}
		return nil
	}}
}

func (r refiling) apply(tx *percolator.Tx) {
	mark(tx, sampleCell(r.key), len(r.from) > 0, len(r.to) > 0)
	for _, row := range r.from {
		if !slices.Contains(r.to, row) {
			leaveBucket(tx, row, r.key)
		}
	}
	for _, row := range r.to {
		if !slices.Contains(r.from, row) {
			joinBucket(tx, row, r.key)
		}
	}
}

func candidateCell(row, key string) percolator.Cell {
	return percolator.Cell{Table: candidatesTable, Row: row, Column: key}
}

func joinBucket(tx *percolator.Tx, row, key string) {
	b := buckets.get(tx.Snapshot, row)
	if b.members == 0 {
		buckets.set(tx, row, bucket{1, key})
		return
	}
	if b.members == 1 {
		tx.Set(candidateCell(row, b.sole), nil)
	}
	tx.Set(candidateCell(row, key), nil)
	buckets.set(tx, row, bucket{members: b.members + 1})
}

func leaveBucket(tx *percolator.Tx, row, key string) {
	b := bucket{members: buckets.get(tx.Snapshot, row).members - 1}
	if b.members > 0 {
		tx.Delete(candidateCell(row, key))
	}
	if b.members == 1 {
		for cell := range tx.Scan(percolator.Row(candidatesTable, row)) {
			b.sole = cell.Column
			tx.Delete(cell)
		}
	}
	buckets.set(tx, row, b)
}
