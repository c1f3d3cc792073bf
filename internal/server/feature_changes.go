package server

import (
	"cmp"
	"context"
	"errors"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/percolator/feed"
)

var changesOperations = []api.Operation[*observers.Index]{listChanges, changesCommand}

type changesRequest struct {
	api.SiteRequest
	Since  *feed.Cursor `json:"since,omitzero" arg:"CURSOR" doc:"Start after the record with this cursor. Default: from the oldest."`
	Follow bool         `json:"follow,omitzero" doc:"Go on with each new record as it comes, until interrupted."`
}

var listChanges = api.List[*observers.Index, changesRequest, observers.Change]{
	Route:   "GET /v1/changes",
	Summary: "Print the change feed",
	Answer: func(ctx context.Context, ix *observers.Index, q changesRequest, emit func(observers.Change) error) error {
		since := cmp.Or(q.Since, new(feed.Oldest))
		return ix.Changes(ctx, observers.ChangesQuery{Since: *since, Site: string(q.Site), Follow: q.Follow}, emit)
	},
	Follows: func(q changesRequest) (changesRequest, bool) {
		finite := q
		finite.Follow = false
		return finite, q.Follow
	},
	Text: func(p api.Printer, c observers.Change) {
		if c.To != "" {
			c.URL += " -> " + c.To
		}
		p.Line("%-8d %s  %-7s  %s", c.Cursor, api.Cell(c.Time), c.Kind, c.URL)
	},
}

var changesCommand = api.Command[*observers.Index, changesRequest]{
	Command: "changes [--since CURSOR] [--follow]",
	Summary: listChanges.Summary,
	Help:    "Print the change feed: each record's cursor, time, kind and key.",
	Example: `percolator changes --since 1200
percolator changes --follow --json`,
	Formats: []api.Format{api.Text, api.JSONLines, api.CSV},
	Run: func(ctx context.Context, t api.Terminal, q changesRequest) error {
		if q.Follow {
			return followChanges(ctx, t, q)
		}
		_, err := listChanges.Print(ctx, t, q)
		return err
	},
}

// followChanges prints the feed without end, going on from its cursor when the holder changes.
func followChanges(ctx context.Context, t api.Terminal, q changesRequest) error {
	emit, err := listChanges.Printer(t)
	if err != nil {
		return err
	}
	err = api.Resume(ctx, func() error {
		return listChanges.Each(ctx, t, q, func(c observers.Change) error {
			q.Since = &c.Cursor
			return errors.Join(emit(c), t.Flush())
		})
	})
	if ctx.Err() != nil {
		return &api.Exit{Status: api.StatusDone}
	}
	return err
}
