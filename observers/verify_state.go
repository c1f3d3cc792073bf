package observers

import (
	"slices"
	"strings"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
)

// expectFromSeeds works out the sites' coverage, and returns the seeds.
func (a *audit) expectFromSeeds() (keys []string) {
	counts, covered := map[percolator.Cell]count{}, map[area]names{}
	for cell, value := range a.Scan(percolator.Table(seeds.Table)) {
		key, stored := cell.Row, seeds.decode(a.Snapshot, cell.Row, value)
		site := sites.get(a.Snapshot, stored.site)
		if site.scope == "" {
			a.differ(stored.site, "settings", absent, present)
		}
		want := newSeed(key, stored.scope, versions.get(a.Snapshot, key).landing.hops)
		compare(a, "seed", seeds, key, want)
		expect(a, sites, want.site, site)
		keys = append(keys, key)
		counts[siteSeeds.At(want.site)]++
		counts[namedHosts.At(urlkey.Hostname(key))]++
		for _, ar := range want.areas {
			uses := percolator.Cell{Table: areasTable, Row: want.site, Column: string(ar)}
			if counts[uses]++; counts[uses] == 1 {
				covered[ar] = append(covered[ar], want.site)
			}
		}
	}
	for cell, n := range counts {
		expect(a, newColumn[count](cell.Table, cell.Column), cell.Row, n)
	}
	for ar, list := range covered {
		coverage, row := ar.coverage()
		slices.Sort(list)
		expect(a, coverage, row, list)
		if ar.isDir() {
			a.expectMark(dirOrigins.At(urlkey.Origin(row)), true)
		}
	}
	return keys
}

func (a *audit) checkNode(node string) {
	s, in := a.Snapshot, a.nodes[node]
	var want imprint
	if isPage(node) {
		want = imprint{inlinks: in.incoming}.with(documents.get(s, node))
	}
	compare(a, "imprint", imprints, node, want)

	var wanted anchorCounts
	ids := pageIDs.get(s, node)
	for hash, links := range in.anchors {
		wanted = append(wanted, anchorCount{hash, links})
		a.expectMark(brokenAnchors.At(node), ids.lacks(hash))
	}
	compare(a, "wanted anchors", wantedAnchors, node, wanted.summed())
	a.checkStanding(node)
	a.checkState(node)
}

func (a *audit) checkStanding(node string) {
	s := a.Snapshot
	stored, want := standings.get(s, node), standing{}
	if !strings.HasPrefix(node, entryNode) {
		want = decide(s, node, stored)
	}
	if want.fetched() {
		want.admission = stored.admission
	}
	compare(a, "standing", standings, node, want)
	a.charges[want.charged]++
	if want.reachable() {
		a.expectMark(originCell(keyOf(node)), true)
	}

	v, visited := visits.find(s, node)
	if !v.filed.IsZero() {
		a.expectMark(scheduleCell(node, v.filed), true)
	}
	switch current, answered := versions.find(s, node); {
	case want.role == unknown && (visited || answered):
		a.differ(node, "version", present, absent)
	case !want.fetched() || a.fetching:
	case !current.counts(want):
		a.differ(node, "version", absent, "present, or a fetch in the queue")
	case v.filed.IsZero():
		a.differ(node, scheduleTable, absent, present)
	}
}

func (a *audit) checkState(node string) {
	sum := summarize(a.Snapshot, node)
	compare(a, "state", summaries, node, sum)
	a.expectMark(brokenNodes.At(node), sum.reported(node))
	a.expectMark(brokenOwnAnchors.At(node), sum.lostAnchors)
	a.expectMark(orphans.At(node), sum.state == Orphan)
	if !isPage(node) || sum.state == "" {
		return
	}
	for _, site := range append([]string{""}, sum.sites...) {
		if a.census[site] == nil {
			a.census[site] = &census{}
		}
		a.census[site].count(sum.censusValue(), +1)
	}
	a.expectMark(sampleCell(node), len(sum.buckets) > 0)
	for _, row := range sum.buckets {
		a.members[row] = append(a.members[row], node)
	}
}

func (a *audit) expectTotals() {
	for site, c := range a.census {
		expect(a, censuses, site, *c)
	}
	delete(a.charges, "")
	for site, n := range a.charges {
		expect(a, siteCharges, site, n)
	}
	for row, members := range a.members {
		if len(members) == 1 {
			expect(a, buckets, row, bucket{1, members[0]})
			continue
		}
		expect(a, buckets, row, bucket{members: len(members)})
		for _, key := range members {
			a.expectMark(candidateCell(row, key), true)
		}
	}
}

func originCell(key string) percolator.Cell {
	return percolator.Cell{Table: originsTable, Row: urlkey.Domain(key), Column: urlkey.Origin(key)}
}
