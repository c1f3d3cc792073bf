// Package audit finds what is wrong with pages, and tells what a change broke.
//
// A [Rule] is a pure function of a world: the facts of each node, which the crawl
// tracks, and the links between them. The same rules serve three ends:
//
//   - The observer, [judge], keeps each page's findings, so that listing them costs what is listed.
//   - [past] undoes the [journal], and compares the pages that the changes can reach.
//   - [Errors] judges the few pages that can have an error, with nothing stored.
package audit

import (
	"context"
	"time"

	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const name = "audit"

// Feature is the audit. Its findings and groups cost several records a page, so it starts on first use.
var Feature = &page.Feature{
	Name:        name,
	Doc:         "Keeps each page's findings current.",
	Needs:       []*page.Feature{journal},
	OnFirstUse:  true,
	Track:       page.Track[facts]{Of: factsOf, Changed: announce, AllKinds: true},
	OnInlinks:   inlinksChanged,
	InlinkReads: []percolator.Column{page.Pages.Column},
	Observers: func(page.Index) []percolator.Observer {
		// It waits for a job's end, so that a page is judged once. It is serial because a title that all pages share would make all its runs conflict.
		reads := []percolator.Column{page.Pages.Column, findings.Column, broken.Markups.Column, page.Graph.OutColumn(), page.Visits.Column}
		return []percolator.Observer{{Name: name, Receive: newJudge().receive, Reads: reads, Serial: true, Last: true}}
	},
	Operations: operations,
	Tables:     []string{findings.Table, groups.Table},
	Verify:     verify,
}

var (
	findings = percolator.ColumnOf[[]stored]("audit findings", "")
	// started is there once every page that was stored before the first use has been judged.
	started = percolator.Cell{Table: "audit state", Row: "started"}
)

type stored struct {
	Rule, Target, Message string
	Since                 time.Time
}

func start(ctx context.Context, ix page.Index) error {
	if err := ix.Start(ctx, name); err != nil {
		return err
	}
	return ix.DB().UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		page.Mark(tx, started, tx.Get(started) != nil, true)
		return nil
	})
}

// change is the observer's message. It sees each one, since a page may have been judged by facts that came and went.
type change struct{ Before, After facts }

func announce(tx *percolator.Tx, p *page.Page, before, after facts) {
	tx.Send(name, p.Node, wire.Marshal(&change{before, after}))
}

func inlinksChanged(tx *percolator.Tx, key string, _, _ []page.Link) {
	if p := page.Pages.Get(tx, key); p.State == page.OK && p.Depth == page.NoDepth {
		tx.Notify(name, key)
	}
}

// regrouped is a world whose groups have been counted afresh.
type regrouped struct {
	*present
	groups map[groupID]group
}

func (w regrouped) group(id groupID) group { return w.groups[id] }

func verify(c *page.Check) {
	w := regrouped{newPresent(c.Snapshot), map[groupID]group{}}
	var keys []string
	for p := range c.Pages() {
		keys = append(keys, p.Node)
		eachMove(p.Node, &facts{}, new(factsOf(p)), func(_ groupKind, id groupID, sign int) { w.groups[id] = w.groups[id].with(p.Node, sign) })
	}
	for id, g := range w.groups {
		page.Expect(c, groups, string(id), g)
	}
	for _, key := range keys {
		page.Expect(c, findings, key, dated(evaluate(w, key, Rules), findings.Get(c, key), func(fault) time.Time { return time.Time{} }))
	}
}
