package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers"
)

func (a *app) fingerprint() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fingerprint URL... [--tree]",
		Short: "Print fingerprints, one a line",
		Long:  "Print each page's fingerprint, which moves when its body, its outlinks or its inlinks do.",
		Example: `  percolator fingerprint https://example.com/a https://example.com/b
  percolator fingerprint --tree https://example.com/docs/`,
		Args: arguments(1, many),
	}
	tree := cmd.Flags().Bool("tree", false, "a digest of the page and all that it reaches")
	text := func(f server.Fingerprinted) error { return a.line("%s", f.Fingerprint) }
	return a.command(cmd, withKeys(func(ctx context.Context, keys []server.Key) (err error) {
		// Going on after a failure would put the later lines beside the wrong URLs.
		for i := 0; i < len(keys) && err == nil; i++ {
			if *tree {
				err = printOne(ctx, a, server.TreeFingerprint, server.PageRequest{URL: keys[i]}, text)
			} else {
				err = printOne(ctx, a, server.Fingerprint, server.FingerprintRequest{URL: string(keys[i])}, text)
			}
		}
		return err
	}))
}

func (a *app) show() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "show URL",
		Short:   "Print a page's record",
		Example: "  percolator show https://example.com/ --json",
		Args:    arguments(1, 1),
	}, withKeys(func(ctx context.Context, keys []server.Key) error {
		return printOne(ctx, a, server.Page, server.PageRequest{URL: keys[0]}, func(p observers.Page) error {
			return a.table(func(row func(...any)) {
				field := func(name, value string) { row(name, cmp.Or(value, "-")) }
				row("url", p.URL)
				row("state", p.State)
				field("reason", p.Reason)
				field("status", server.Optional(p.Status))
				field("depth", server.Optional(p.Depth))
				field("title", p.Title)
				field("content", server.Optional(p.Content))
				field("text", server.Optional(p.Text))
				field("simhash", server.Optional(p.Simhash))
				row("fingerprint", p.Fingerprint)
				row("inlinks", p.Inlinks)
				row("outlinks", p.Outlinks)
				field("fetched_at", server.Timestamp(p.FetchedAt))
				field("changed_at", server.Timestamp(p.ChangedAt))
			})
		})
	}))
}

func (a *app) cat() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cat URL [--text]",
		Short: "Print a page's stored body or text",
		Long:  "Print a page's stored body, byte for byte unless the output is a terminal.",
		Example: `  percolator cat https://example.com/ | sha256sum
  percolator cat --text https://example.com/`,
		Args: arguments(1, 1),
	}
	var q server.BodyRequest
	cmd.Flags().BoolVar(&q.Text, "text", false, "the visible text, with white space collapsed")
	return a.command(cmd, withKeys(func(ctx context.Context, keys []server.Key) error {
		q.URL = keys[0]
		err := server.Body.Copy(ctx, a.client, q, a)
		if err == nil && q.Text && a.filter != nil {
			return a.line("")
		}
		return err
	}))
}

func (a *app) links() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "links URL --in|--out|--reach",
		Short: "List a page's links, one key a line",
		Long:  "List a page's links, one key a line. --json adds the link's text, or with --reach the distance and the first hop.",
		Example: `  percolator links https://example.com/old --in
  percolator links https://example.com/ --reach --json`,
		Args: arguments(1, 1),
	}
	in := cmd.Flags().Bool("in", false, "the pages that link to it")
	out := cmd.Flags().Bool("out", false, "the pages that it links to")
	reach := cmd.Flags().Bool("reach", false, "all that it reaches beyond those")
	return a.command(cmd, withKeys(func(ctx context.Context, keys []server.Key) error {
		switch q := (server.PageRequest{URL: keys[0]}); {
		case *in && !*out && !*reach:
			return printKeys(ctx, a, server.Inlinks, q, func(l observers.Link) string { return l.From })
		case *out && !*in && !*reach:
			return printKeys(ctx, a, server.Outlinks, q, func(l observers.Link) string { return l.To })
		case *reach && !*in && !*out:
			return printKeys(ctx, a, server.Reach, q, func(r observers.Reached) string { return r.URL })
		}
		return usage("give one of --in, --out and --reach")
	}))
}

func (a *app) path() *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "path [FROM] TO",
		Short: "Print a shortest path to a page",
		Long:  "Print a shortest path, one key a line with both ends. By default it starts at the nearest seed.",
		Example: `  percolator path https://example.com/deep/page
  percolator path https://example.com/a https://example.com/b`,
		Args: arguments(1, 2),
	}, withKeys(func(ctx context.Context, keys []server.Key) error {
		q := server.PathRequest{To: keys[len(keys)-1]}
		if len(keys) == 2 {
			q.From = keys[0]
		}
		return printKeys(ctx, a, server.Path, q, func(s server.Step) string { return s.URL })
	}))
}

func (a *app) linkMap() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "map URL [--secondary]",
		Short: "Print every document that a page reaches, as JSON Lines",
		Long: `Print every document that a page reaches, with its fingerprint and its tables
of outgoing and incoming links. The first also has its secondary links.`,
		Example: "  percolator map https://example.com/ > map.jsonl",
		Args:    arguments(1, 1),
	}
	var q server.MapRequest
	cmd.Flags().BoolVar(&q.Secondary, "secondary", false, "give each document its secondary links; the output grows with the square of the site")
	return a.command(cmd, withKeys(func(ctx context.Context, keys []server.Key) error {
		q.URL = keys[0]
		return printAll(ctx, a, server.Map, q, server.JSONLines, nil)
	}))
}

func (a *app) search() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search [TEXT] [--state STATE]",
		Short: "List the pages whose key holds some text",
		Long:  "List the pages whose key holds TEXT, or starts with it if TEXT has a scheme.",
		Example: `  percolator search /blog/
  percolator search --state unverified --json`,
		Args: arguments(0, 1),
	}
	q := server.SearchRequest{Limit: server.MaxSearch}
	choiceFlag(cmd, &q.State, "state", "only pages in this state", observers.States...)
	return a.command(cmd, func(ctx context.Context, args []string) (err error) {
		if len(args) > 0 {
			q.Text = args[0]
		}
		for found := q.Limit; found == q.Limit && err == nil; {
			found = 0
			err = server.Search.Each(ctx, a.client, q, func(p observers.Page) error {
				if found, q.After = found+1, p.URL; a.json {
					return a.encode(p)
				}
				return a.line("%s", p.URL)
			})
		}
		return err
	})
}
