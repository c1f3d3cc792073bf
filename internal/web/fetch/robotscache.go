package fetch

import (
	"context"
	"time"

	"example.com/percolator/internal/web/robots"
)

const (
	robotsPath     = "/robots.txt"
	robotsLifetime = time.Hour
)

// robotsFile is the result of asking an origin for its robots.txt.
type robotsFile struct {
	robots.Rules
	failure        result // what every page gets while the file is unreachable
	asked, expires time.Time
}

func (f *robotsFile) fresh(since time.Time) bool {
	return f != nil && !f.asked.Before(since) && time.Now().Before(f.expires)
}

// robotsFor returns a fresh robots.txt for a call's host. One caller fetches it while the others wait.
func (c *Client) robotsFor(ctx context.Context, call *call) (*robotsFile, error) {
	h := call.host
	if file := h.robots.Load(); file.fresh(call.Since) {
		return file, nil
	}
	if err := acquire(ctx, call, h.fetchingRobots); err != nil {
		return nil, err
	}
	defer h.fetchingRobots.Release(1)
	if file := h.robots.Load(); file.fresh(call.Since) {
		return file, nil
	}
	if !call.wanted() {
		return nil, errWithdrawn
	}
	file := c.fetchRobots(ctx, Request{URL: h.origin + robotsPath, Named: call.Named, Since: call.Since, Follow: true})
	// The guard's refusal is about this request: the next may be for a host named since.
	if ctx.Err() == nil && file.failure.Outcome != Blocked {
		h.robots.Store(file)
	}
	return file, ctx.Err()
}

func (c *Client) fetchRobots(ctx context.Context, req Request) *robotsFile {
	now := time.Now()
	file := &robotsFile{asked: now, expires: now.Add(robotsLifetime)}
	got := c.walk(ctx, call{Request: req, purpose: forRobots})
	defer got.Release()
	direct := len(got.Hops) == 1
	switch {
	case got.Outcome == OK:
		file.Rules = robots.Parse(got.Body, robots.ProductToken(c.options.UserAgent))
	case got.Outcome == Blocked && direct:
		file.failure = resultOf(Blocked, 0, got.Reason)
	case got.Outcome == Blocked, got.Outcome == Failed && !deniesAccess(got.Status):
		file.expires = got.RetryAt
		if got.RetryAt.IsZero() {
			file.expires = time.Now().Add(downTime)
		}
		file.failure = notAsked(got.Reason+" (on asking for robots.txt)", file.expires)
		file.failure.HostDown, file.failure.Wall = got.fault == unreachable && direct, got.Wall
	}
	return file // after any other answer there is no robots.txt, and all is allowed
}
