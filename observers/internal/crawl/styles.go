package crawl

import (
	"context"
	"strings"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// A style sheet is the one asset whose body is kept, since it names more assets.

// maxImports ends an endless chain of style sheets.
const maxImports = 5

func isStyleSheet(contentType string) bool { return strings.HasPrefix(contentType, "text/css") }

// askAsset checks that an asset exists, and downloads it if it is a style sheet.
func (c *Crawler) askAsset(ctx context.Context, req fetch.Request, r *result) (err error) {
	if r.response.Content.IsZero() {
		r.Response, err = c.Fetcher.Fetch(ctx, req)
		if err != nil || r.Outcome != fetch.OK || !isStyleSheet(r.ContentType) {
			return err
		}
	} else if !r.force && len(r.response.Landing.Hops) == 0 {
		req.Validators = r.visit.Validators
	}
	req.Probe, req.Follow = false, true
	r.Response, err = c.Fetcher.Fetch(ctx, req)
	r.keepBody = isStyleSheet(r.ContentType)
	if r.keepBody && len(r.Hops) > 1 {
		r.landing.Hops = r.Hops
	}
	return err
}

func (c *Crawler) readStyleSheet(e *extraction, in inputs, body []byte) {
	source := htmldoc.Source{Key: page.KeyOf(in.node), ContentType: in.response.ContentType, Body: body}
	if hops := in.response.Landing.Hops; len(hops) > 0 {
		source.Key = hops[len(hops)-1]
	}
	parsed, err := c.parser.Parse(source, htmldoc.Options{Assets: true})
	if err != nil {
		e.summary.Problem = "not parsed: " + err.Error()
		return
	}
	e.addNodes(in.node, page.KindAsset, parsed.Assets...)
}

// importedTooDeeply reports whether the shortest way to an asset leads through too many style sheets.
func importedTooDeeply(s *percolator.Snapshot, node string) bool {
	for range maxImports + 1 {
		place, _ := page.Nearest(s, node)
		if kind, _ := page.Split(place.Parent); kind != page.KindAsset {
			return false
		}
		node = place.Parent
	}
	return true
}
