package changes

import (
	"context"
	"errors"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{listChanges, changesCommand}

var listChanges = page.List[Request, Change]{
	Route:   "GET /v1/changes",
	Summary: "Print the change feed",
	Answer:  List,
	Follows: func(q Request) (Request, bool) {
		finite := q
		finite.Follow = false
		return finite, q.Follow
	},
	Text: func(p api.Printer, c Change) {
		if c.To != "" {
			c.URL += " -> " + c.To
		}
		if len(c.What) > 0 {
			c.URL += "  " + c.What.String()
		}
		p.Line("%-8d %s  %-7s  %s", c.Cursor, api.Cell(c.Time), c.Kind, c.URL)
	},
}

var changesCommand = page.Command[Request]{
	Command: "changes [--since CURSOR] [--follow] [--what PARTS]",
	Summary: listChanges.Summary,
	Help:    "Print the change feed: each record's cursor, time, kind and key, and the parts that differ.",
	Example: `percolator changes --since 1200
percolator changes --what main,fields
percolator changes --follow --json`,
	Formats: []api.Format{api.Text, api.JSONLines, api.CSV},
	Run: func(ctx context.Context, t api.Terminal, q Request) error {
		if q.Follow {
			return followChanges(ctx, t, q)
		}
		_, err := listChanges.Print(ctx, t, q)
		return err
	},
}

// followChanges prints the feed without end, going on from its cursor when the holder changes.
func followChanges(ctx context.Context, t api.Terminal, q Request) error {
	emit, err := listChanges.Printer(t)
	if err != nil {
		return err
	}
	err = api.Resume(ctx, func() error {
		return listChanges.Each(ctx, t, q, func(c Change) error {
			q.Since = &c.Cursor
			return errors.Join(emit(c), t.Flush())
		})
	})
	if ctx.Err() != nil {
		return &api.Exit{Status: api.StatusDone}
	}
	return err
}
