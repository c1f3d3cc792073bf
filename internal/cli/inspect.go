package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
)

func (a *app) inspect() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect TABLE ROW | --locks",
		Short: "Show a row's raw lock, write, data, notify and ack columns",
		Long:  "Show a row as it is stored, with no snapshot taken and no lock resolved. --json has the whole of each value.",
		Example: `  percolator inspect pages https://example.com/
  percolator inspect --locks`,
		Args: arguments(0, 2),
	}
	locks := cmd.Flags().Bool("locks", false, "list the cells that hold a lock: table, row and column, between tabs")
	return a.command(cmd, func(ctx context.Context, args []string) error {
		switch {
		case *locks && len(args) == 0:
			return printAll(ctx, a, server.Locks, server.None{}, "", func(c server.LockedCell) error {
				return a.line("%s\t%s\t%s", c.Table, c.Row, c.Column)
			})
		case *locks || len(args) != 2:
			return usage("give either TABLE and ROW, or --locks")
		}
		return printOne(ctx, a, server.Inspect, server.InspectRequest{Table: args[0], Row: args[1]}, func(raw server.RawRow) error {
			return a.table(func(row func(...any)) { layOutRow(raw, row) })
		})
	})
}

func layOutRow(raw server.RawRow, row func(...any)) {
	for _, c := range raw.Cells {
		if l := c.Lock; l != nil {
			row(c.Column+":lock", fmt.Sprintf("primary=%d owner=%s read_only=%t", l.Primary, l.Owner, l.ReadOnly))
			row(c.Column+":data", "locked, "+describeData(l.Data))
		}
		if w := c.Write; w != nil {
			row(c.Column+":write", fmt.Sprintf("commit=%d start=%d", w.Commit, w.Start))
			row(c.Column+":data", describeData(w.Data))
		}
	}
	for _, n := range raw.Notify {
		row(n.Observer+":notify", fmt.Sprintf("writer=%d weak=%t locked=%t messages=%d", n.Writer, n.Weak, n.Locked, n.Messages))
	}
	for _, ack := range raw.Ack {
		row(ack.Observer+":ack", fmt.Sprintf("version=%d seen=%v", ack.Version, ack.Seen))
	}
}

func describeData(d server.RawData) string {
	const shown = 32
	switch {
	case !d.Present:
		return "none"
	case d.Chunks > 0:
		return "in " + count(d.Chunks, "chunk")
	case len(d.Inline) > shown:
		return fmt.Sprintf("%s %x...", count(len(d.Inline), "byte"), d.Inline[:shown])
	}
	return fmt.Sprintf("%s %x", count(len(d.Inline), "byte"), d.Inline)
}
