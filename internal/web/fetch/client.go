package fetch

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/percolator/internal/web/urlkey"
)

// Client is the Fetcher for the web.
type Client struct {
	options     Options
	network     *network
	hosts       *hostTable
	connections *semaphore.Weighted
	memory      *memory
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
		hosts:       newHostTable(options, rules),
		connections: semaphore.NewWeighted(int64(options.MaxConnections)),
		memory:      newMemory(),
	}, nil
}

// Close closes the idle connections.
func (c *Client) Close() { c.network.close() }

// Connections returns how many concurrent fetches the host of key can use.
func (c *Client) Connections(key string) int { return c.hosts.ruleFor(urlkey.Origin(key)).Connections }

// Fetch requests one URL, waiting for its host's turn and trying again after a brief fault. It never
// waits out a long rest: it returns NotAsked. The error is that of ctx, once it has ended.
func (c *Client) Fetch(ctx context.Context, req Request) (Response, error) {
	got := c.walk(ctx, call{Request: req})
	if err := ctx.Err(); err != nil {
		got.Release()
		return Response{}, err
	}
	return got.Response, nil
}

// call is a request for one URL, on its way to a host.
type call struct {
	Request
	purpose  purpose
	cookies  string // from the chain's jar
	host     *host
	interval time.Duration // to leave before the host's next request
	method   string
}

type purpose uint8

const (
	forPage   purpose = iota
	forRobots         // does not wait for the host's interval, and may be cut short
	forHealth         // asks a witness, once, whether the host is well
)

func (c *call) guarded() bool { return !c.Named && !c.host.allowPrivate }

// result is a Response with what the client needs to decide on its next step.
type result struct {
	Response
	fault      fault
	setCookies []string // of a redirect
}

func resultOf(outcome Outcome, status int, reason string) result {
	return result{Response: Response{Outcome: outcome, Status: status, Reason: reason}}
}

func notAsked(why string, retryAt time.Time) result {
	return result{Response: Response{Outcome: Failed, NotAsked: true, Reason: "not asked: " + why, RetryAt: retryAt}}
}

// fetchOne fetches one URL, if the address guard and robots.txt permit.
func (c *Client) fetchOne(ctx context.Context, call call) result {
	call.host = c.hosts.acquire(urlkey.Origin(call.URL))
	defer c.hosts.release(call.host)
	if call.guarded() && isPrivateName(urlkey.Hostname(call.URL)) {
		return failure(errPrivateAddress)
	}
	call.method, call.interval = http.MethodGet, call.host.interval()
	target := urlkey.RequestTarget(call.URL)
	if call.purpose != forRobots && !call.IgnoreRobots && target != robotsPath {
		file, err := c.robotsFor(ctx, &call)
		switch {
		case err != nil:
			return failure(err)
		case file.failure.Outcome != 0:
			return file.failure
		case !file.Allows(target):
			return resultOf(Blocked, 0, "robots.txt forbids it")
		}
		call.interval = max(call.interval, file.Delay)
	}
	if call.purpose == forPage {
		if err := c.checkHealth(ctx, &call); err != nil {
			return failure(err)
		}
	}
	return c.revalidate(ctx, &call)
}

// tryQuickly makes a call, and repeats it while a quick try may help.
func (c *Client) tryQuickly(ctx context.Context, call *call) result {
	h, start := call.host, time.Now()
	for try := 1; ; try++ {
		got := c.tryOnce(ctx, call)
		if got.NotAsked || got.Withdrawn || got.Outcome == Blocked || ctx.Err() != nil {
			return got
		}
		if got.fault == throttled && got.RetryAt.IsZero() {
			got.RetryAt = time.Now().Add(500 * time.Millisecond << min(try-1, 5))
		}
		if !h.note(call, &got, start, try, c.options.Tries) {
			return got
		}
		if got.fault != throttled && sleep(ctx, 50*time.Millisecond<<min(2*(try-1), 6)) != nil {
			return got
		}
	}
}

// tryOnce waits for the host's turn and sends the call, unless the host is not to be asked now.
func (c *Client) tryOnce(ctx context.Context, call *call) result {
	for {
		// The turn is taken with a connection in hand, or requests that queued for one would leave together.
		if err := c.connect(ctx, call); err != nil {
			return failure(err)
		}
		wait, refusal := call.host.takeTurn(call)
		if wait == 0 && refusal == nil {
			defer c.disconnect(call)
			return c.send(ctx, call)
		}
		c.disconnect(call)
		if refusal != nil {
			return *refusal
		}
		if err := whileWanted(ctx, call, func(ctx context.Context) error { return sleep(ctx, wait) }); err != nil {
			return failure(err)
		}
	}
}
