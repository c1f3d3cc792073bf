package fetch

import (
	"context"
	"time"

	"example.com/percolator/internal/web/robots"
	"example.com/percolator/internal/web/urlkey"
)

const (
	robotsPath     = "/robots.txt"
	robotsLifetime = time.Hour
)

// robotsFile is the result of asking an origin for its robots.txt.
type robotsFile struct {
	robots.Rules
	failure        Response // what every page gets while the file is unreachable
	asked, expires time.Time
}

func (f *robotsFile) fresh(since time.Time) bool {
	return f != nil && !f.asked.Before(since) && time.Now().Before(f.expires)
}

// robotsFor returns a fresh robots.txt for h. One caller fetches it while the others wait.
func (c *Client) robotsFor(ctx context.Context, h *host, req Request) *robotsFile {
	if file := h.robots.Load(); file.fresh(req.Since) {
		return file
	}
	if err := h.fetchingRobots.acquire(ctx); err != nil {
		return &robotsFile{failure: failure(err).Response}
	}
	defer h.fetchingRobots.release()
	file := h.robots.Load()
	if !file.fresh(req.Since) {
		file = c.fetchRobots(ctx, Request{URL: h.origin + robotsPath, Named: req.Named, Since: req.Since})
		// The guard's refusal is about this request: the next may be for a host named since.
		if ctx.Err() == nil && file.failure.Outcome != Blocked {
			h.robots.Store(file)
		}
	}
	return file
}

func (c *Client) fetchRobots(ctx context.Context, req Request) *robotsFile {
	now := time.Now()
	file := &robotsFile{asked: now, expires: now.Add(robotsLifetime)}
	var last string
	got := follow(req, func(hop Request) answer {
		h := c.hosts.acquire(urlkey.Origin(hop.URL))
		defer c.hosts.release(h)
		last = hop.URL
		return c.tryQuickly(ctx, call{Request: hop, host: h, robots: true})
	})
	switch {
	case got.Outcome == OK:
		file.Rules = robots.Parse(got.Body, robots.ProductToken(c.options.UserAgent))
	case got.Outcome == Blocked && last == req.URL:
		file.failure = got.Response
	case got.Outcome == Blocked, got.Outcome == Failed && !deniesAccess(got.Status):
		if file.expires = got.RetryAt; got.RetryAt.IsZero() {
			file.expires = time.Now().Add(downTime)
		}
		file.failure = Response{Outcome: Failed, Reason: got.Reason + " (on asking for robots.txt)", RetryAt: file.expires}
	}
	return file // after any other answer there is no robots.txt, and all is allowed
}
