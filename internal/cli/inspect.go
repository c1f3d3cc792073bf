package cli

import (
	"fmt"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers/api"
)

var inspect = api.Command[*server.Service, server.InspectRequest]{
	Command: "inspect TABLE ROW",
	Summary: server.Inspect.Summary,
	Help:    "Show a row as it is stored, with no snapshot taken and no lock resolved. --json has the whole of each value.",
	Example: "percolator inspect pages https://example.com/",
	Group:   api.GroupOperate,
	Run:     printTable(server.Inspect, layOutRow),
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
		return "in " + api.Count(d.Chunks, "chunk")
	case len(d.Inline) > shown:
		return fmt.Sprintf("%s %x...", api.Count(len(d.Inline), "byte"), d.Inline[:shown])
	}
	return fmt.Sprintf("%s %x", api.Count(len(d.Inline), "byte"), d.Inline)
}
