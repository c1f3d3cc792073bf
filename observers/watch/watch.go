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
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/audit"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/internal/sites"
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
func (w watch) selection(r percolator.Reader) page.Selection {
	switch {
	case w.Page:
		return onePage(w.URL)
	case w.Sites == nil:
		return sites.Selection{}
	}
	return sites.Named(r, w.Sites...)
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

// AddRequest describes a new watch.
type AddRequest struct {
	URL     api.URL        `json:"url" doc:"A URL of the site, or with page the page."`
	Webhook string         `json:"webhook" arg:"TARGET" doc:"The URL to post to."`
	Page    bool           `json:"page,omitzero" doc:"Only this page, and not its whole site."`
	What    []history.Part `json:"what,omitzero" enum:"main,template,links,meta,fields" arg:"PARTS" doc:"The parts whose changes count. Default: main,fields."`
	Every   string         `json:"every,omitzero" arg:"DURATION" doc:"How often the daemon asks the site or the page. Default: as the schedule finds best."`
}

// Added is a new watch, with the secret that signs its messages. Nothing shows that again.
type Added struct {
	Watch
	Secret string `json:"secret"`
}

func (q AddRequest) parse() (w watch, err error) {
	w = watch{ID: hex.EncodeToString(random(6)), Page: q.Page, What: partsOrDefault(q.What), Created: time.Now().UTC(), Secret: random(32)}
	// No error here may repeat the target.
	switch target, err := url.Parse(strings.TrimSpace(q.Webhook)); {
	case err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Host == "":
		return w, api.Invalid("webhook: it must be a URL that begins with http:// or https://")
	case target.User != nil:
		return w, api.Invalid("webhook: a user name or a password in the URL would not be sent; put a token in its path or query")
	}
	if w.Target, err = urlkey.Parse(q.Webhook); err != nil {
		return w, api.Invalid("webhook: its host or port is malformed, or it is too long")
	}
	if q.Every == "" {
		return w, nil
	}
	if w.Every, err = history.ParseDuration(strings.TrimSpace(q.Every)); err != nil || w.Every < time.Second {
		return w, api.Invalid("every: it must be a duration of a second or more, such as 15m or 1d")
	}
	return w, nil
}

func partsOrDefault(parts []history.Part) []history.Part {
	if len(parts) == 0 {
		return defaultParts
	}
	return parts
}

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // it never fails
	return b
}

// aim gives a watch its subject, which the index must have.
func (w *watch) aim(s *percolator.Snapshot, ix page.Index, typed string) error {
	key, err := api.ParseURL(typed)
	if err != nil {
		return err
	}
	w.URL = string(key)
	in, err := sites.Select(s, w.URL)
	if err != nil {
		return api.Errorf(api.CodeNotFound, "run 'percolator ingest URL' first", "no site has %s", key)
	}
	w.Sites = in.Sites
	if !w.Page {
		return nil
	}
	if _, err := ix.Key(s, w.URL); err != nil {
		return err
	}
	if p := page.Pages.Get(s, w.URL); p.State == page.Skipped || p.State == page.Orphan {
		return api.Errorf(api.CodeInvalid, "'percolator ingest URL' makes it a seed", "%s is not crawled: %s", key, p.Reason)
	}
	// What people type often lacks a slash, and a redirect has no content to watch.
	for at := range page.Redirects(s, w.URL) {
		if in.Contains(at) {
			w.URL = at
		}
	}
	return nil
}

// Add stores a watch, which tells of what happens from now on.
func Add(ctx context.Context, ix page.Index, q AddRequest) (added Added, err error) {
	w, err := q.parse()
	if err != nil {
		return added, err
	}
	settled, err := settledJobs(ctx, ix)
	if err != nil {
		return added, err
	}
	var paced []percolator.Range
	err = ix.DB().Update(ctx, func(tx *percolator.Tx) error {
		if err := w.aim(tx.Snapshot, ix, string(q.URL)); err != nil {
			return err
		}
		watches.Set(tx, w.ID, w)
		deliveries.Set(tx, w.ID, delivery{})
		positions.Set(tx, w.ID, firstPosition(tx.Snapshot, ix, w, settled))
		paced = w.setPace(tx)
		added = Added{w.public(tx), "whsec_" + base64.StdEncoding.EncodeToString(w.Secret)}
		return nil
	})
	for _, within := range paced {
		if err == nil {
			err = ix.Reschedule(ctx, within)
		}
	}
	return added, err
}

// setPace returns the rows of the pages that it applies to.
func (w watch) setPace(tx *percolator.Tx) []percolator.Range {
	if w.Every == 0 {
		return nil
	}
	pace := page.Pace{Owner: w.ID, Every: w.Every}
	if w.Page {
		pace.Key = w.URL
	}
	for _, site := range w.Sites {
		page.Paces.Put(tx, site, append(page.Paces.Get(tx, site), pace))
	}
	return w.selection(tx).Ranges(tx, page.Table)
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

func notices(s *percolator.Snapshot, _ []string) (failing []page.Notice) {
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
