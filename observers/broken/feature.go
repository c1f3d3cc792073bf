// Package broken lists the links that a visitor would find dead.
package broken

import (
	"net/http"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Feature is the report of broken links.
var Feature = &page.Feature{
	Name:        "broken",
	Doc:         "Marks the pages, assets and anchors that are not there.",
	Needs:       []*page.Feature{counts.Feature},
	Extract:     page.Extract[Markup]{Column: Markups, From: markupOf, Changed: markupChanged},
	Track:       page.Track[faults]{Of: faultsOf, Changed: mark, AllKinds: true},
	OnInlinks:   foldAnchors,
	InlinkReads: []percolator.Column{wantedAnchors.Column, Markups.Column, brokenAnchors},
	Operations:  operations,
	Tables:      []string{marksTable, uncheckedTable, wantedAnchors.Table},
	Verify:      verify,
}

// The marks let the report cost what it lists, and its closing line what it counts.
const (
	marksTable     = "broken"
	uncheckedTable = "unchecked"
)

var (
	brokenNodes      = percolator.Column{Table: marksTable, Name: "node"}
	failingNodes     = percolator.Column{Table: marksTable, Name: "failing"}
	brokenOwnAnchors = percolator.Column{Table: marksTable, Name: "own"}
	malformedLinks   = percolator.Column{Table: marksTable, Name: "malformed"}
	walledNodes      = percolator.Column{Table: uncheckedTable, Name: "wall"}
	unaskedNodes     = percolator.Column{Table: uncheckedTable, Name: "unasked"}
)

// Verdict is what a visitor would find at a node.
type Verdict uint8

// The verdicts.
const (
	NoFault Verdict = iota
	Gone            // it is dead for good, or has been for long
	Failing         // it is dead now, and that may pass
	Walled          // it turns robots away, and may let a visitor in
	Unasked
)

// Dead reports whether a link to the node is broken.
func (v Verdict) Dead() bool { return v == Gone || v == Failing }

// Judge returns the verdict on a node.
func Judge(p *page.Page) Verdict {
	f := p.Failure
	deniedInside := len(p.Sites) > 0 && (f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden)
	switch {
	case p.State == page.Broken:
		return Gone
	case f.Reason == "" && p.Probed && p.Summary.Outcome == fetch.Blocked:
		return Unasked
	case f.Reason == "":
		return NoFault
	case f.Wall && !deniedInside:
		return Walled
	case f.NotAsked && f.Since.IsZero():
		return Unasked
	}
	return Failing
}

type faults struct{ Broken, OwnAnchors, Failing, Walled, Unasked bool }

func faultsOf(p *page.Page) faults {
	// A missing robots.txt is no fault.
	if kind, key := page.Split(p.Node); kind == page.KindRelation || kind == page.KindSitemap && urlkey.RequestTarget(key) == "/robots.txt" {
		return faults{}
	}
	v := Judge(p)
	return faults{v == Gone, len(p.Summary.LostAnchors) > 0, v == Failing, v == Walled, v == Unasked}
}

// marks has the column for each of the flags.
var marks = [...]percolator.Column{brokenNodes, brokenOwnAnchors, failingNodes, walledNodes, unaskedNodes}

func (f faults) flags() [len(marks)]bool {
	return [...]bool{f.Broken, f.OwnAnchors, f.Failing, f.Walled, f.Unasked}
}

func mark(tx *percolator.Tx, p *page.Page, before, after faults) {
	for i, column := range marks {
		page.Mark(tx, column.At(p.Node), before.flags()[i], after.flags()[i])
	}
}

func verify(c *page.Check) {
	c.Allow(Markups.Column) // the index checks what is extracted
	for key, markup := range Markups.Scan(c, percolator.Table(Markups.Table)) {
		c.ExpectMark(malformedLinks.At(key), len(markup.Malformed) > 0)
	}
	for p := range c.Pages() {
		for i, is := range faultsOf(p).flags() {
			c.ExpectMark(marks[i].At(p.Node), is)
		}
	}
	wanted := map[string]map[uint64]int{}
	for link := range c.Links() {
		for _, anchor := range link.Anchors {
			if wanted[link.To] == nil {
				wanted[link.To] = map[uint64]int{}
			}
			wanted[link.To][anchorHash(anchor)]++
		}
	}
	for key, byHash := range wanted {
		var counts anchorCounts
		for hash, links := range byHash {
			counts = append(counts, anchorCount{hash, links})
		}
		page.Expect(c, wantedAnchors, key, counts.summed())
		c.ExpectMark(brokenAnchors.At(key), Markups.Get(c, key).lacksAny(counts))
	}
}
