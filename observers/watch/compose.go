package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
)

// position is how far a watch has told.
type position struct {
	Cursor   feed.Cursor
	At       time.Time // when it got there
	Findings time.Time // those up to then have been told
	Outage   Kind      // the last that was told of, if it has not ended
	// FirstCrawl means that the watch was added while its site was being ingested, and what that adds is no news.
	FirstCrawl bool
	Composed   uint64 // how many messages it has made
	ComposedAt time.Time
}

// isLevelWith reports whether nothing but time has passed between two positions.
func (p position) isLevelWith(other position) bool {
	return p.Cursor == other.Cursor && p.Findings.Equal(other.Findings) && p.FirstCrawl == other.FirstCrawl
}

// maxPending is the most messages that wait for one target. Later news waits in the feed, and then shares a message.
const maxPending = 1000

// What the schedule finds is told once it has paused, or has gone on for long, and never in quick succession.
const (
	quietFor     = 2 * time.Second
	gatherAtMost = time.Minute
	leastGap     = 10 * time.Second
)

// settledJobs returns the jobs that have no work left, though nobody has noted their end.
// It must be asked before the snapshot is taken, which then has all that they did.
func settledJobs(ctx context.Context, ix page.Index) (settled map[uuid.UUID]bool, err error) {
	var open []page.Job
	err = ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		open = openJobs(s, ix, nil)
		return nil
	})
	settled = map[uuid.UUID]bool{}
	for i := 0; i < len(open) && err == nil; i++ {
		var pending bool
		pending, err = ix.JobPending(ctx, open[i].ID)
		settled[open[i].ID] = !pending
	}
	return settled, err
}

// openJobs returns the jobs that users began, and that are still going.
func openJobs(r percolator.Reader, ix page.Index, settled map[uuid.UUID]bool) (open []page.Job) {
	for _, id := range page.OpenJobs.Scan(r, percolator.Table(page.OpenJobs.Table)) {
		if j, err := ix.Job(r, id); err == nil && j.Kind != page.RecheckJob && !settled[id] {
			open = append(open, j)
		}
	}
	return open
}

// isAmong reports whether a job on some sites, or on all if none are named, concerns the watch.
func (w watch) isAmong(sites []string) bool {
	return len(sites) == 0 || slices.ContainsFunc(w.Sites, func(site string) bool { return slices.Contains(sites, site) })
}

func (w watch) jobsAmong(open []page.Job) []page.Job {
	return slices.DeleteFunc(slices.Clone(open), func(j page.Job) bool { return !w.isAmong(j.Sites) })
}

func firstPosition(s *percolator.Snapshot, ix page.Index, w watch, settled map[uuid.UUID]bool) position {
	now := time.Now()
	ingesting := slices.ContainsFunc(w.jobsAmong(openJobs(s, ix, settled)), func(j page.Job) bool { return j.Kind == page.IngestJob })
	return position{Cursor: changes.Feed.End(s), At: now, Findings: now, Outage: w.outage(s, ix).Kind, FirstCrawl: ingesting}
}

// occasion is why a watch is looked at.
type occasion struct {
	settled  map[uuid.UUID]bool
	afterJob bool // a job that concerns it has just ended
	overdue  bool // jobs have kept it waiting for too long
}

// errBusy means that a job is changing the watch's site, and its news is to be told as one.
var errBusy = errors.New("a job is running")

// compose makes one message of all that a watch has yet to tell, if that is anything and the time is right.
func compose(ctx context.Context, ix page.Index, w watch, o occasion) error {
	var from, to position
	var body []byte
	err := ix.DB().View(ctx, func(s *percolator.Snapshot) (err error) {
		from = positions.Get(s, w.ID)
		to = from
		running := len(w.jobsAmong(openJobs(s, ix, o.settled))) > 0
		switch {
		case running && !o.afterJob && !o.overdue:
			return errBusy
		case from.Composed-deliveries.Get(s, w.ID).Delivered >= maxPending:
			return nil
		}
		body, to, err = w.news(s, ix, from, o.afterJob)
		if !running && to.At != from.At {
			to.FirstCrawl = false
		}
		return err
	})
	if err != nil || body == nil && to.isLevelWith(from) {
		return err
	}
	raced := false
	err = ix.DB().UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		stored, found := positions.Find(tx, w.ID)
		raced = found && stored != from
		if raced || !found {
			return nil
		}
		next := to
		if body != nil {
			outbox.Set(tx, outboxRow(w.ID, next.Composed), message{newMessageID(), body})
			next.Composed, next.ComposedAt = next.Composed+1, time.Now()
		}
		positions.Set(tx, w.ID, next)
		return nil
	})
	if err == nil && raced && o.afterJob {
		return compose(ctx, ix, w, o) // the other may have looked before the job ended
	}
	return err
}

