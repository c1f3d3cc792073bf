package fetch

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/percolator/internal/web/urlkey"
)

// A host that is down should be left in peace, but a run of failures does not show that it is: pages
// are fetched in order, so one broken section fails hundreds of times in a row. Hence:
//
//  1. Failed pages with no good answer between them add up to strikes, and mark out a failing area.
//  2. At strikesToCheck, the next request in that area first asks witnesses: pages that answered
//     before, and the home page. One good answer clears the strikes.
//  3. Otherwise the area rests, and its pages are NotAsked. A page outside it is still asked, and
//     either clears the strikes or widens the area.
//
// A host that takes no connections needs no witness, and rests as a whole.
const (
	strikesToStopRetrying = 16
	strikesToCheck        = 256
	maxFailingSections    = 8
	downTime              = time.Minute // how long an area rests, unless Retry-After says longer
	excuseTime            = 10 * time.Minute
)

// fault is the kind of a passing failure.
type fault uint8

const (
	noFault     fault = iota // the host is well, whatever it said of the page
	serverError              // 5xx, or an answer that broke off
	silent                   // no answer in time
	throttled                // 429, or 503 with Retry-After
	banned                   // the same, for longer than longRest
	unreachable              // no connection
	noProxy                  // no connection, which says nothing of the host
)

// The less a fault can be one page's own, or the more it costs, the more it weighs.
var strikesFor = [...]int{serverError: 1, silent: 16, throttled: 64, banned: 128, unreachable: 64, noProxy: 64}

func (f fault) isThrottling() bool { return f == throttled || f == banned }
func (f fault) isHostWide() bool   { return f == unreachable || f == noProxy }

// health is what a host's recent answers say of it.
type health struct {
	outage *outage // nil after a good answer

	lastGood, shortestGood string // the keys of witnesses
	lastGoodAt             time.Time

	// Throttling under this prefix is the pages' own, since a witness got through, and pauses no others.
	excused      string
	excusedUntil time.Time
}

// outage is a run of failures.
type outage struct {
	strikes  int
	prefix   string   // common to the keys that failed
	sections []string // the first segments of their paths
	lastKey  string
	lastAt   time.Time
	last     result
	rest     result // what the area's pages get, until its RetryAt
}

func section(key string) string {
	target := urlkey.RequestTarget(urlkey.Dir(key))
	return target[:strings.IndexByte(target[1:], '/')+1]
}

// covers reports whether key is in the failing area.
func (o *outage) covers(key string) bool {
	return o.last.fault.isHostWide() ||
		strings.HasPrefix(key, o.prefix) && (len(o.sections) == maxFailingSections || slices.Contains(o.sections, section(key)))
}

func (o *outage) add(key string, got *result) {
	now := time.Now()
	if (key != o.lastKey || got.fault.isHostWide()) && !o.rest.RetryAt.After(now) { // one page alone never condemns a host
		o.strikes += strikesFor[got.fault]
	}
	o.lastKey, o.lastAt, o.last = key, now, *got
	for !strings.HasPrefix(key, o.prefix) {
		o.prefix = o.prefix[:len(o.prefix)-1]
	}
	if s := section(key); len(o.sections) < maxFailingSections && !slices.Contains(o.sections, s) {
		o.sections = append(o.sections, s)
	}
	if got.fault.isHostWide() && o.strikes >= strikesToCheck {
		o.startRest()
	}
}

func (o *outage) startRest() {
	o.strikes = strikesToCheck - 1 // after the rest, pages are asked until one more fails
	o.rest = notAsked("the host is failing ("+o.last.Reason+")", time.Now().Add(downTime))
	switch {
	case o.last.fault.isThrottling():
		o.rest.Reason, o.rest.Wall = "not asked: the host asks for a rest ("+o.last.Reason+")", o.last.Wall
		if o.last.RetryAt.After(o.rest.RetryAt) {
			o.rest.RetryAt = o.last.RetryAt
		}
	case o.last.fault == unreachable:
		o.rest.Reason, o.rest.HostDown = "not asked: the host is down ("+o.last.Reason+")", true
	}
}

