package cli

import (
	"context"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

func (a *app) cat() server.Operation {
	return api.Command[*server.Service, server.BodyRequest]{
		Command: "cat URL [--text]",
		Summary: "Print a page's stored body or text",
		Help:    "Print a page's stored body, byte for byte unless the output is a terminal.",
		Example: `percolator cat https://example.com/ | sha256sum
percolator cat --text https://example.com/`,
		Group: api.GroupPage,
		Run: func(ctx context.Context, t api.Terminal, q server.BodyRequest) error {
			err := server.Body.Copy(ctx, t, q, t)
			if err == nil && q.Text && a.onTerminal() {
				t.Line("")
			}
			return err
		},
	}
}

var search = api.Command[*server.Service, server.SearchRequest]{
	Command: "search [TEXT] [--state STATE]",
	Summary: "List the pages whose key holds some text",
	Help:    "List the pages whose key holds TEXT, or starts with it if TEXT has a scheme.",
	Example: `percolator search /blog/
percolator search --state unverified --json`,
	Group: api.GroupPage,
	Run: func(ctx context.Context, t api.Terminal, q server.SearchRequest) error {
		emit, err := server.Search.Printer(t)
		q.Limit = server.MaxSearch
		for found := q.Limit; found == q.Limit && err == nil; {
			found = 0
			err = server.Search.Each(ctx, t, q, func(p page.Record) error {
				found, q.After = found+1, p.URL
				return emit(p)
			})
		}
		if err == nil && q.After == "" && q.Text != "" {
			t.Note("no key holds that; to search the pages' text, use 'percolator search --text QUERY'")
		}
		return err
	},
}
