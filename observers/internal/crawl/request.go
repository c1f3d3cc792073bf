package crawl

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/sitemap"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/page"
)

const robotsPath = "/robots.txt"

func isRobots(node string) bool {
	kind, key := page.Split(node)
	return kind == page.KindSitemap && urlkey.RequestTarget(key) == robotsPath
}

// result is what a task brought back. Its body's share of memory is held until Release.
type result struct {
	*fetchTask
	fetch.Response
	landing  page.Landing
	keepBody bool
	next     page.Response // what is to be stored
	packed   []byte        // the body, if it is new
	read     *extraction   // of next, if that is new
}

// run makes a task's request, and those needed to make sense of the answer.
func (c *Crawler) run(ctx context.Context, t *fetchTask) (r *result, err error) {
	r = &result{fetchTask: t}
	if t.trapped {
		r.Withdrawn = true
		return r, nil
	}
	if err := c.ask(ctx, r); err != nil || r.Withdrawn {
		return r, err
	}
	r.next = r.nextResponse(t.response)
	if r.Outcome != fetch.OK || !r.keepBody || r.TooLarge {
		return r, nil
	}
	if !r.hashBody() {
		return r, nil
	}
	// Reading the body while it is at hand spares extract reading it back.
	if err := c.processors.Acquire(ctx, 1); err != nil {
		return r, err
	}
	defer c.processors.Release(1)
	in := t.inputs
	in.response = r.next
	packed, shown := r.pack()
	r.packed, r.read = packed, c.read(in, shown)
	return r, nil
}

func (c *Crawler) ask(ctx context.Context, r *result) (err error) {
	kind, key := page.Split(r.request.node)
	stored := r.response
	req := fetch.Request{
		URL: key, Named: r.named, IgnoreRobots: r.decision.flags.IgnoreRobots, Probe: r.decision.role == probed,
		Follow: isRobots(r.request.node), Sitemap: kind == page.KindSitemap || r.isSeed && stored.Landing.Sitemap,
		Since: r.since, Patient: r.scheduled, Wanted: c.wanted(ctx, r.fetchTask), Render: r.decision.flags.Render,
	}
	if req.Render {
		req.Excluded = c.excludedFromRendering(ctx, r.decision)
	}
	if kind == page.KindAsset {
		return c.askAsset(ctx, req, r)
	}
	if req.Follow {
		req.Wanted = nil
	}
	r.keepBody = !req.Probe
	// A page that has just become a seed must be seen, to tell whether it is a sitemap.
	if !r.force && !req.Probe && !stored.Content.IsZero() && stored.HasHeader && r.fitsRenderFlag() && (!r.isSeed || len(stored.Landing.Hops) > 0) {
		req.Validators, req.Resources = r.visit.Validators, r.visit.Resources
	}
	if r.Response, err = c.Fetcher.Fetch(ctx, req); err != nil || r.Withdrawn {
		return err
	}
	if r.Outcome == fetch.Redirect && r.Location != "" {
		if err := c.dropSession(ctx, req, r); err != nil {
			return err
		}
	}
	switch {
	case r.isSeed:
		return c.land(ctx, req, r)
	case kind == page.KindSitemap && r.TooLarge:
		r.fail(r.Reason)
	case kind == page.KindSitemap && r.Outcome == fetch.OK:
		r.checkSitemap(key, r.Body)
	}
	return nil
}

// dropSession takes session parameters off a redirect's target. A page that
// redirects only to gain one is what it answers with it.
func (c *Crawler) dropSession(ctx context.Context, req fetch.Request, r *result) (err error) {
	target := r.reading.Clean(req.URL, r.Location)
	if target != req.URL || target == r.Location {
		r.Location = target
		return nil
	}
	req.Follow, req.Validators, req.Resources = true, fetch.Validators{}, nil
	req.Wanted = func(key string) bool { return r.reading.Clean(target, key) == target }
	r.Response, err = c.Fetcher.Fetch(ctx, req)
	if r.Location != "" {
		r.Location = r.reading.Clean(target, r.Location)
	}
	return err
}

