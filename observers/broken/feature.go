// Package broken lists the links that lead nowhere.
package broken

import (
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Feature is the report of broken links.
var Feature = &page.Feature{
	Name:        "broken",
	Doc:         "Marks the pages, assets and anchors that are not there.",
	Extract:     page.Extract[anchorIDs]{Column: pageIDs, From: idsOf, Changed: idsChanged},
	Track:       page.Track[faults]{Of: faultsOf, Changed: mark, AllKinds: true},
	OnInlinks:   foldAnchors,
	InlinkReads: []percolator.Column{wantedAnchors.Column, pageIDs.Column, brokenAnchors},
	Operations:  operations,
	Tables:      []string{marksTable, wantedAnchors.Table},
	Verify:      verify,
}

// marksTable lets the report cost what it lists.
const marksTable = "broken"

var (
	brokenNodes      = percolator.Column{Table: marksTable, Name: "node"}
	brokenOwnAnchors = percolator.Column{Table: marksTable, Name: "own"}
)

type faults struct{ Broken, OwnAnchors bool }

func faultsOf(p *page.Page) faults {
	// A missing robots.txt is no fault.
	isRobots := p.Node == page.KindSitemap.Node(urlkey.Origin(page.KeyOf(p.Node))+"/robots.txt")
	return faults{Broken: p.State == page.Broken && !isRobots, OwnAnchors: len(p.Summary.LostAnchors) > 0}
}

func mark(tx *percolator.Tx, p *page.Page, before, after faults) {
	page.Mark(tx, brokenNodes.At(p.Node), before.Broken, after.Broken)
	page.Mark(tx, brokenOwnAnchors.At(p.Node), before.OwnAnchors, after.OwnAnchors)
}

func verify(c *page.Check) {
	c.Allow(pageIDs.Column) // the index checks what is extracted
	for p := range c.Pages() {
		f := faultsOf(p)
		c.ExpectMark(brokenNodes.At(p.Node), f.Broken)
		c.ExpectMark(brokenOwnAnchors.At(p.Node), f.OwnAnchors)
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
		c.ExpectMark(brokenAnchors.At(key), pageIDs.Get(c, key).lacksAny(counts))
	}
}
