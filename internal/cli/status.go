package cli

import (
	"cmp"
	"context"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
)

var status = api.Command[*server.Service, api.None]{
	Command: "status",
	Summary: server.Status.Summary,
	Example: "percolator status --json",
	Group:   api.GroupOperate,
	Run:     printTable(server.Status, layOutStatus),
}

// printTable returns a command's function, which prints the answer of op as layOut arranges it.
func printTable[Q, R any](op api.One[*server.Service, Q, R], layOut func(R, func(...any))) func(context.Context, api.Terminal, Q) error {
	op.Text = func(p api.Printer, answer R) { p.Table(func(row func(...any)) { layOut(answer, row) }) }
	return op.Print
}

// layOutStatus makes several tables. An empty row ends one, and with it its alignment.
func layOutStatus(s observers.Status, row func(...any)) {
	heading := func(rows int, cells ...any) {
		if rows > 0 {
			row()
			row(cells...)
		}
	}
	row("Index", summarize(s.Pages, s.Stale))
	row("Feed cursor", s.Cursor)

	heading(len(s.Sites), "SITE", "SEEDS", "PAGES")
	for _, site := range s.Sites {
		pages := summarize(site.Pages, site.Stale)
		if site.Health != observers.Healthy {
			pages += "; " + describeHealth(site)
		}
		row(site.Name, site.Seeds, pages)
	}
	if s.MoreSites {
		row("and more sites")
	}

	heading(len(s.Notices), "ABOUT", "NOTICE")
	for _, notice := range s.Notices {
		row(notice.Subject, notice.Text)
	}

	heading(len(s.Jobs), "JOB", "KIND", "TARGETS", "STARTED", "ENDED")
	for _, job := range s.Jobs {
		row(job.ID, job.Kind, job.Targets, api.Cell(job.Started), cmp.Or(api.Cell(job.Ended), "open"))
	}

	heading(len(s.Observers), "OBSERVER", "BACKLOG", "RUNS", "FAILURES", "PARKED")
	for _, o := range s.Observers {
		row(o.Name, o.Backlog, o.Runs, o.Failures, o.Parked)
	}

	heading(len(s.Parked), "PARKED ROW", "OBSERVER", "ERROR")
	for _, p := range s.Parked {
		row(p.Row, p.Observer, p.Error)
	}
}
