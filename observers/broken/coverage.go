package broken

import (
	"context"
	"slices"
	"strings"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Coverage is how much a report speaks for.
type Coverage struct {
	Sites int `json:"sites"`
	Pages int `json:"pages"` // that are ok
	// Outages has, for each site that is down or held, its seed and the reason.
	Outages []string `json:"outages"`

	Walls   int `json:"walls"`   // URLs that turn robots away
	Unasked int `json:"unasked"` // URLs whose host was resting, or forbids it
	Skipped int `json:"skipped"`
	Pending int `json:"pending"`
	// External and Assets say whether every site has those checked.
	External bool `json:"external"`
	Assets   bool `json:"assets"`
}

// CoverageOf says what has been checked of a site, or of all.
func CoverageOf(ctx context.Context, ix page.Index, q api.SiteRequest) (c Coverage, err error) {
	err = ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, in page.Selection) error {
		c = Coverage{Outages: []string{}, External: true, Assets: true}
		for site := range ix.Sites(s, in) {
			c.Sites++
			c.External, c.Assets = c.External && site.CheckExternal, c.Assets && site.CheckAssets
			if q.Site != "" {
				c.count(counts.Of(s, site.Name).Counts())
			}
		}
		if q.Site == "" {
			c.count(counts.Of(s, "").Counts())
		}
		r := newReport(ix, s, in)
		for _, outage := range r.outages {
			c.Outages = append(c.Outages, outage.Seed+": "+outage.Reason)
		}
		slices.Sort(c.Outages)
		for cell := range s.Scan(percolator.Table(uncheckedTable)) {
			switch {
			case !in.Contains(page.KeyOf(cell.Row)) && len(r.referrers(cell.Row)) == 0:
			case cell.Column == walledNodes.Name:
				c.Walls++
			default:
				c.Unasked++
			}
		}
		return nil
	})
	return c, err
}

func (c *Coverage) count(pages counts.Counts) {
	c.Pages += pages[page.OK]
	c.Unasked += pages[page.Blocked]
	c.Skipped += pages[page.Skipped]
	c.Pending += pages[page.Pending]
}

// Unchecked returns a sentence, with a space before it, on what was not checked, or "" if all was.
func (c Coverage) Unchecked(more ...string) string {
	var parts []string
	add := func(is bool, part string) {
		if is {
			parts = append(parts, part)
		}
	}
	add(len(c.Outages) > 0, "the pages of "+api.Count(len(c.Outages), "site")+" down or held")
	add(c.Walls > 0, api.Count(c.Walls, "URL")+" behind a wall against robots")
	add(c.Unasked > 0, api.Count(c.Unasked, "URL")+" that could not be asked")
	add(c.Skipped > 0, api.Count(c.Skipped, "skipped page"))
	add(c.Pending > 0, api.Count(c.Pending, "pending page"))
	add(!c.External, "links to other sites (ingest --check-external)")
	add(!c.Assets, "images, scripts and style sheets (ingest --check-assets)")
	parts = append(parts, more...)
	if len(parts) == 0 {
		return ""
	}
	return " Not checked: " + strings.Join(parts, "; ") + "."
}

// Covered asks for the coverage of a report. It fails if there is no site, so that a clean report always means something.
func Covered(ctx context.Context, c api.Client, q api.SiteRequest) (Coverage, error) {
	coverage, err := getCoverage.Call(ctx, c, q)
	if err == nil && coverage.Sites == 0 {
		err = api.Errorf(api.CodeNotFound, "run 'percolator ingest URL' first, with the same --data", "the index has no site to report on")
	}
	return coverage, err
}
