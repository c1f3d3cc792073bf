package crawl

import (
	"cmp"
	"maps"
	"slices"

	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/wire"
)

// format1Features kept their tables current in format 1, so they need no backfill.
var format1Features = []string{"broken", "changes", "counts", "fingerprint"}

// Migrations bring the index's tables from format 1 to format 2. Seeds, flags,
// responses, bodies, visits and the feed only gain fields, so they stay as they
// are. The new version of extract then reads each stored body again.
func (c *Crawler) Migrations() []percolator.Migration {
	step := func(name string, step func(*percolator.Tx, string) (string, error)) percolator.Migration {
		return percolator.Migration{Version: 2, Name: name, Step: step}
	}
	all := []percolator.Migration{
		jobs.ToFormat2,
		percolator.DropObserver(2, page.Graph.InName),
		percolator.DropObserver(2, "fingerprint"),
		percolator.DropObserver(2, "duplicates"),
	}
	for _, table := range []string{"sketches", "buckets", "candidates", "samples", "fingerprints"} {
		all = append(all, step("clear "+table, clearing(table, func(percolator.Cell) bool { return true })))
	}
	return append(all,
		step("clear wanted anchors", clearing("anchors", func(cell percolator.Cell) bool { return cell.Column == "wanted" })),
		step("clear broken anchors", clearing("broken", func(cell percolator.Cell) bool { return cell.Column == "anchors" })),
		step("fold inlinks", c.refoldInlinks),
		step("page states", c.convertStates),
		step("decisions", decideAgain),
	)
}

func clearing(table string, match func(percolator.Cell) bool) func(*percolator.Tx, string) (string, error) {
	return func(tx *percolator.Tx, from string) (string, error) {
		seen := 0
		for cell := range tx.Scan(percolator.Table(table).From(from)) {
			if seen >= 4*sweepStep && cell.Row != from || seen >= 64*sweepStep {
				return cell.Row, nil
			}
			seen++
			if match(cell) {
				tx.Delete(cell)
			}
		}
		return "", nil
	}
}

// refoldInlinks tells the features of every link, since format 1 may have had some still to fold.
func (c *Crawler) refoldInlinks(tx *percolator.Tx, from string) (next string, err error) {
	byTarget, edges := map[string][]paths.Edge{}, 0
	for cell := range tx.Scan(percolator.Table(page.Graph.OutColumn().Table).From(from)) {
		if edges >= 64*sweepStep {
			next = cell.Row
			break
		}
		for _, edge := range page.Graph.Out(tx.Snapshot, cell.Row) {
			byTarget[edge.Node] = append(byTarget[edge.Node], paths.Edge{Node: cell.Row, Label: edge.Label})
			edges++
		}
	}
	targets := slices.Sorted(maps.Keys(byTarget))
	tx.PrefetchRows(targets, c.graph().InReads...)
	for _, target := range targets {
		c.inlinksChanged(tx, target, byTarget[target], nil)
	}
	return next, nil
}

// format1State is a node's state in format 1, with what the reports were last told of it.
type format1State struct {
	page.Page
	feed        page.Hash // what the feed knew its text to be
	lostAnchors bool
}

func (s *format1State) Wire(c *wire.Codec) {
	var buckets []string
	wire.String(c, &s.State)
	wire.String(c, &s.Reason)
	wire.Int(c, &s.Status)
	wire.Int(c, &s.Depth)
	wire.Slice(c, &s.Sites, wire.String)
	wire.Array(c, s.feed[:])
	wire.Slice(c, &s.Loop, wire.String)
	wire.Slice(c, &buckets, wire.String)
	wire.Bool(c, &s.lostAnchors)
}

// convertStates gives each feature of format 1 the value that it was last told of, without telling it again.
func (c *Crawler) convertStates(tx *percolator.Tx, from string) (next string, err error) {
	for _, name := range format1Features {
		registry.Set(tx, name, registration{Ready: true})
	}
	var nodes []string
	old := percolator.ColumnOf[format1State](page.Table, page.Pages.Name)
	for node := range old.Scan(tx, percolator.Table(page.Table).From(from)) {
		if len(nodes) == sweepStep {
			next = node
			break
		}
		nodes = append(nodes, node)
	}
	tx.PrefetchRows(nodes, stateReads...)
	for _, node := range nodes {
		p := old.Get(tx, node).convert(node, page.Summaries.Get(tx, node))
		for _, f := range c.Features {
			if f.Track != nil && slices.Contains(format1Features, f.Name) {
				p.Tracked = withTracked(p.Tracked, f, f.Track.Value(&p))
			}
		}
		page.Pages.Set(tx, node, p)
		tx.Notify(stateName, node)
	}
	return next, nil
}

// decideAgain has reach add what decisions have gained. In an unfinished crawl, some nodes have a decision and no state yet.
func decideAgain(tx *percolator.Tx, from string) (next string, err error) {
	seen := 0
	for node := range decisions.Scan(tx, percolator.Table(page.Table).From(from)) {
		if seen == sweepStep {
			return node, nil
		}
		seen++
		tx.Notify(reachName, node)
	}
	return "", nil
}

func (s format1State) convert(node string, summary page.Summary) page.Page {
	p := s.Page
	p.Node, p.Depth, p.Leftover = node, s.Depth-1, s.State == page.Orphan
	if s.feed == cmp.Or(summary.Text, summary.Content) {
		p.Summary = summary
	} else {
		p.Summary.Text, p.Summary.Content = s.feed, s.feed // the state had yet to follow the summary
	}
	p.Summary.LostAnchors = nil
	if s.lostAnchors {
		p.Summary.LostAnchors = []string{""}
	}
	return p
}
