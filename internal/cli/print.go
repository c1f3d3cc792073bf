package cli

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
)

// forPeople is the format of a list that is laid out here and not by the server.
const forPeople server.Format = "text"

// formatFlag adds --format to a report.
func formatFlag(cmd *cobra.Command, format *server.Format) {
	choiceFlag(cmd, format, "format", "how to print", forPeople, server.JSONLines, server.CSV)
}

// format settles the format of a list. --format beats --json.
func (a *app) format(asked server.Format) server.Format {
	switch {
	case asked != "":
		return asked
	case a.json:
		return server.JSONLines
	}
	return forPeople
}

// printOne prints the answer to a request, as JSON or with text.
func printOne[Q, R any](ctx context.Context, a *app, op server.Single[Q, R], q Q, text func(R) error) error {
	answer, err := op.Call(ctx, a.client, q)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.encode(answer)
	}
	return text(answer)
}

// printList prints a list and returns how many records it had, or for CSV how
// many lines follow the header. What the server can write is passed on undecoded.
func printList[Q, R any](ctx context.Context, a *app, op server.List[Q, R], q Q, asked server.Format, text func(R) error) (n int, err error) {
	format := a.format(asked)
	if format == forPeople {
		err = op.Each(ctx, a.client, q, func(record R) error { n++; return text(record) })
		return n, err
	}
	if format == server.CSV {
		n--
	}
	err = op.Lines(ctx, a.client, q, format, func(line []byte) error {
		n++
		_, err := a.Write(line)
		return err
	})
	return n, err
}

// printAll is [printList] for a caller that needs no count.
func printAll[Q, R any](ctx context.Context, a *app, op server.List[Q, R], q Q, asked server.Format, text func(R) error) error {
	_, err := printList(ctx, a, op, q, asked, text)
	return err
}

// printKeys prints a list as JSON Lines, or one key of each record.
func printKeys[Q, R any](ctx context.Context, a *app, op server.List[Q, R], q Q, key func(R) string) error {
	return printAll(ctx, a, op, q, "", func(record R) error { return a.line("%s", key(record)) })
}
