package observers

import (
	"context"
	"slices"

	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/percolator"
)

// Preview is what ingesting a seed would do to the sites. It does not foresee where the seed redirects.
type Preview struct {
	URL    string    `json:"url"`
	Site   string    `json:"site"`   // that it would be in
	Leaves string    `json:"leaves"` // the site that a known seed would move out of
	Before *Settings `json:"before"` // null if the site would be new
	After  Settings  `json:"after"`
	// Overlaps are the first of the sites that a new one would share pages with.
	Overlaps []string `json:"overlaps"`
}

// Preview says what [Index.Ingest] would do with a seed. It writes nothing.
func (ix *Index) Preview(ctx context.Context, url string, given Settings) (p Preview, err error) {
	key, err := parseURL(url)
	if err == nil {
		err = given.Validate(ix.features...)
	}
	if err != nil {
		return p, err
	}
	err = ix.db.View(ctx, func(s *percolator.Snapshot) error {
		site := sites.For(s, key, given)
		p = Preview{URL: key, Site: site.Name, After: site.Settings(), Overlaps: []string{}}
		if from := sites.Seeds.Get(s, key).Site; from != site.Name {
			p.Leaves = from
		}
		if stored := sites.Read(s, site.Name); stored.Exists() {
			p.Before = new(stored.Settings())
			return nil
		}
		p.Overlaps = slices.DeleteFunc(overlapping(s, key, sites.Area(site.Name)), func(name string) bool {
			return name == p.Leaves && sites.SeedCounts.Get(s, name) == 1 // it goes with its last seed
		})
		return nil
	})
	return p, err
}

// overlapping returns the sites that have key, and the first of those inside an area.
func overlapping(s *percolator.Snapshot, key string, area sites.Area) []string {
	const listed = 10
	names := append([]string{}, sites.Covering(s, key)...)
	for _, prefix := range area.Prefixes(s) {
		for name := range sites.Sites.Scan(s, percolator.RowPrefix(sites.Sites.Table, prefix)) {
			if len(names) >= listed {
				break
			}
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
