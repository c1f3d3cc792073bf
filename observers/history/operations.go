package history

import (
	"cmp"
	"context"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{
	page.List[api.PageRequest, Version]{
		Route:   "GET /v1/history",
		Command: "history URL",
		Summary: "List a page's versions, newest first",
		Help:    "List a page's versions, newest first: time, state, status, content, the job that found it, and what differs from the one before.",
		Example: "percolator history https://example.com/pricing",
		Group:   api.GroupPage,
		Class:   api.Query,
		Answer:  Versions,
		Text: func(p api.Printer, v Version) {
			p.Line("%s  %-10s %-3s  %-12.12s  %-36s  %s", v.Time.Format(timeLayout), v.State, cmp.Or(api.Cell(v.Status), "-"),
				cmp.Or(api.Cell(v.Content), "-"), cmp.Or(api.Cell(v.Job), "-"), cmp.Or(v.What.String(), "-"))
		},
	},
	page.One[AtRequest, Record]{
		Route:   "GET /v1/history/page",
		Command: "show URL --at MOMENT",
		Summary: "Get a page's record as it was",
		Example: "percolator show https://example.com/ --at 24h",
		Group:   api.GroupPage,
		Class:   api.Query,
		Answer:  RecordAt,
	},
	page.Download[BodyRequest]{
		Route:    "GET /v1/history/body",
		Command:  "cat URL --at MOMENT [--text]",
		Summary:  "Get the body that a page had, or its visible text",
		Example:  "percolator cat https://example.com/ --at before-deploy",
		Group:    api.GroupPage,
		Filename: "body",
		Answer:   BodyAt,
	},
	diffPage,
	page.Command[PageDiffRequest]{
		Command: "diff URL [--since MOMENT]",
		Summary: "Show how a page, or a whole site, has changed",
		Help: `Print a unified diff of a page's main content, by default against its version before.
A moment is an RFC 3339 time or date, a duration ago, the id of a job, or a mark.`,
		Example: "percolator diff https://example.com/pricing",
		Run:     printPageDiff,
	},
	page.List[DiffRequest, Difference]{
		Route:   "GET /v1/diff",
		Command: "diff --since MOMENT [--site URL]",
		Summary: "List the pages that differ from what they were",
		Help:    "Without a URL, print a record for each page that differs, and one for each edit of a template that many share.",
		Example: "percolator diff --since 7d --site https://example.com/",
		Answer:  Diff,
		Text:    printDifference,
	},
	page.One[MarkRequest, Mark]{
		Route:   "POST /v1/marks",
		Command: "mark NAME",
		Summary: "Name the present state, to compare with later",
		Help:    "Name the present state of the index. Its versions are kept until the mark is deleted. A name that is in use moves.",
		Example: "percolator mark before-deploy",
		Answer:  SetMark,
		Text: func(p api.Printer, m Mark) {
			if m.Was != nil {
				p.Line("Moved %s from %s to %s.", m.Name, api.Cell(m.Was), api.Cell(m.Time))
			} else {
				p.Line("Marked %s as %s.", api.Cell(m.Time), m.Name)
			}
		},
	},
	page.One[MarkRequest, Mark]{
		Route:   "DELETE /v1/marks",
		Command: "mark --delete NAME",
		Summary: "Delete a mark",
		Example: "percolator mark --delete before-deploy",
		Answer:  DeleteMark,
		Text:    func(p api.Printer, m Mark) { p.Line("Deleted the mark %s.", m.Name) },
	},
	page.List[api.None, Mark]{
		Route:   "GET /v1/marks",
		Command: "marks",
		Summary: "List the marks, oldest first",
		Example: "percolator marks",
		Class:   api.Query,
		Answer:  Marks,
		Columns: []string{"name", "time"},
		Rows:    func(m Mark, add func(...any)) { add(m.Name, m.Time) },
		Text:    func(p api.Printer, m Mark) { p.Line("%s  %s", api.Cell(m.Time), m.Name) },
	},
}

var diffPage = page.One[PageDiffRequest, Difference]{
	Route:   "GET /v1/diff/page",
	Summary: "Compare a page with what it was",
	Class:   api.Query,
	Answer:  DiffPage,
}

// printPageDiff keeps standard output a plain diff.
func printPageDiff(ctx context.Context, t api.Terminal, q PageDiffRequest) error {
	d, err := diffPage.Call(ctx, t, q)
	switch {
	case err != nil:
		return err
	case t.Format() != api.Text:
		return api.WriteJSON(t, d)
	case d.Kind == "":
		t.Note("No difference.")
	case d.Diff == "":
		t.Note("No text of the main content differs: %s", d.Headline())
	}
	printDiff(t, d.Diff)
	for _, line := range d.Details() {
		t.Note("%s", line)
	}
	return nil
}
