// Package fetch requests pages politely and safely.
package fetch

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"example.com/percolator/internal/web/urlkey"
)

// MaxRedirects is the longest chain of redirects that is followed.
const MaxRedirects = 20

// Request asks for one URL.
type Request struct {
	URL                string // a key
	ETag, LastModified string // from an earlier Response, to make the request conditional
	Named              bool   // the user named this hostname, so it may have a private address
	IgnoreRobots       bool

	// Probe only checks that the URL exists: redirects are followed and no body is kept. Named and
	// IgnoreRobots hold only while the hostname stays the same.
	Probe bool

	// Since is when the user asked. A robots.txt, or a verdict that the host is down, from before then
	// is stale. Zero leaves them to age.
	Since time.Time
}

// Outcome is the kind of answer that a fetch got.
type Outcome uint8

// The outcomes.
const (
	OK        Outcome = iota + 1 // 2xx
	Unchanged                    // 304
	Redirect                     // 3xx with a Location
	Gone                         // a lasting 4xx, or another lasting fault
	Failed                       // a passing failure
	Blocked                      // by robots.txt or the address guard
)

func (o Outcome) String() string {
	return [...]string{"none", "ok", "unchanged", "redirect", "gone", "failed", "blocked"}[o]
}

// Response is the result of a fetch.
type Response struct {
	Outcome            Outcome
	Status             int    // 0 if the URL gave no answer
	Reason             string // in words, and the same whenever the cause is
	Body               []byte // decoded
	ContentType        string // sniffed if the server sent none
	Location           string // a key; empty if the redirect leaves the web
	Fragment           string // of the Location, with its #
	ETag, LastModified string // empty when it is unsafe to reuse them
	RetryAt            time.Time

	// NewCookie marks a redirect that set a cookie which the client lacked. A target that redirected
	// here may now answer otherwise.
	NewCookie bool
}

// Client fetches politely. It is safe for concurrent use.
type Client struct {
	options     Options
	network     *network
	hosts       *hostTable
	cookies     *cookies
	connections semaphore
	largeBodies semaphore
	header      http.Header // sent with every request
}

// NewClient returns a Client that takes its proxies from the environment.
func NewClient(options Options) (*Client, error) {
	options = options.withDefaults()
	rules, err := options.hostRules()
	if err != nil {
		return nil, err
	}
	network, err := newNetwork(options)
	if err != nil {
		return nil, err
	}
	return &Client{
		options:     options,
		network:     network,
		hosts:       newHostTable(options.Politeness, rules),
		cookies:     newCookies(),
		connections: make(semaphore, options.MaxConnections),
		largeBodies: make(semaphore, maxLargeBodies),
		header: http.Header{
			"User-Agent":      {options.UserAgent},
			"Accept":          {"text/html,application/xhtml+xml,*/*;q=0.8"},
			"Accept-Encoding": {"gzip, deflate, br, zstd"},
		},
	}, nil
}

// Close closes the idle connections.
func (c *Client) Close() { c.network.close() }

// Connections returns how many concurrent fetches the host of key can use.
func (c *Client) Connections(key string) int { return c.hosts.ruleFor(urlkey.Origin(key)).Connections }

// Fetch requests one URL, waiting for its host's turn and trying again after a brief fault. It never
// waits out a long rest: it returns Failed with RetryAt. The error is that of ctx, once it has ended.
func (c *Client) Fetch(ctx context.Context, req Request) (Response, error) {
	var got answer
	if req.Probe {
		got = follow(req, func(hop Request) answer { return c.fetchPage(ctx, hop) })
	} else {
		got = c.fetchPage(ctx, req)
	}
	if err := ctx.Err(); err != nil {
		return Response{}, err
	}
	return got.Response, nil
}

// follow fetches along a chain of redirects, and returns the last answer.
func follow(req Request, fetch func(Request) answer) (got answer) {
	first := req
	for range MaxRedirects + 1 {
		if got = fetch(req); got.Location == "" {
			return got
		}
		same := urlkey.Hostname(got.Location) == urlkey.Hostname(first.URL)
		req = Request{
			URL: got.Location, Probe: first.Probe, Since: first.Since,
			Named: first.Named && same, IgnoreRobots: first.IgnoreRobots && same,
		}
	}
	return refusal(Gone, got.Status, fmt.Sprintf("a redirect loop, or more redirects than the limit of %d", MaxRedirects))
}

