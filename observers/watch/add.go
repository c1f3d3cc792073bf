package watch

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
	"time"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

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
	w.Sites, err = ix.SitesOf(s, w.URL)
	if err != nil {
		return api.Errorf(api.CodeNotFound, "run 'percolator ingest URL' first", "no site has %s", key)
	}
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
	in := ix.Select(s, w.Sites...)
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
		paced = w.setPace(tx, ix)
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
func (w watch) setPace(tx *percolator.Tx, ix page.Index) []percolator.Range {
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
	return w.selection(tx, ix).Ranges(tx, page.Table)
}
