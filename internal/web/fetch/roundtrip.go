package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/percolator/internal/bytesize"
)

const (
	maxHeaderBytes = 256 << 10
	maxDrainBytes  = 64 << 10 // an unwanted body up to this size is cheaper to read than a new connection
)

var errTimedOut = errors.New("timed out")

// clock times one request, and ends its context at the limit.
type clock struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
	start  time.Time
}

func startClock(parent context.Context, limit time.Duration) *clock {
	ctx, cancel := context.WithCancelCause(parent)
	return &clock{ctx, cancel, time.AfterFunc(limit, func() { cancel(errTimedOut) }), limit, time.Now()}
}

func (c *clock) stop() {
	c.timer.Stop()
	c.cancel(nil)
}

func (c *clock) timedOut() bool { return errors.Is(context.Cause(c.ctx), errTimedOut) }

// acquire waits for room. That is not the server's fault, so the clock stops meanwhile.
func (c *clock) acquire(s *semaphore.Weighted, n int64) error {
	if s.TryAcquire(n) {
		return nil
	}
	c.timer.Stop()
	spent := time.Since(c.start)
	err := s.Acquire(c.ctx, n)
	c.start = time.Now().Add(-spent)
	c.timer.Reset(c.limit - spent)
	return err
}

// send sends one request and reads its response.
func (c *Client) send(ctx context.Context, call *call) result {
	clock := startClock(ctx, c.options.Timeout)
	defer clock.stop()
	resp, err := c.roundTrip(newRequest(clock.ctx, call), call)
	if err != nil && clock.timedOut() {
		got := resultOf(Failed, 0, fmt.Sprintf("timed out: no answer within %s", c.options.Timeout))
		got.fault = silent
		return got
	} else if err != nil {
		return failure(err)
	}
	defer resp.Body.Close()

	got := interpret(call, resp)
	if got.Outcome == OK && !call.Probe && call.method == http.MethodGet {
		got = c.withBody(got, call, resp, clock)
		got.Elapsed = time.Since(clock.start)
		return got
	}
	got.Elapsed = time.Since(clock.start)
	drain(resp, clock)
	return got
}

// drain reads a short body that is not wanted, to keep the connection. One of unknown length may be
// an endless stream, unless it is that of a redirect or an error.
func drain(resp *http.Response, clock *clock) {
	if resp.Body != http.NoBody && resp.ContentLength <= maxDrainBytes && (resp.ContentLength >= 0 || resp.StatusCode >= 300) {
		clock.timer.Reset(min(250*time.Millisecond, clock.limit))
		_, _ = io.CopyN(io.Discard, resp.Body, maxDrainBytes+1)
	}
}

func newRequest(ctx context.Context, call *call) *http.Request {
	header := call.host.header // shared, since net/http only reads it
	if call.ETag != "" || call.LastModified != "" || call.cookies != "" {
		header = maps.Clone(header)
	}
	if call.ETag != "" {
		header["If-None-Match"] = []string{call.ETag}
	} else if call.method == http.MethodHead {
		header["Accept-Encoding"] = []string{"identity"} // so that the answer has the page's own length
	}
	if call.cookies != "" {
		header["Cookie"] = []string{strings.TrimPrefix(header.Get("Cookie")+"; "+call.cookies, "; ")}
	}
	return (&http.Request{Method: call.method, URL: requestURL(call.URL), Host: header.Get("Host"), Header: header}).WithContext(ctx)
}

// withBody completes a good result with its body.
func (c *Client) withBody(got result, call *call, resp *http.Response, clock *clock) result {
	b := &buffer{memory: c.memory, shares: &call.host.reading, clock: clock}
	err := c.readBody(b, call, resp)
	if err != nil {
		b.release()
	}
	switch {
	case errors.Is(err, errTooLarge) && call.purpose != forRobots:
		got.TooLarge, got.Reason = true, "the body is over the limit of "+bytesize.Format(c.bodyLimit(call))
		return got
	case err != nil && clock.timedOut():
		return c.bodyFailure(got.Status, errTimedOut)
	case err != nil:
		return c.bodyFailure(got.Status, err)
	case got.ETag == "" && got.LastModified == "" && isChallengePage(b.bytes):
		b.release()
		return challenge(got.Status)
	}
	got.Body, got.release = b.bytes, b.release
	if got.ETag != "" || got.LastModified != "" {
		got.Length = int64(len(got.Body))
	}
	if got.ContentType == "" {
		got.ContentType, _, _ = strings.Cut(http.DetectContentType(got.Body), ";") // its charset is only a guess
	}
	return got
}