// fetchPage fetches a URL, and again if it redirected only to hand out a cookie.
func (c *Client) fetchPage(ctx context.Context, req Request) answer {
	const maxBounces = 3
	got := c.fetchIfAllowed(ctx, req)
	for i := 0; i < maxBounces && c.bouncesBack(ctx, req, got); i++ {
		got = c.fetchIfAllowed(ctx, req)
	}
	if got.Location == req.URL {
		return refusal(Gone, got.Status, "a redirect loop: the page redirects to itself")
	}
	return got
}

// bouncesBack reports whether a redirect leads back to its own URL, with a cookie set on the way. It
// looks one step ahead only on a sign of that, since the step costs a request.
func (c *Client) bouncesBack(ctx context.Context, req Request, got answer) bool {
	switch {
	case got.Location == req.URL:
		return got.setCookie
	case got.Location == "", req.Probe, urlkey.Hostname(got.Location) != urlkey.Hostname(req.URL),
		got.Status == http.StatusMovedPermanently, got.Status == http.StatusPermanentRedirect:
		return false
	}
	_, query, _ := strings.Cut(got.Location, "?")
	if !got.NewCookie && !strings.Contains(urlkey.PercentDecode(query), urlkey.RequestTarget(req.URL)) {
		return false
	}
	next := c.fetchIfAllowed(ctx, Request{URL: got.Location, Probe: true, Named: req.Named, IgnoreRobots: req.IgnoreRobots, Since: req.Since})
	return next.Location == req.URL && (got.NewCookie || next.NewCookie)
}

// fetchIfAllowed fetches a URL if robots.txt permits.
func (c *Client) fetchIfAllowed(ctx context.Context, req Request) answer {
	h := c.hosts.acquire(urlkey.Origin(req.URL))
	defer c.hosts.release(h)
	call := call{Request: req, host: h, interval: h.interval()}
	if call.guarded() && isPrivateName(urlkey.Hostname(req.URL)) {
		return failure(errPrivateAddress)
	}
	if !req.IgnoreRobots && urlkey.RequestTarget(req.URL) != robotsPath {
		file := c.robotsFor(ctx, h, req)
		if file.failure.Outcome != 0 {
			return answer{Response: file.failure}
		}
		if !file.Allows(urlkey.RequestTarget(req.URL)) {
			return refusal(Blocked, 0, "robots.txt forbids it")
		}
		call.interval = max(call.interval, file.Delay)
	}
	return c.tryQuickly(ctx, call)
}

// call is a Request on its way to a host.
type call struct {
	Request
	host     *host
	interval time.Duration // to leave before the host's next request
	robots   bool          // for robots.txt, which does not wait for that interval and may be cut short
}

func (c call) guarded() bool { return !c.Named && !c.host.allowPrivate }

// tryQuickly makes a call, and repeats it while a quick try may help.
func (c *Client) tryQuickly(ctx context.Context, call call) answer {
	h, start := call.host, time.Now()
	for try := 1; ; try++ {
		got, sent := c.tryOnce(ctx, call)
		if !sent || ctx.Err() != nil {
			return got
		}
		if got.fault == throttled {
			got.RetryAt = h.rest(got, try)
		}
		if !h.worthRetrying(got.fault, start, try, c.options.Tries) {
			h.record(got)
			return got
		}
		if got.fault != throttled && sleep(ctx, 50*time.Millisecond<<min(2*(try-1), 6)) != nil {
			return got
		}
	}
}

// tryOnce waits for the host's turn and makes one exchange, unless the host is not to be asked now.
func (c *Client) tryOnce(ctx context.Context, call call) (got answer, sent bool) {
	if err := call.host.connections.acquire(ctx); err != nil {
		return failure(err), false
	}
	defer call.host.connections.release()
	for {
		// The turn is taken with a connection in hand, or requests that queued for one would leave together.
		if err := c.connections.acquire(ctx); err != nil {
			return failure(err), false
		}
		wait, refused := call.host.takeTurn(call)
		if wait == 0 && refused == nil {
			defer c.connections.release()
			return c.exchange(ctx, call), true
		}
		c.connections.release()
		if refused != nil {
			return answer{Response: *refused}, false
		}
		if err := sleep(ctx, wait); err != nil {
			return failure(err), false
		}
	}
}

type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) error {
	if s.tryAcquire() { // spares the lock on a context that all callers share
		return nil
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s semaphore) tryAcquire() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s semaphore) release() { <-s }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
