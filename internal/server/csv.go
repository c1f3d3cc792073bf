package server

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/percolator/observers"
)

// Format is how a list is written.
type Format string

// The formats.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// Encoder returns a function that writes one record of the list to w, in one
// piece. For CSV it first writes the header.
func (l List[Q, R]) Encoder(w io.Writer, format Format) (func(R) error, error) {
	if format != CSV {
		encoder := newJSONEncoder(w)
		return func(record R) error { return encoder.Encode(&record) }, nil
	}
	var pending bytes.Buffer
	rows := csv.NewWriter(&pending)
	add := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = defuse(cell)
		}
		_ = rows.Write(cells) // to memory
	}
	send := func() error {
		rows.Flush()
		_, err := pending.WriteTo(w)
		return err
	}
	add(strings.Fields(l.table.header)...)
	return func(record R) error {
		l.table.rows(record, add)
		return send()
	}, send()
}

// defuse keeps a spreadsheet from taking a cell for a formula.
func defuse(cell string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }))
	if strings.ContainsRune("=+-@＝＋－＠", first) {
		return "'" + cell
	}
	return cell
}

// table lays out a record as rows of CSV.
type table[R any] struct {
	header string
	rows   func(record R, add func(...string))
}

var (
	pageTable = &table[observers.Page]{
		"url state reason status depth title content text simhash fingerprint inlinks outlinks fetched_at changed_at",
		func(p observers.Page, add func(...string)) {
			add(p.URL, string(p.State), p.Reason, Optional(p.Status), Optional(p.Depth), p.Title, Optional(p.Content), Optional(p.Text),
				Optional(p.Simhash), p.Fingerprint, strconv.Itoa(p.Inlinks), strconv.Itoa(p.Outlinks), Timestamp(p.FetchedAt), Timestamp(p.ChangedAt))
		},
	}
	linkTable = &table[observers.Link]{
		"from to text rel",
		func(l observers.Link, add func(...string)) { add(l.From, l.To, l.Text, l.Rel) },
	}
	brokenTable = &table[observers.BrokenTarget]{
		"url kind status reason from text",
		func(b observers.BrokenTarget, add func(...string)) {
			if len(b.Referrers) == 0 {
				b.Referrers = []observers.Referrer{{}}
			}
			for _, r := range b.Referrers {
				add(b.URL, string(b.Kind), Optional(b.Status), b.Reason, r.From, r.Text)
			}
		},
	}
	clusterTable = &table[observers.Cluster]{
		"kind canonical url",
		func(c observers.Cluster, add func(...string)) {
			for _, page := range c.Pages {
				add(string(c.Kind), c.Canonical, page)
			}
		},
	}
	changeTable = &table[observers.Change]{
		"cursor time url kind to",
		func(c observers.Change, add func(...string)) {
			add(fmt.Sprint(c.Cursor), Timestamp(&c.Time), c.URL, string(c.Kind), c.To)
		},
	}
)

// Optional writes a field that may be null, as nothing if it is.
func Optional[T int | string](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

// Timestamp writes a time that may be null, in UTC to the second.
func Timestamp(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
