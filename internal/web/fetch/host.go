package fetch

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"example.com/percolator/internal/web/internal/cache"
	"example.com/percolator/internal/web/urlkey"
)

const (
	longRest = 30 * time.Second // a fetch fails rather than wait longer for its host
	maxRest  = 24 * time.Hour   // the most that Retry-After or Crawl-delay can ask
	downTime = time.Minute      // how long a host that is down is left alone
)

func restOf(seconds float64) time.Duration {
	return time.Duration(min(seconds, maxRest.Seconds()) * float64(time.Second))
}

// fault is the kind of a passing failure.
type fault uint8

const (
	noFault     fault = iota // the host is well, whatever it said of the page
	serverError              // 5xx, or an answer that broke off
	throttled                // 429, or 503 with Retry-After
	silent                   // no answer in time
	unreachable              // no connection
)

// Failed fetches with no good answer between them add up to strikes. The less a fault can be one
// page's own, the more it weighs, so that some bad pages never condemn the good ones.
var strikesFor = [...]int{serverError: 1, throttled: 16, silent: 16, unreachable: 64}

const (
	strikesToStopRetrying = 16
	strikesToBeDown       = 256
)

// host is what the client knows of one origin.
type host struct {
	hostRule
	origin         string
	users          int // guarded by the table's mutex
	connections    semaphore
	fetchingRobots semaphore
	robots         atomic.Pointer[robotsFile]

	mu         sync.Mutex
	next       time.Time     // when the rate allows another request
	backOff    time.Duration // the least interval: it doubles with each rest and fades with good answers
	lastGood   time.Time
	resting    Response // the answer that asked for a rest, until its RetryAt
	down       Response // the failure that showed the host to be down, until its RetryAt
	strikes    int
	lastStrike time.Time
}

func (h *host) interval() time.Duration {
	if h.Rate <= 0 {
		return 0
	}
	return restOf(1 / h.Rate)
}

// takeTurn claims the host's next request, or says how long to wait first, or refuses a long wait.
func (h *host) takeTurn(call call) (wait time.Duration, refused *Response) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	if h.lastStrike.Before(call.Since) {
		h.strikes, h.down = 0, Response{}
	}
	switch {
	case h.down.RetryAt.After(now):
		return 0, new(h.down)
	case h.resting.RetryAt.After(now.Add(longRest)):
		return 0, new(h.resting)
	case h.resting.RetryAt.After(now):
		return h.resting.RetryAt.Sub(now), nil
	case call.robots:
		return 0, nil
	case h.next.After(now.Add(longRest)):
		return 0, &Response{Outcome: Failed, Reason: "waiting for the host's Crawl-delay or rate limit", RetryAt: h.next}
	case h.next.After(now):
		return h.next.Sub(now), nil
	}
	h.next = now.Add(max(call.interval, h.backOff))
	return 0, nil
}

// rest stops all requests for as long as the answer asks, or backs off if it does not say.
func (h *host) rest(got answer, try int) time.Time {
	if got.RetryAt.IsZero() {
		got.RetryAt = time.Now().Add(500 * time.Millisecond << min(try-1, 5))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.resting.RetryAt.Before(time.Now()) { // requests that were refused together count once
		h.backOff = min(max(2*h.backOff, 50*time.Millisecond), time.Second)
	}
	if got.RetryAt.After(h.resting.RetryAt) {
		h.resting = got.Response
	}
	return h.resting.RetryAt
}

// worthRetrying reports whether a fetch that began at start should be tried again.
func (h *host) worthRetrying(f fault, start time.Time, try, tries int) bool {
	if f == noFault || f == silent { // waiting out another time-out is not quick
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if f == throttled && h.lastGood.After(start) { // other pages are getting through, so this one will
		tries *= 2
	}
	return try < tries && (f == throttled || h.strikes < strikesToStopRetrying)
}

// record notes how a fetch ended.
func (h *host) record(got answer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if got.fault == noFault {
		h.strikes, h.down, h.lastGood = 0, Response{}, time.Now()
		h.backOff = (h.backOff * 7 / 8).Truncate(time.Millisecond)
		return
	}
	h.lastStrike = time.Now()
	if h.strikes += strikesFor[got.fault]; h.strikes >= strikesToBeDown {
		h.down = got.Response
		h.down.RetryAt = h.lastStrike.Add(downTime)
	}
}

// hostTable holds every host in use, and as many idle ones as fit in its memory.
type hostTable struct {
	politeness Politeness
	rules      map[string]hostRule

	mu     sync.Mutex
	inUse  map[string]*host
	recent *otter.Cache[string, *host]
}

func newHostTable(politeness Politeness, rules map[string]hostRule) *hostTable {
	return &hostTable{politeness: politeness, rules: rules, inUse: map[string]*host{}, recent: cache.New(64<<20, hostSize)}
}

func (t *hostTable) ruleFor(origin string) hostRule {
	hostname := urlkey.Hostname(origin)
	rule, wider := t.rules[origin], t.rules[hostname]
	if len(rule.header) == 0 && wider.headerOrigin == origin {
		rule.header = wider.header
	}
	rule.allowPrivate = rule.allowPrivate || wider.allowPrivate
	defaults := remotePoliteness
	if urlkey.IsLoopback(hostname) {
		defaults = loopbackPoliteness
	}
	rule.Politeness = rule.or(wider.Politeness).or(t.politeness).or(defaults)
	return rule
}

func (t *hostTable) acquire(origin string) *host {
	t.mu.Lock()
	defer t.mu.Unlock()
	h, ok := t.inUse[origin]
	if !ok {
		if h, ok = t.recent.GetIfPresent(origin); !ok {
			rule := t.ruleFor(origin)
			h = &host{
				hostRule: rule, origin: strings.Clone(origin),
				connections: make(semaphore, rule.Connections), fetchingRobots: make(semaphore, 1),
			}
		}
		t.inUse[h.origin] = h
	}
	h.users++
	return h
}

func (t *hostTable) release(h *host) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if h.users--; h.users > 0 {
		return
	}
	delete(t.inUse, h.origin)
	t.recent.Set(h.origin, h)
}

func hostSize(_ string, h *host) int {
	size := 1 << 10
	if file := h.robots.Load(); file != nil {
		size += file.Size
	}
	return size
}
