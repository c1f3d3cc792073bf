package sites

import (
	"slices"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Tables are those that [Expect] accounts for, once the crawl has added the origins and the charges.
var Tables = []string{Sites.Table, areasTable, areaCoverage.Table, namedHosts.Table, OriginsTable}

// Expect works out the sites and their coverage from the seeds, and returns the seeds' keys.
func Expect(c *page.Check) (keys []string) {
	// Hints are never taken back, and a site's last job is not derived.
	c.Allow(dirOrigins)
	c.Allow(LastJobs.Column)
	for cell := range c.Scan(percolator.Table(OriginsTable)) {
		c.ExpectMark(cell, true)
	}
	counts, covered := map[percolator.Cell]int{}, map[Area][]string{}
	for key, stored := range Seeds.Scan(c, percolator.Table(Seeds.Table)) {
		keys = append(keys, key)
		want := NewSeed(key, stored.Scope, page.Responses.Get(c, key).Landing.Hops)
		page.Compare(c, "seed", Seeds, key, want)
		if !Read(c, stored.Site).Exists() {
			c.Differ(stored.Site, "settings", page.Absent, page.Present)
		}
		c.ExpectBytes(Sites.At(want.Site), c.Get(Sites.At(want.Site)))
		counts[SeedCounts.At(want.Site)]++
		counts[namedHosts.At(urlkey.Hostname(key))]++
		for _, a := range want.Areas {
			uses := a.uses().At(want.Site)
			if counts[uses] == 0 {
				covered[a] = append(covered[a], want.Site)
			}
			counts[uses]++
		}
	}
	for cell, n := range counts {
		page.Expect(c, percolator.ColumnOf[int](cell.Table, cell.Column), cell.Row, n)
	}
	for a, names := range covered {
		coverage, row := a.coverage()
		slices.Sort(names)
		page.Expect(c, coverage, row, names)
		c.ExpectMark(dirOrigins.At(urlkey.Origin(row)), a.isDir())
	}
	return keys
}
