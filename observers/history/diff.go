package history

import (
	"context"
	"slices"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Kind is what happened to a page.
type Kind string

// The kinds of change.
const (
	Added   Kind = "added"
	Changed Kind = "changed" // its visible text differs
	Edited  Kind = "edited"  // something else does
	Moved   Kind = "moved"
	Removed Kind = "removed"
	Broken  Kind = "broken"
	// SharedTemplate stands for all the pages that have one edit outside their main content.
	SharedTemplate Kind = "template"
)

// Difference is how a page differs between two moments.
type Difference struct {
	URL  string `json:"url"`  // for a template, the site
	Kind Kind   `json:"kind"` // empty if the page does not differ
	What What   `json:"what"`
	// Values has each field that differs, of the page's record or of --field.
	Values map[string]Pair `json:"values"`
	Pages  int             `json:"pages,omitzero"` // that share a template's edit
	// Diff is a unified diff of the main content, or where only the rest of the text differs, of that.
	Diff         string   `json:"diff,omitzero"`
	LinksAdded   []string `json:"links_added,omitzero"`
	LinksRemoved []string `json:"links_removed,omitzero"`
}

// PageDiffRequest asks how one page has changed.
type PageDiffRequest struct {
	api.PageRequest
	Since Moment `json:"since,omitzero" arg:"MOMENT" doc:"Compare with a time, a date, a duration ago, the end of a job or a mark."`
	Until Moment `json:"until,omitzero" arg:"MOMENT" doc:"Compare the page as it was at this moment. Default: as it is."`
}

// DiffPage compares a page with what it was at a moment, or else with its version before.
func DiffPage(ctx context.Context, ix page.Index, q PageDiffRequest) (d Difference, err error) {
	err = ix.ViewPage(ctx, string(q.URL), func(s *percolator.Snapshot, key string) error {
		after, _ := presentOf(new(page.Pages.Get(s, key)))
		if q.Until != "" {
			t, err := q.Until.Resolve(s, ix)
			if err != nil {
				return err
			}
			after = versionAt(s, key, t)
		}
		before := after
		if q.Since != "" {
			t, err := q.Since.Resolve(s, ix)
			if err != nil {
				return err
			}
			before = versionAt(s, key, t)
		} else if earlier := slices.DeleteFunc(versionsOf(s, key), func(v version) bool { return !v.start.Before(after.start) }); len(earlier) > 0 {
			before = earlier[len(earlier)-1]
		}
		c := compare(s, ix, key, before, after, true)
		c.diffMain(s, 3)
		d = c.Difference
		return nil
	})
	return d, err
}

// DiffRequest asks how a site, or the whole index, has changed.
type DiffRequest struct {
	api.SiteRequest
	Since Moment `json:"since" arg:"MOMENT" doc:"Compare with a time, a date, a duration ago, the end of a job or a mark."`
}

// Diff lists the pages that differ from what they were. It reads only those that have had a new version since.
func Diff(ctx context.Context, ix page.Index, q DiffRequest, emit func(Difference) error) error {
	return ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, in page.Selection) error {
		t, err := q.Since.Resolve(s, ix)
		if err != nil {
			return err
		}
		send := page.Emitter(s, emit)
		report := NewReport(s, ix, func(d Difference) { send(d) })
		for keys := range slices.Chunk(changedSince(s, in, t), page.PrefetchRows) {
			s.PrefetchRows(keys, page.Pages.Column, page.Responses.Column)
			for _, key := range keys {
				present, _ := presentOf(new(page.Pages.Get(s, key)))
				report.add(key, versionAt(s, key, t), present)
			}
		}
		report.Close()
		return nil
	})
}
