package observers

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/sitemap"
	"example.com/percolator/internal/web/urlkey"
)

// result is what an errand brought back, with the body hashed and compressed.
type result struct {
	errand
	fetch.Response
	content digest.Hash
	packed  []byte // nil unless the content is new
	landing landing
}

// run makes an errand's request, and those needed to make sense of the answer.
func (ix *Index) run(ctx context.Context, e errand) (r result, err error) {
	req := fetch.Request{URL: keyOf(e.node), Named: e.named, IgnoreRobots: e.standing.ignoreRobots, Probe: e.standing.role == probed, Since: e.since}
	// A page that has just become a seed must be seen, to tell whether it is a sitemap.
	if !req.Probe && !e.version.content.IsZero() && (!e.isSeed || len(e.version.landing.hops) > 0) {
		req.ETag, req.LastModified = e.visit.etag, e.visit.lastModified
	}
	r.errand = e
	if r.Response, err = ix.client.Fetch(ctx, req); err != nil {
		return r, err
	}
	defer r.Release()
	if r.TooLarge {
		r.fail(r.Reason)
	}
	switch {
	case e.isSeed:
		err = ix.land(ctx, req, &r)
	case r.Outcome == fetch.OK && strings.HasPrefix(e.node, sitemapNode):
		r.checkSitemap(req.URL, r.Body)
	}
	if r.Outcome == fetch.OK && !req.Probe {
		if r.content = sha256.Sum256(r.Body); r.content != e.version.content {
			r.packed = compress(r.Body)
		}
	}
	r.Body = nil
	return r, err
}

func onward(req fetch.Request, key string) fetch.Request {
	same := urlkey.Hostname(key) == urlkey.Hostname(req.URL)
	return fetch.Request{URL: key, Named: req.Named && same, IgnoreRobots: req.IgnoreRobots, Since: req.Since}
}

// land follows a seed's redirects to learn where its site is.
func (ix *Index) land(ctx context.Context, req fetch.Request, r *result) (err error) {
	hops, end := []string{req.URL}, r.Response
	for end.Outcome == fetch.Redirect && end.Location != "" && len(hops) <= fetch.MaxRedirects && !slices.Contains(hops, end.Location) {
		if urlkey.Domain(end.Location) != urlkey.Domain(req.URL) {
			r.fail("the seed redirects to " + end.Location + ", outside its domain")
			return nil
		}
		hops = append(hops, end.Location)
		if end, err = ix.client.Fetch(ctx, onward(req, end.Location)); err != nil {
			return err
		}
		defer end.Release()
	}
	// An outage part of the way along must not shrink the site.
	known := r.version.landing
	if (end.Outcome == fetch.Unchanged || end.Outcome == fetch.Failed) && len(known.hops) >= len(hops) && slices.Equal(known.hops[:len(hops)], hops) {
		r.landing = known
		return nil
	}
	r.landing = landing{hops: hops, sitemap: end.Outcome == fetch.OK && r.checkSitemap(hops[len(hops)-1], end.Body)}
	return nil
}

// checkSitemap reports whether body is a sitemap. A damaged one is a passing failure, so its entries stay.
func (r *result) checkSitemap(key string, body []byte) bool {
	_, is, err := sitemap.Parse(key, body)
	if err != nil {
		r.fail(err.Error())
	}
	return is
}

func (r *result) fail(reason string) {
	r.Response = fetch.Response{Outcome: fetch.Failed, Status: r.Status, Reason: reason}
}