// forgetBefore drops an outage from before a user asked, unless the host itself asked for the rest.
func (h *health) forgetBefore(since time.Time) {
	if o := h.outage; o != nil && o.lastAt.Before(since) && o.last.fault != banned {
		h.outage = nil
	}
}

func (h *health) resting(call *call, now time.Time) bool {
	o := h.outage
	return o != nil && o.rest.RetryAt.After(now) && call.purpose == forPage && o.covers(call.URL)
}

// note takes in the result of one try at a call that began at start, and reports whether to try again.
func (h *host) note(call *call, got *result, start time.Time, try, tries int) (again bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	excused := h.excused != "" && strings.HasPrefix(call.URL, h.excused) && time.Now().Before(h.excusedUntil)
	switch got.fault {
	case noFault:
		if call.purpose != forRobots { // which a front server often answers for a dead site
			h.noteGood(call.URL, got, excused)
		}
		return false
	case throttled, banned:
		if excused {
			return false
		}
		if got.fault == throttled {
			h.pause(got.RetryAt)
			othersGetThrough := h.lastGoodAt.After(start) && time.Since(start) < longRest
			again = try < tries || try < 2*tries && othersGetThrough
		}
	case silent: // waiting out another time-out is not quick
	default:
		again = try < tries && (h.outage == nil || h.outage.strikes < strikesToStopRetrying)
	}
	if call.purpose == forHealth {
		return false
	}
	if !again && call.purpose == forPage {
		h.noteFailure(call.URL, got)
	}
	return again
}

func (h *host) noteGood(key string, got *result, excused bool) {
	h.outage, h.lastGoodAt = nil, time.Now()
	h.backOff = (h.backOff * 7 / 8).Truncate(time.Millisecond)
	if excused {
		h.excused = ""
	}
	if got.Outcome == OK || got.Outcome == Unchanged {
		h.lastGood = key
		if h.shortestGood == "" || len(key) < len(h.shortestGood) {
			h.shortestGood = key
		}
	}
}

func (h *host) noteFailure(key string, got *result) {
	if h.outage == nil {
		h.outage = &outage{prefix: key}
	}
	h.outage.add(key, got)
	if h.lastGood == key {
		h.lastGood = ""
	}
	if h.shortestGood == key {
		h.shortestGood = ""
	}
}

// suspectedOutage returns the outage that must be checked before call is sent, if any, and its witnesses.
func (h *host) suspectedOutage(call *call) (*outage, []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.forgetBefore(call.Since)
	o := h.outage
	if o == nil || o.strikes < strikesToCheck || !o.covers(call.URL) {
		return nil, nil
	}
	// If a page of the area that was just served is throttled too, the limit is on us. The home page
	// may come from a cache that knows nothing of it.
	if o.last.fault.isThrottling() && h.lastGood != "" && o.covers(h.lastGood) {
		return o, []string{h.lastGood}
	}
	witnesses := slices.DeleteFunc([]string{h.lastGood, h.shortestGood, h.origin + "/"}, func(key string) bool { return key == "" })
	return o, slices.Compact(witnesses)
}

// checkHealth settles a suspected outage that covers call. One caller asks the witnesses while the others wait.
func (c *Client) checkHealth(ctx context.Context, page *call) error {
	h := page.host
	if o, _ := h.suspectedOutage(page); o == nil {
		return nil
	}
	if err := acquire(ctx, page, h.checkingHealth); err != nil {
		return err
	}
	defer h.checkingHealth.Release(1)
	o, witnesses := h.suspectedOutage(page)
	if o == nil {
		return nil
	}
	well := slices.ContainsFunc(witnesses, func(key string) bool {
		req := page.onward(key)
		req.Probe, req.Patient = true, false
		got := c.fetchOne(ctx, call{Request: req, purpose: forHealth})
		return got.Status != 0 && got.fault == noFault
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !well {
		o.startRest()
	} else if o.last.fault.isThrottling() && o.prefix != h.origin+"/" {
		h.excused, h.excusedUntil = o.prefix, time.Now().Add(excuseTime)
	}
	return nil
}
