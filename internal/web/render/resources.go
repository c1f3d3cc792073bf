package render

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/internal/cache"
	"example.com/percolator/internal/web/urlkey"
)

const (
	resourceCacheBytes = 64 << 20
	// resourceLifetime is how long an answer serves requests that have no Since.
	resourceLifetime = 5 * time.Second
)

// resource is the newest answer for a script or data file. Its Content is zero if there was none.
type resource struct {
	fetch.Resource
	response fetch.Response // Unchanged, with no body, if it has only been revalidated

	asked, answered time.Time
}

func (r *resource) serves(page *fetch.Request, needBody bool) bool {
	if r == nil || needBody && r.response.Outcome == fetch.Unchanged {
		return false
	}
	if page.Since.IsZero() {
		return time.Since(r.answered) < resourceLifetime
	}
	return !r.asked.Before(page.Since)
}

// missedBy returns an error if a page would be wrong without r, and right again later. A file that
// the page has never had is no such loss: it may be a tracker that died years ago.
func (r *resource) missedBy(page *fetch.Request) error {
	if r.response.Outcome != fetch.Failed {
		return nil
	}
	hadIt := slices.ContainsFunc(page.Resources, func(old fetch.Resource) bool { return old.URL == r.URL && !old.Content.IsZero() })
	if hadIt || r.response.NotAsked && urlkey.Origin(r.URL) == urlkey.Origin(page.URL) {
		return fmt.Errorf("it loads %s: %s", r.URL, r.response.Reason)
	}
	return nil
}

// resourceCache asks for each resource once, however many pages load it.
type resourceCache struct {
	fetcher fetch.Fetcher
	entries *otter.Cache[string, *resource]
	flights singleflight.Group
}

func newResourceCache(fetcher fetch.Fetcher) *resourceCache {
	size := func(id string, r *resource) int {
		size := 2*len(id) + len(r.response.Body) + 1<<10
		for _, values := range r.response.Header {
			for _, value := range values {
				size += len(value) + 64
			}
		}
		return size
	}
	return &resourceCache{fetcher: fetcher, entries: cache.New(resourceCacheBytes, size)}
}

// check reports whether all that a page loaded last time is the same, and if so returns it with fresh validators.
func (c *resourceCache) check(ctx context.Context, page fetch.Request) (current []fetch.Resource, same bool, err error) {
	current = slices.Clone(page.Resources)
	for i := 1; i < len(current); i++ {
		now, err := c.get(ctx, &page, current[i], false)
		if err != nil {
			return nil, false, err
		}
		if err := now.missedBy(&page); err != nil || now.Content != current[i].Content {
			return nil, false, err
		}
		current[i] = now.Resource
	}
	return current, true, nil
}

// get returns a page's resource, of which known is the URL and perhaps an earlier version.
func (c *resourceCache) get(ctx context.Context, page *fetch.Request, known fetch.Resource, needBody bool) (*resource, error) {
	same := urlkey.Hostname(known.URL) == urlkey.Hostname(page.URL)
	req := fetch.Request{URL: known.URL, Named: page.Named && same, IgnoreRobots: page.IgnoreRobots && same, Patient: page.Patient, Since: page.Since}
	if page.Excluded != nil {
		if page.Excluded(req.URL) {
			// The page still lists it, with no content, and so is rendered again if the exclusion is lifted.
			return &resource{Resource: fetch.Resource{URL: req.URL}, response: fetch.Response{Outcome: fetch.Blocked}}, nil
		}
		req.Wanted = func(hop string) bool { return !page.Excluded(hop) }
	}
	// What one page may see is never handed to another that may not.
	id := fmt.Sprint(req.Named, req.IgnoreRobots, " ", req.URL)
	for ctx.Err() == nil {
		if cached, _ := c.entries.GetIfPresent(id); cached.serves(page, needBody) {
			return cached, nil
		}
		own := false
		flight := c.flights.DoChan(fmt.Sprint(req.Patient, id), func() (any, error) {
			own = true
			cached, _ := c.entries.GetIfPresent(id)
			if cached.serves(page, needBody) { // another flight has just landed
				return cached, nil
			}
			if cached == nil || cached.response.Outcome != fetch.OK {
				cached = &resource{Resource: known, response: fetch.Response{Outcome: fetch.Unchanged}}
			}
			fresh, err := c.ask(ctx, req, cached)
			if err == nil {
				c.entries.Set(id, fresh)
			}
			return fresh, err
		})
		select {
		case landed := <-flight:
			if got := landed.Val.(*resource); own || got.serves(page, needBody) {
				return got, landed.Err
			}
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// ask fetches a resource, of which old is the last version.
func (c *resourceCache) ask(ctx context.Context, req fetch.Request, old *resource) (*resource, error) {
	req.Validators = old.Validators
	fresh := &resource{Resource: fetch.Resource{URL: req.URL}, asked: time.Now()}
	got, err := c.fetcher.Fetch(ctx, req)
	if err != nil {
		return nil, err
	}
	fresh.response, fresh.answered = detach(got, true), time.Now()
	switch got.Outcome {
	case fetch.Unchanged:
		fresh.Resource, fresh.response = old.Resource, old.response
	case fetch.OK:
		fresh.Validators, fresh.Content = got.Validators, hashPage(fresh.response)
	case fetch.Redirect, fetch.Gone:
		fresh.Content = sha256.Sum256(fmt.Append(nil, got.Status, got.Location))
	}
	return fresh, nil
}
