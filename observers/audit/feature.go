// Package audit finds what is wrong with pages, and tells what a change broke.
//
// A [Rule] is a pure function of a world: the facts of each node, which the crawl
// tracks, and the links between them. The same rules serve three ends:
//
//   - The observer in this file keeps each page's findings, so that listing them costs what is listed.
//   - [past] undoes the [journal], and compares the pages that the changes can reach.
//   - [Errors] judges the few pages that can have an error, with nothing stored.
package audit

import (
	"context"
	"slices"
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
		return []percolator.Observer{{Name: name, Receive: new(judge).receive, Reads: reads, Serial: true, Last: true}}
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

// judge is the observer. The rows of one transaction share what they have read.
type judge struct {
	world *present
	at    percolator.Timestamp
}

func (j *judge) receive(tx *percolator.Tx, node string, messages [][]byte, _ bool) error {
	if j.world == nil || j.world.s != tx.Snapshot || j.at != tx.Timestamp() {
		j.world, j.at = newPresent(tx.Snapshot), tx.Timestamp()
	}
	w := j.world
	wake := func(key string) { tx.Notify(name, key) }
	lacked := func(link page.Link) bool {
		return slices.ContainsFunc(findings.Get(tx, link.From), func(f stored) bool { return f.Rule == "broken-anchor" })
	}
	for _, message := range messages {
		var c change
		if err := wire.Unmarshal(message, &c); err != nil {
			return err
		}
		w.holders(node, &c.Before, &c.After, lacked, wake)
		eachMove(node, &c.Before, &c.After, func(kind groupKind, id groupID, sign int) {
			before := w.group(id)
			after := before.with(node, sign)
			groups.Put(tx, string(id), after)
			w.othersAffected(node, kind, before, after, wake)
		})
	}
	old := findings.Get(tx, node)
	findings.Replace(tx, node, old, dated(evaluate(w, node, Rules), old, func(f fault) time.Time { return firstSeen(w, node, f) }))
	return nil
}

// dated returns faults as they are stored. Those that are not new keep their time.
func dated(faults []fault, old []stored, timeOf func(fault) time.Time) []stored {
	type id struct{ rule, target string }
	times := make(map[id]time.Time, len(old))
	for _, f := range old {
		times[id{f.Rule, f.Target}] = f.Since
	}
	var all []stored
	for _, f := range faults {
		since, known := times[id{f.rule.Name, f.target}]
		if !known {
			since = timeOf(f)
		}
		all = append(all, stored{f.rule.Name, f.target, f.message, since})
	}
	return all
}

// firstSeen is now, except for what the first use finds: that has held since its pages last changed.
func firstSeen(w *present, key string, f fault) time.Time {
	if w.s.Get(started) != nil {
		return time.Now().UTC()
	}
	return w.lastChange(key, f)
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