// land follows a seed's redirects to learn where its site is, and whether it is a sitemap.
func (c *Crawler) land(ctx context.Context, req fetch.Request, r *result) (err error) {
	hops, end := []string{req.URL}, r.Response
	for end.Outcome == fetch.Redirect && end.Location != "" && len(hops) <= fetch.MaxRedirects && !slices.Contains(hops, end.Location) {
		if urlkey.Domain(end.Location) != urlkey.Domain(req.URL) {
			r.fail("the seed redirects to " + end.Location + ", outside its domain")
			return nil
		}
		hops = append(hops, end.Location)
		if end, err = c.Fetcher.Fetch(ctx, onward(req, end.Location)); err != nil {
			return err
		}
		defer end.Release()
		if end.Location != "" {
			end.Location = r.reading.Clean(hops[len(hops)-1], end.Location)
		}
	}
	// An outage part of the way along must not shrink the site.
	known := r.response.Landing
	if (end.Outcome == fetch.Unchanged || end.Outcome == fetch.Failed) && len(known.Hops) >= len(hops) && slices.Equal(known.Hops[:len(hops)], hops) {
		r.landing = known
		return nil
	}
	r.landing = page.Landing{Hops: hops}
	switch {
	case end.TooLarge:
		// It is fetched again as a sitemap, under that limit, and named if it is none.
		r.landing.Sitemap = !htmldoc.IsHTML(end.ContentType) && mayBeSitemap(end.ContentType)
	case end.Outcome == fetch.OK:
		r.landing.Sitemap = r.checkSitemap(hops[len(hops)-1], end.Body)
	}
	return nil
}

func mayBeSitemap(contentType string) bool {
	return slices.ContainsFunc([]string{"xml", "gzip", "text/plain"}, func(part string) bool { return strings.Contains(contentType, part) })
}

func onward(req fetch.Request, key string) fetch.Request {
	same := urlkey.Hostname(key) == urlkey.Hostname(req.URL)
	return fetch.Request{URL: key, Named: req.Named && same, IgnoreRobots: req.IgnoreRobots, Since: req.Since, Patient: req.Patient}
}

// checkSitemap reports whether body is a sitemap. A damaged one is a temporary failure, so its entries stay.
func (r *result) checkSitemap(key string, body []byte) bool {
	_, is, err := sitemap.Parse(key, body)
	if err != nil {
		r.fail(err.Error())
	}
	return is
}

func (r *result) fail(reason string) {
	r.Release()
	r.Response = fetch.Response{Outcome: fetch.Failed, Status: r.Status, Reason: reason}
}

// nextResponse returns what is to be stored in place of old, but for the hash of a new body.
func (r *result) nextResponse(old page.Response) page.Response {
	probe := r.decision.role == probed
	next := page.Response{Answer: page.Answer{Outcome: r.Outcome}, Landing: r.landing}
	switch r.Outcome {
	case fetch.Unchanged:
		next = old
		if r.Status != http.StatusNotModified {
			next.Header = nil // only a 304 leaves out what is unchanged
		}
		next.Landing, next.Header = r.landing, next.Header.With(r.Header)
		if r.ContentType != "" {
			next.ContentType = r.ContentType
		}
	case fetch.Failed:
		// What a check said of a page is no response of it, nor the other way about.
		if old.Outcome != 0 && old.Probe == probe {
			next = old
		}
	default:
		next.Status, next.Reason, next.Location = r.Status, r.Reason, r.Location
		next.ContentType, next.Fragment = r.ContentType, r.Fragment
		if r.Outcome == fetch.OK && !probe {
			next.Header, next.HasHeader = page.Header{}.With(r.Header), true
		}
	}
	next.AdmittedAt, next.Probe = r.decision.admittedAt, probe
	return next
}
