package fetch

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	longRest = 30 * time.Second // only a Patient fetch waits longer for its turn, and none for a Retry-After
	maxRest  = 24 * time.Hour   // the most that Retry-After or a rate can ask
)

func restOf(seconds float64) time.Duration {
	return time.Duration(min(seconds, maxRest.Seconds()) * float64(time.Second))
}

// pace spaces the requests to one host.
type pace struct {
	next        time.Time     // when the rate allows another request
	pausedUntil time.Time     // by a short Retry-After
	backOff     time.Duration // the least interval: it doubles with each pause and fades with good answers
}

func (p *pace) pause(until time.Time) {
	if p.pausedUntil.Before(time.Now()) { // requests that were refused together count once
		p.backOff = min(max(2*p.backOff, 50*time.Millisecond), time.Second)
	}
	if until.After(p.pausedUntil) {
		p.pausedUntil = until
	}
}

// takeTurn claims the host's next request, or says how long to wait first, or refuses.
func (h *host) takeTurn(call *call) (wait time.Duration, refusal *result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	h.forgetBefore(call.Since)
	wait = h.next.Sub(now)
	switch {
	case h.resting(call, now):
		return 0, new(h.outage.rest)
	case h.pausedUntil.After(now):
		return h.pausedUntil.Sub(now), nil
	case call.purpose == forRobots:
		return 0, nil
	case wait > 0 && call.Patient: // a little longer, so that a user who waits too goes first
		return wait + min(wait/100, 20*time.Millisecond), nil
	case wait > longRest:
		return 0, new(notAsked("waiting for the host's Crawl-delay or rate limit", h.next))
	case wait > 0:
		return wait, nil
	}
	h.next = now.Add(max(call.interval, h.backOff))
	return 0, nil
}

var errWithdrawn = errors.New("no longer wanted")

// connect takes one of the host's connections and one of the client's, for a call that is still wanted.
func (c *Client) connect(ctx context.Context, call *call) error {
	if err := acquire(ctx, call, call.host.connections); err != nil {
		return err
	}
	if err := acquire(ctx, call, c.connections); err != nil {
		call.host.connections.Release(1)
		return err
	}
	if !call.wanted() {
		c.disconnect(call)
		return errWithdrawn
	}
	return nil
}

func (c *Client) disconnect(call *call) {
	c.connections.Release(1)
	call.host.connections.Release(1)
}

func acquire(ctx context.Context, call *call, s *semaphore.Weighted) error {
	if s.TryAcquire(1) {
		return nil
	}
	return whileWanted(ctx, call, func(ctx context.Context) error { return s.Acquire(ctx, 1) })
}

// whileWanted runs a wait, and ends it with errWithdrawn if the call stops being wanted.
func whileWanted(ctx context.Context, call *call, wait func(context.Context) error) error {
	if call.Wanted == nil {
		return wait(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	key, wanted, stopped := call.URL, call.Wanted, make(chan struct{})
	go func() {
		defer close(stopped)
		for sleep(ctx, time.Second) == nil {
			if !wanted(key) {
				cancel(errWithdrawn)
			}
		}
	}()
	err := wait(ctx)
	cancel(nil)
	<-stopped // Wanted is never called once the fetch has returned
	if err != nil {
		return context.Cause(ctx)
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
