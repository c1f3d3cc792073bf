// Package render shows pages as headless Chromium does. The browser has no network of its own: each
// of its requests is answered by another Fetcher, or refused.
package render

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/internal/web/fetch"
)

// Options configure a Renderer. A zero field takes its default.
type Options struct {
	Path    string        // of Chromium, as for Find
	Tabs    int           // pages rendered at once: 2
	Timeout time.Duration // for one page, less its waits for the network: 30 s
}

// pageBudget bounds the bytes of pages that wait for a tab, and again of those that wait for Release.
const pageBudget = 64 << 20

// Renderer is a Fetcher that renders the HTML pages of requests with Render set.
//
// The first of a rendered page's Resources is the page itself. A request that brings them back gets
// Unchanged while they all are; one that brings none is rendered unless its validators hold.
type Renderer struct {
	inner     fetch.Fetcher
	options   Options
	browser   *browser
	resources *resourceCache

	tabs, waiting, finished *semaphore.Weighted
}

// New returns a Renderer that gets everything from inner. It starts Chromium when a page needs it.
func New(inner fetch.Fetcher, options Options) *Renderer {
	options.Tabs = cmp.Or(options.Tabs, 2)
	options.Timeout = cmp.Or(options.Timeout, 30*time.Second)
	return &Renderer{
		inner:     inner,
		options:   options,
		browser:   &browser{path: options.Path, flags: offlineFlags},
		resources: newResourceCache(inner),
		tabs:      semaphore.NewWeighted(int64(options.Tabs)),
		waiting:   semaphore.NewWeighted(pageBudget),
		finished:  semaphore.NewWeighted(pageBudget),
	}
}

// Connections is that of the inner Fetcher.
func (r *Renderer) Connections(key string) int { return r.inner.Connections(key) }

// Close stops the browser, and closes the inner Fetcher.
func (r *Renderer) Close() {
	r.browser.close()
	r.inner.Close()
}

// Fetch fetches a page, and renders it if it or anything that it loaded has changed. A page that
// cannot be rendered is a passing failure.
func (r *Renderer) Fetch(ctx context.Context, req fetch.Request) (fetch.Response, error) {
	if !req.Render {
		return r.inner.Fetch(ctx, req)
	}
	page, err := r.inner.Fetch(ctx, forDocument(req))
	if err != nil || req.Probe {
		return page, err
	}
	sameAsLast := len(req.Resources) > 0 &&
		(page.Outcome == fetch.Unchanged || isHTML(page) && hashPage(page) == req.Resources[0].Content)
	if !sameAsLast && !isHTML(page) {
		return page, nil
	}
	// From here on the inner Fetcher is asked for more, so its memory must not be held. A page for
	// which there is no room here is dropped, and downloaded again.
	size := min(int64(len(page.Body)), pageBudget)
	held := isHTML(page) && r.waiting.TryAcquire(size)
	if held {
		defer r.waiting.Release(size)
	}
	page = detach(page, held)
	if sameAsLast {
		current, same, err := r.resources.check(ctx, req)
		if err != nil {
			return failed(ctx, page, err)
		}
		if same {
			page.Outcome, page.Body, page.Resources = fetch.Unchanged, nil, current
			return page, nil
		}
	}
	if !held {
		return r.downloadAndRender(ctx, req, max(size, page.Length, 64<<10))
	}
	return r.render(ctx, req, page)
}

// downloadAndRender first waits for room for a page that had this size when it was last seen.
func (r *Renderer) downloadAndRender(ctx context.Context, req fetch.Request, size int64) (fetch.Response, error) {
	size = min(size, pageBudget)
	if err := r.waiting.Acquire(ctx, size); err != nil {
		return fetch.Response{}, err
	}
	defer r.waiting.Release(size)
	req.Validators = fetch.Validators{}
	page, err := r.inner.Fetch(ctx, forDocument(req))
	if err != nil || !isHTML(page) {
		return page, err
	}
	return r.render(ctx, req, detach(page, true))
}

// detach releases a response, and returns it with a body of its own or with none.
func detach(resp fetch.Response, keepBody bool) fetch.Response {
	defer resp.Release()
	if keepBody {
		resp.Body = bytes.Clone(resp.Body)
	} else {
		resp.Body = nil
	}
	return resp
}

func (r *Renderer) render(ctx context.Context, req fetch.Request, page fetch.Response) (fetch.Response, error) {
	if err := r.tabs.Acquire(ctx, 1); err != nil {
		return fetch.Response{}, err
	}
	defer r.tabs.Release(1)
	if req.Wanted != nil && !req.Wanted(req.URL) {
		return fetch.Response{Withdrawn: true}, nil
	}
	key, route := cutRoute(req.URL)
	if len(page.Hops) > 0 {
		key = page.Hops[len(page.Hops)-1]
	}
	dom, loaded, err := r.show(ctx, req, key, route, page)
	if is[browserLost](err) { // perhaps through another page's fault
		dom, loaded, err = r.show(ctx, req, key, route, page)
	}
	if err != nil {
		return failed(ctx, page, err)
	}
	if gone, missing := missingRoute(route, loaded); missing {
		return gone, nil
	}
	size := min(int64(len(page.Body)+len(dom)), pageBudget)
	if err := r.finished.Acquire(ctx, size); err != nil {
		return fetch.Response{}, err
	}
	page.OnRelease(sync.OnceFunc(func() { r.finished.Release(size) }))
	page.Rendered = dom
	page.Resources = []fetch.Resource{{URL: key, Content: hashPage(page)}}
	for _, url := range slices.Sorted(maps.Keys(loaded)) {
		page.Resources = append(page.Resources, loaded[url].Resource)
	}
	return page, nil
}

func failed(ctx context.Context, page fetch.Response, err error) (fetch.Response, error) {
	if ctx.Err() != nil {
		return fetch.Response{}, ctx.Err()
	}
	return fetch.Response{Outcome: fetch.Failed, Status: page.Status, Reason: "not rendered: " + err.Error(), Hops: page.Hops}, nil
}

func isHTML(page fetch.Response) bool {
	essence, _, _ := strings.Cut(page.ContentType, ";")
	return page.Outcome == fetch.OK && len(page.Body) > 0 && (essence == "text/html" || essence == "application/xhtml+xml")
}

// hashPage hashes what of a good answer decides how a browser reads it.
func hashPage(resp fetch.Response) digest.Hash {
	body := sha256.Sum256(resp.Body)
	return sha256.Sum256(append(body[:], resp.ContentType...))
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