// news returns the message that takes a watch from one position to the next. If it is too early for one, that is the same position.
func (w watch) news(s *percolator.Snapshot, ix page.Index, from position, urgent bool) (body []byte, to position, err error) {
	to = from
	to.Cursor, to.At = changes.Feed.End(s), time.Now()
	list := newEventList(s, ix, w)
	records, err := w.records(s, ix, from.Cursor, to.Cursor)
	if errors.Is(err, feed.ErrExpired) {
		list.add(Event{URL: w.URL, Kind: Gap, Time: to.At, Message: "older changes left the feed before they could be told"})
		records, err = w.records(s, ix, feed.Oldest, to.Cursor)
	}
	if from.FirstCrawl {
		records = slices.DeleteFunc(records, func(c changes.Change) bool { return c.Kind == changes.Added })
	}
	if err != nil || !urgent && w.isEarly(s, ix, from, records, to.At) {
		return nil, from, err
	}
	outage := w.outage(s, ix)
	to.Outage = outage.Kind
	if to.Outage != from.Outage {
		if outage.Kind == "" {
			outage = Event{URL: w.URL, Kind: Up, Time: to.At}
		}
		list.add(outage)
	}
	if from.FirstCrawl {
		to.Findings = to.At
	} else {
		to.Findings = list.addFindings(w.selection(s, ix), from.Findings)
	}
	list.addChanges(records)
	if len(list.events) > 0 {
		body, err = list.payload(from.At, to.At).encode()
	}
	return body, to, err
}

func (w watch) isEarly(r percolator.Reader, ix page.Index, from position, records []changes.Change, now time.Time) bool {
	gap := leastGap
	if w.Every > 0 {
		gap = min(gap, w.Every)
	}
	switch {
	case slices.ContainsFunc(records, func(c changes.Change) bool { return wasAskedFor(r, ix, c) }):
		return false
	case now.Sub(from.ComposedAt) < gap:
		return true
	case len(records) == 0 || w.Page:
		return false
	}
	return now.Sub(records[len(records)-1].Time) < quietFor && now.Sub(records[0].Time) < min(gatherAtMost, 6*gap)
}

// wasAskedFor reports whether a user's job found a change, and not the daemon of its own accord.
func wasAskedFor(r percolator.Reader, ix page.Index, c changes.Change) bool {
	if c.Job == nil {
		return false
	}
	j, _ := ix.Job(r, *c.Job) // one that is forgotten is long over
	return j.Kind != page.RecheckJob
}

// records returns those of the feed's records between two cursors that the watch tells of.
func (w watch) records(s *percolator.Snapshot, ix page.Index, after, until feed.Cursor) (wanted []changes.Change, err error) {
	if after == until {
		return nil, nil
	}
	selected, end := w.selection(s, ix), errors.New("end")
	err = changes.List(s.Context(), ix, changes.Request{Since: &after, What: w.What}, func(c changes.Change) error {
		if c.Cursor > until {
			return end
		}
		// A dead link is told as a finding, and a page that has gone as removed.
		if selected.Contains(c.URL) && c.Kind != changes.Broken {
			wanted = append(wanted, c)
		}
		return nil
	})
	if err != nil && !errors.Is(err, end) {
		return nil, fmt.Errorf("read the feed: %w", err)
	}
	return wanted, nil
}

// outage returns why the watch's subject cannot be seen. Its kind is empty if it can.
func (w watch) outage(r percolator.Reader, ix page.Index) Event {
	for _, site := range w.Sites {
		switch o := ix.Outage(r, site); {
		case o.Held:
			return Event{URL: site, Kind: Held, Time: o.Since, Message: o.Cause}
		case o.Cause != "":
			return Event{URL: site, Kind: Down, Time: o.Since, Message: o.Cause}
		}
	}
	if !w.Page {
		return Event{}
	}
	// It may be the only page of its site that has been asked for.
	if f := page.Pages.Get(r, w.URL).Failure; !f.Since.IsZero() {
		return Event{URL: w.URL, Kind: Down, Time: f.Since, Message: f.Reason}
	}
	return Event{}
}

func (w watch) wantsTemplates() bool {
	return history.What(w.What).Has(history.Template, history.Links)
}
