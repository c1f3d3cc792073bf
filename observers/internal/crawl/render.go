package crawl

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// A rendering is stored in the body's own cell, and its hash in the answer. So it
// is staged, replaced and erased with the body, and reading it needs no browser.

// fitsRenderFlag reports whether the stored page is rendered just if it should be. If not, its validators prove nothing.
func (t *fetchTask) fitsRenderFlag() bool {
	wanted := t.decision.flags.Render && htmldoc.IsHTML(t.response.ContentType)
	return wanted != t.response.Rendered.IsZero()
}

// excludedFromRendering reports the scripts and data that all of a page's sites exclude.
// Include patterns do not count: they choose pages, and would keep out nearly every script.
func (c *Crawler) excludedFromRendering(ctx context.Context, d decision) func(key string) bool {
	covering := sync.OnceValue(func() (found []sites.Site) {
		// If the store fails, so will the recording of the answer.
		_ = c.DB.View(ctx, func(s *percolator.Snapshot) error {
			for _, name := range d.sites {
				found = append(found, sites.Site{Exclude: sites.Read(s, name).Exclude})
			}
			return nil
		})
		return found
	})
	return func(key string) bool {
		return !slices.ContainsFunc(covering(), func(site sites.Site) bool { return site.Excludes(key) == "" })
	}
}

// hashBody gives the next response the hashes of what came, and reports whether any of that is new.
func (r *result) hashBody() bool {
	r.next.Content = sha256.Sum256(r.Body)
	if len(r.Rendered) > 0 {
		r.next.Rendered, r.next.SentBytes = sha256.Sum256(r.Rendered), len(r.Body)
	}
	return !sameBody(r.next, r.response)
}

func sameBody(a, b page.Response) bool { return a.Content == b.Content && a.Rendered == b.Rendered }

// pack returns the cell for what came, and the part of it that is parsed.
func (r *result) pack() (packed, shown []byte) {
	if len(r.Rendered) == 0 {
		return page.Compress(r.Body), r.Body
	}
	return append(page.Compress(r.Body), page.Compress(r.Rendered)...), r.Rendered
}

// checkRendering returns a page's stored rendering, and whether it is the one with this hash.
func (v *verifier) checkRendering(node string, want page.Hash) (shown []byte, intact bool) {
	shown, err := page.DecompressShown(nil, v.Get(page.Bodies.At(node)))
	got := page.Hash(sha256.Sum256(shown)).String()
	if err != nil {
		got = "damaged: " + err.Error()
	}
	if got != want.String() {
		v.Differ(node, "rendering", got, want.String())
	}
	return shown, got == want.String()
}
