package watch

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
)

// AtomRequest selects what an Atom feed tells of.
type AtomRequest struct {
	api.SiteRequest
	Page api.URL        `json:"page,omitzero" arg:"URL" doc:"Only this page."`
	What []history.Part `json:"what,omitzero" enum:"main,template,links,meta,fields" arg:"PARTS" doc:"The parts whose changes count. Default: main,fields."`
}

// The change feed cannot be read backwards, so its end is read in windows.
const (
	atomWindow  = 4096
	atomWindows = 64
	atomSites   = 100 // whose outages a feed of the whole index tells of
)

// Atom writes the newest events as an Atom feed: what a watch would have told, and the outages that still last.
func Atom(ctx context.Context, ix page.Index, q AtomRequest, out io.Writer) error {
	w := watch{Page: q.Page != "", What: partsOrDefault(q.What)}
	var events []Event
	err := ix.DB().View(ctx, func(s *percolator.Snapshot) (err error) {
		if subject := cmp.Or(q.Page, q.Site); subject != "" {
			if err := w.aim(s, ix, string(subject)); err != nil {
				return err
			}
		}
		events, err = w.newest(s, ix)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, xml.Header); err != nil {
		return err
	}
	return xml.NewEncoder(out).Encode(atomOf(w, events))
}

func (w watch) newest(s *percolator.Snapshot, ix page.Index) ([]Event, error) {
	records, err := w.newestRecords(s, ix)
	if err != nil {
		return nil, err
	}
	list := newEventList(s, ix, w)
	for _, one := range w.bySite(s, ix) {
		if outage := one.outage(s, ix); outage.Kind != "" {
			list.add(outage)
		}
		list.addFindings(one.selection(s, ix), endOfFirstCrawl(s, ix, one.Sites[0]))
	}
	list.addChanges(records)
	slices.SortStableFunc(list.events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	return list.events, nil
}

// bySite splits a watch on the whole index into one for each of its first sites.
func (w watch) bySite(r percolator.Reader, ix page.Index) (each []watch) {
	if w.Sites != nil {
		return []watch{w}
	}
	for site := range ix.Sites(r, ix.Select(r)) {
		each = append(each, watch{Sites: []string{site.Name}})
		if len(each) == atomSites {
			break
		}
	}
	return each
}

// endOfFirstCrawl returns when the job that first fetched the site's seed ended, or the zero time if that is long ago.
func endOfFirstCrawl(r percolator.Reader, ix page.Index, site string) time.Time {
	if j, err := ix.Job(r, history.FirstJob(r, ix.FirstSeed(r, site))); err == nil && j.Kind == page.IngestJob {
		return *cmp.Or(j.Ended, new(time.Now()))
	}
	return time.Time{}
}

// newestRecords returns enough of the watch's records to fill a list, newest first.
func (w watch) newestRecords(s *percolator.Snapshot, ix page.Index) (records []changes.Change, err error) {
	firstCrawls := map[uuid.UUID]bool{}
	isOfFirstCrawl := func(c changes.Change) bool {
		if c.Kind != changes.Added || c.Job == nil {
			return false
		}
		if _, known := firstCrawls[*c.Job]; !known {
			firstCrawls[*c.Job] = isFirstCrawl(s, ix, *c.Job)
		}
		return firstCrawls[*c.Job]
	}
	until := changes.Feed.End(s)
	for n := 0; n < atomWindows && until > 0 && len(records) < maxEvents; n++ {
		after := until - min(until, atomWindow)
		some, err := w.records(s, ix, after, until)
		if errors.Is(err, feed.ErrExpired) {
			some, err = w.records(s, ix, feed.Oldest, until)
			after = 0
		}
		if err != nil {
			return nil, err
		}
		slices.Reverse(some)
		records, until = append(records, slices.DeleteFunc(some, isOfFirstCrawl)...), after
	}
	return records, nil
}

func isFirstCrawl(r percolator.Reader, ix page.Index, id uuid.UUID) bool {
	j, _ := ix.Job(r, id) // one that is forgotten has no seeds
	for seed := range ix.JobSeeds(r, id) {
		return j.Kind == page.IngestJob && history.FirstJob(r, seed) == id
	}
	return false
}

type atomFeed struct {
	XMLName xml.Name    `xml:"http://www.w3.org/2005/Atom feed"`
	ID      string      `xml:"id"`
	Title   string      `xml:"title"`
	Updated time.Time   `xml:"updated"`
	Author  string      `xml:"author>name"`
	Entries []atomEntry `xml:"entry"`
}

type atomEntry struct {
	ID      string    `xml:"id"`
	Title   string    `xml:"title"`
	Updated time.Time `xml:"updated"`
	Link    struct {
		Href string `xml:"href,attr"`
	} `xml:"link"`
	Content struct {
		Type string `xml:"type,attr"`
		HTML string `xml:",chardata"`
	} `xml:"content"`
}

func atomID(name string) string { return uuid.NewSHA1(uuid.NameSpaceURL, []byte(name)).URN() }

func atomOf(w watch, events []Event) atomFeed {
	f := atomFeed{
		ID: atomID(fmt.Sprint(w.URL, w.Page, w.What)), Title: "Changes to " + cmp.Or(w.URL, "all sites"), Author: "Percolator", Updated: time.Now().UTC(),
	}
	if len(events) > 0 {
		f.Updated = events[0].Time
	}
	for _, e := range events {
		// A reader shows an entry again if its id changes.
		identity := fmt.Sprintln(e.Kind, e.URL, e.Rule, e.Target, e.Time.UnixNano())
		if e.Kind == history.SharedTemplate || e.Kind == Finding {
			identity = fmt.Sprintln(e.Kind, e.URL, e.Rule, e.Target, e.Diff)
		}
		entry := atomEntry{ID: atomID(identity), Title: e.headline(), Updated: e.Time}
		entry.Link.Href = e.URL
		entry.Content.Type, entry.Content.HTML = "html", "<pre>"+html.EscapeString(cmp.Or(e.Diff, e.headline()))+"</pre>"
		f.Entries = append(f.Entries, entry)
	}
	return f
}
