// Package watch tells people about changes, by webhook and by Atom feed.
//
// A watch works in two steps, which share nothing but its outbox:
//
//  1. Composing (compose.go) turns what has happened since the watch's position into
//     one message, and stores that in the transaction that moves the position.
//  2. Delivering (deliver.go) posts the oldest message until the target takes it.
//
// So a message is made once, and keeps its id and its bytes through any crash or outage.
package watch

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/audit"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Feature is the watches.
var Feature = &page.Feature{
	Name:       "watch",
	Doc:        "Posts changes to webhooks.",
	Needs:      []*page.Feature{changes.Feature, audit.Feature},
	Serve:      serve,
	AfterJob:   afterJob,
	Notices:    notices,
	Operations: operations,
	Verify:     verify,
}

// A watch's row is its id. Each step writes a column of its own, so neither holds up the other.
var (
	watches    = percolator.ColumnOf[watch]("watches", "watch")
	positions  = percolator.ColumnOf[position](watches.Table, "position")
	deliveries = percolator.ColumnOf[delivery](watches.Table, "delivery")
)

type watch struct {
	ID      string
	URL     string
	Page    bool
	Sites   []string
	What    []history.Part
	Every   time.Duration
	Created time.Time
	Target  string
	Secret  []byte
}

var defaultParts = []history.Part{history.Main, history.Fields}

// selection returns the pages that the watch is about.
func (w watch) selection(r percolator.Reader, ix page.Index) page.Selection {
	if w.Page {
		return onePage(w.URL)
	}
	return ix.Select(r, w.Sites...)
}

// onePage is a [page.Selection] of a key.
type onePage string

func (p onePage) Contains(key string) bool { return key == string(p) }

func (p onePage) Ranges(_ percolator.Reader, table string) []percolator.Range {
	return []percolator.Range{percolator.Row(table, string(p))}
}

func allWatches(r percolator.Reader) (all []watch) {
	for _, w := range watches.Scan(r, percolator.Table(watches.Table)) {
		all = append(all, w)
	}
	slices.SortFunc(all, func(a, b watch) int { return a.Created.Compare(b.Created) })
	return all
}

// Watch is a watch as users see it.
type Watch struct {
	ID      string       `json:"id"`
	URL     string       `json:"url"`
	Page    bool         `json:"page"`
	Target  string       `json:"target"` // only its origin, since the rest is often a secret
	What    history.What `json:"what"`
	Every   *string      `json:"every"`
	Created time.Time    `json:"created"`
	// Pending counts the messages that the target has yet to take.
	Pending      int        `json:"pending"`
	DeliveredAt  *time.Time `json:"delivered_at"`
	FailingSince *time.Time `json:"failing_since"`
	Error        string     `json:"error"`
}

func (w watch) public(r percolator.Reader) Watch {
	d := deliveries.Get(r, w.ID)
	public := Watch{
		ID: w.ID, URL: w.URL, Page: w.Page, Target: urlkey.Origin(w.Target), What: w.What, Created: w.Created,
		Pending:     int(positions.Get(r, w.ID).Composed - d.Delivered),
		DeliveredAt: page.UnlessZero(d.DeliveredAt), FailingSince: page.UnlessZero(d.FailingSince), Error: d.Error,
	}
	if w.Every > 0 {
		public.Every = new(w.Every.String())
	}
	return public
}

// Request names a watch.
type Request struct {
	ID string `json:"id" doc:"The watch's id."`
}

func find(r percolator.Reader, q Request) (watch, error) {
	id := strings.ToLower(strings.TrimSpace(q.ID))
	if w, found := watches.Find(r, id[:min(len(id), 100)]); found {
		return w, nil
	}
	return watch{}, api.Errorf(api.CodeNotFound, "'percolator watch list' lists them", "there is no watch %.20q", id)
}

// Remove deletes a watch, and the messages that it has not delivered.
func Remove(ctx context.Context, ix page.Index, q Request) (removed Watch, err error) {
	err = ix.DB().Update(ctx, func(tx *percolator.Tx) error {
		w, err := find(tx, q)
		if err != nil {
			return err
		}
		removed = w.public(tx)
		for _, within := range []percolator.Range{percolator.Row(watches.Table, w.ID), percolator.RowPrefix(outbox.Table, w.ID)} {
			for cell := range tx.Scan(within) {
				tx.Delete(cell)
			}
		}
		for _, site := range w.Sites {
			page.Paces.Put(tx, site, slices.DeleteFunc(page.Paces.Get(tx, site), func(p page.Pace) bool { return p.Owner == w.ID }))
		}
		return nil
	})
	return removed, err
}

// List lists the watches, oldest first.
func List(ctx context.Context, ix page.Index, _ api.None, emit func(Watch) error) error {
	return ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		send := page.Emitter(s, emit)
		for _, w := range allWatches(s) {
			send(w.public(s))
		}
		return nil
	})
}

func notices(s *percolator.Snapshot, _ []page.Site) (failing []page.Notice) {
	const listed = 20
	for id, d := range deliveries.Scan(s, percolator.Table(deliveries.Table)) {
		if d.Error != "" && len(failing) < listed {
			failing = append(failing, page.Notice{Subject: "watch " + id, Text: watches.Get(s, id).public(s).trouble()})
		}
	}
	return failing
}

func (w Watch) trouble() string {
	return "its webhook has been failing since " + api.Cell(w.FailingSince) + ", with " + api.Count(w.Pending, "message") + " kept for it: " + w.Error
}

// verify checks that the outbox has just the messages that are composed and not delivered.
func verify(c *page.Check) {
	wanted := map[string]bool{}
	for _, w := range allWatches(c) {
		first := deliveries.Get(c, w.ID).Delivered
		for n := range min(positions.Get(c, w.ID).Composed-first, maxPending) {
			wanted[outboxRow(w.ID, first+n)] = true
		}
	}
	for row := range outbox.Scan(c, percolator.Table(outbox.Table)) {
		if !wanted[row] {
			c.Differ(row, outbox.Table, page.Present, page.Absent)
		}
		delete(wanted, row)
	}
	for row := range wanted {
		c.Differ(row, outbox.Table, page.Absent, page.Present)
	}
}
