// Package changes is the change feed: what has happened to the reachable pages that have content, in order.
package changes

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
	"example.com/percolator/percolator/wire"
)

// Feature is the feed.
var Feature = &page.Feature{
	Name:  "changes",
	Doc:   "Puts what happens to pages in order.",
	Needs: []*page.Feature{history.Feature},
	Track: page.Track[known]{Of: knownOf, Changed: announce},
	Observers: func(ix page.Index) []percolator.Observer {
		o := feed.Feed{Name: Feed.Name, Retention: ix.Settings().FeedRetention}.Observer()
		o.Patience = time.Second / 4
		return []percolator.Observer{o}
	},
	Operations: operations,
}

// Feed has an encoded [Change] in each entry.
var Feed = feed.Feed{Name: "feed"}

// Kind is what happened to a page.
type Kind = history.Kind

// The kinds of change.
const (
	Added   = history.Added
	Changed = history.Changed
	Edited  = history.Edited
	Moved   = history.Moved
	Removed = history.Removed
	Broken  = history.Broken
)

// Change is a record of the feed.
type Change struct {
	Cursor feed.Cursor `json:"cursor"`
	Time   time.Time   `json:"time"`
	URL    string      `json:"url"`
	Kind   Kind        `json:"kind"`
	To     string      `json:"to,omitempty"` // where a page moved
	// What lists the parts of a changed or edited page that differ.
	What history.What `json:"what"`
	Job  *uuid.UUID   `json:"job"` // null under the schedule
	// Version is when the version of the page that the record tells of began.
	Version time.Time `json:"-"`
}

// Wire implements the stored encoding. The feed supplies the cursor and the time.
func (c *Change) Wire(codec *wire.Codec) {
	wire.String(codec, &c.URL)
	wire.String(codec, &c.Kind)
	wire.String(codec, &c.To)
	c.What.Wire(codec)
	job := *cmp.Or(c.Job, new(uuid.Nil))
	wire.Array(codec, job[:])
	c.Job = page.UnlessZero(job)
	wire.Time(codec, &c.Version)
}

// Touches reports whether the record passes a filter for some parts. Only edits can fail one, and none fails an empty one.
func (c Change) Touches(parts []history.Part) bool {
	// An earlier release did not say what had changed.
	return len(parts) == 0 || len(c.What) == 0 || c.What.Has(parts...)
}

// known is what the feed knows of a page. Its hashes are zero for one that is not in the feed.
type known struct {
	Broken        bool
	Content, Text uint64
	// Source stands for the whole response, and is zero if its header was not stored.
	Source uint64
	// Redirect stands for the status and the target of a redirect.
	Redirect uint64
	Rendered bool
}

func knownOf(p *page.Page) known {
	s := &p.Summary
	k := known{Broken: p.State == page.Broken, Content: page.ShortHash(s.Content), Text: page.ShortHash(cmp.Or(s.Text, s.Content))}
	k.Rendered = !s.Rendered.IsZero()
	if s.HasHeader && !s.Content.IsZero() {
		k.Source = s.Source
	}
	if s.Location != "" && !p.Probed {
		k.Redirect = xxhash.Sum64String(s.Location) + uint64(s.Status)
	}
	return k
}

// answersAnew tells a change of the page from one in how it is read, as by a new flag or a better parser.
func (k known) answersAnew(after known) bool {
	sameReading := k.Source != 0 && k.Rendered == after.Rendered
	return k.Content != after.Content || sameReading && k.Source != after.Source || k.Redirect != 0 && k.Redirect != after.Redirect
}

func announce(tx *percolator.Tx, p *page.Page, before, after known) {
	version, what := history.Began(p)
	tell := func(c Change) {
		c.URL, c.Job, c.Version = p.Node, page.UnlessZero(page.JobOf(tx)), version
		Feed.Append(tx, wire.Encode(&c))
	}
	switch {
	case before.Text == 0 && after.Text != 0:
		tell(Change{Kind: Added})
	case before.Text != 0 && after.Text == 0 && p.State == page.Redirect:
		tell(Change{Kind: Moved, To: p.Summary.Location})
	case before.Text != 0 && after.Text == 0:
		tell(Change{Kind: Removed})
	case !before.answersAnew(after), after.Text == 0 && after.Redirect == 0:
	case before.Text != after.Text || what.Has(history.Main, history.Template):
		tell(Change{Kind: Changed, What: what})
	case len(what) > 0:
		tell(Change{Kind: Edited, What: what})
	}
	if after.Broken && !before.Broken && isLinked(tx.Snapshot, p) {
		tell(Change{Kind: Broken})
	}
}

func isLinked(s *percolator.Snapshot, p *page.Page) bool {
	if p.Depth > 0 || !p.Seed && !p.InSitemap {
		return true
	}
	for range page.Inlinks(s, p.Node) {
		return true
	}
	return false
}

// Request selects records of the feed.
type Request struct {
	api.SiteRequest
	Since  *feed.Cursor   `json:"since,omitzero" arg:"CURSOR" doc:"Start after the record with this cursor. Default: from the oldest."`
	Until  *feed.Cursor   `json:"until,omitzero" arg:"CURSOR" doc:"End with the record that has this cursor."`
	After  history.Moment `json:"after,omitzero" arg:"MOMENT" doc:"Only records later than a time, a date, a duration ago, a job's end or a mark."`
	Kind   []Kind         `json:"kind,omitzero" enum:"added,changed,edited,moved,removed,broken" arg:"KINDS" doc:"Only records of these kinds."`
	Follow bool           `json:"follow,omitzero" doc:"Go on with each new record as it comes, until interrupted."`
	What   []history.Part `json:"what,omitzero" enum:"main,template,links,meta,fields" arg:"PARTS" doc:"Of the changed and edited records, only those in which one of these parts differs."`
}

// List streams the feed. A cursor that is too old is a [feed.ErrExpired].
func List(ctx context.Context, ix page.Index, q Request, emit func(Change) error) error {
	var in page.Selection
	var after time.Time
	err := ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, selected page.Selection) (err error) {
		in = selected
		if q.After != "" {
			after, err = q.After.Resolve(s, ix)
		}
		return err
	})
	if err != nil {
		return err
	}
	read := Feed.Read
	if q.Follow {
		read = Feed.Follow
	}
	for entry, err := range read(ctx, ix.DB(), *cmp.Or(q.Since, new(feed.Oldest))) {
		if err == nil && q.Until != nil && entry.Cursor > *q.Until {
			break
		}
		c := Change{Cursor: entry.Cursor, Time: entry.Time}
		if err == nil {
			err = wire.Decode(entry.Data, &c)
		}
		if err == nil && in.Contains(c.URL) && c.Touches(q.What) && c.Time.After(after) && (len(q.Kind) == 0 || slices.Contains(q.Kind, c.Kind)) {
			err = emit(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
