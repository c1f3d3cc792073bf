package fetch

import (
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"

	"example.com/percolator/internal/web/internal/cache"
	"example.com/percolator/internal/web/urlkey"
)

// host is what the client knows of one origin.
type host struct {
	hostRule
	origin string
	users  int // guarded by the table's mutex

	connections    *semaphore.Weighted
	fetchingRobots *semaphore.Weighted
	checkingHealth *semaphore.Weighted
	reading        shares

	robots  atomic.Pointer[robotsFile]
	lenient atomic.Bool // it needs the lenient transport

	headWorked, headUseless atomic.Bool

	mu sync.Mutex
	pace
	health
}

func (h *host) interval() time.Duration {
	if h.Rate <= 0 {
		return 0
	}
	return restOf(1 / h.Rate)
}

// hostTable holds every host in use, and as many idle ones as fit in its memory.
type hostTable struct {
	politeness Politeness
	header     http.Header // sent to every host
	rules      map[string]hostRule

	mu     sync.Mutex
	inUse  map[string]*host
	recent *otter.Cache[string, *host]
}

func newHostTable(options Options, rules map[string]hostRule) *hostTable {
	return &hostTable{
		politeness: options.Politeness,
		header: http.Header{
			"User-Agent":      {options.UserAgent},
			"Accept":          {"text/html,application/xhtml+xml,*/*;q=0.8"},
			"Accept-Encoding": {"gzip, deflate, br, zstd"},
		},
		rules:  rules,
		inUse:  map[string]*host{},
		recent: cache.New(64<<20, hostSize),
	}
}

func (t *hostTable) newHost(origin string) *host {
	rule := t.ruleFor(origin)
	header := t.header
	if len(rule.header) > 0 {
		header = maps.Clone(header)
		maps.Copy(header, rule.header)
	}
	rule.header = header
	return &host{
		hostRule:       rule,
		origin:         strings.Clone(origin),
		connections:    semaphore.NewWeighted(int64(rule.Connections)),
		fetchingRobots: semaphore.NewWeighted(1),
		checkingHealth: semaphore.NewWeighted(1),
		reading:        newShares(),
	}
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
			h = t.newHost(origin)
		}
		t.inUse[h.origin] = h
	}
	h.users++
	return h
}

func (t *hostTable) release(h *host) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h.users--
	if h.users > 0 {
		return
	}
	delete(t.inUse, h.origin)
	t.recent.Set(h.origin, h)
}

func hostSize(_ string, h *host) int {
	size := 2 << 10
	if file := h.robots.Load(); file != nil {
		size += file.Size
	}
	return size
}
