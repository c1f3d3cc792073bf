package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// answer is a Response with what the client needs to decide on its next step.
type answer struct {
	Response
	fault     fault
	setCookie bool
}

func refusal(outcome Outcome, status int, reason string) answer {
	return answer{Response: Response{Outcome: outcome, Status: status, Reason: reason}}
}

var errTimedOut = errors.New("timed out")

// exchange sends one request and reads its response.
func (c *Client) exchange(parent context.Context, call call) answer {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	deadline := time.AfterFunc(c.options.Timeout, func() { cancel(errTimedOut) })
	defer deadline.Stop()

	req := c.newRequest(ctx, call)
	resp, err := c.network.roundTrip(req, call.guarded())
	if err != nil {
		if errors.Is(context.Cause(ctx), errTimedOut) {
			got := refusal(Failed, 0, fmt.Sprintf("timed out: no answer within %s", c.options.Timeout))
			got.fault = silent
			return got
		}
		return failure(err)
	}
	defer resp.Body.Close()

	got := interpret(call.Request, resp)
	if set := resp.Cookies(); len(set) > 0 {
		got.setCookie = true
		got.NewCookie = c.cookies.store(call.URL, req.URL, set) && got.Outcome == Redirect
	}
	if got.Outcome != OK || call.Probe {
		if 0 < resp.ContentLength && resp.ContentLength <= 64<<10 {
			deadline.Reset(min(time.Second, c.options.Timeout))
			_, _ = io.Copy(io.Discard, resp.Body) // only to keep the connection
		}
		return got
	}
	if got.Body, err = c.readBody(ctx, resp, call.robots, deadline); err != nil {
		if errors.Is(context.Cause(ctx), errTimedOut) {
			err = errTimedOut
		}
		return c.bodyFailure(resp.StatusCode, err)
	}
	if !strings.Contains(got.ContentType, "/") || textutil.MediaType(got.ContentType) == "*/*" {
		got.ContentType = textutil.MediaType(http.DetectContentType(got.Body)) // its charset is only a guess
	}
	return got
}

func (c *Client) newRequest(ctx context.Context, call call) *http.Request {
	header := maps.Clone(c.header)
	maps.Copy(header, call.host.header)
	if call.ETag != "" {
		header.Set("If-None-Match", call.ETag)
	}
	if call.LastModified != "" {
		header.Set("If-Modified-Since", call.LastModified)
	}
	req := (&http.Request{Method: http.MethodGet, URL: requestURL(call.URL), Host: header.Get("Host"), Header: header}).WithContext(ctx)
	c.cookies.addTo(req, call.URL)
	return req
}

// interpret reads the status and header of a response.
func interpret(req Request, resp *http.Response) answer {
	status := resp.StatusCode
	got := answer{Response: Response{Status: status}}
	switch {
	case status/100 == 2:
		got.Outcome, got.ContentType = OK, resp.Header.Get("Content-Type")
		got.ETag, got.LastModified = validators(resp.Header)
		return got
	case status == http.StatusNotModified && (req.ETag != "" || req.LastModified != ""):
		got.Outcome, got.ETag, got.LastModified = Unchanged, req.ETag, req.LastModified
		return got
	}
	got.Outcome, got.Reason = Failed, strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	location := resp.Header.Get("Location")
	switch {
	case status == http.StatusNotModified:
		got.Reason += ", though the request was not conditional"
	case status/100 == 3 && location == "":
		got.Outcome, got.Reason = Gone, got.Reason+" with no Location"
	case status/100 == 3:
		got.Outcome, location = Redirect, urlkey.EscapeHighBytes(location)
		if got.Location, _ = urlkey.Resolve(req.URL, location); got.Location == "" {
			got.Reason += " to something that is not an http or https URL"
		} else if i := strings.IndexByte(location, '#'); i >= 0 {
			got.Fragment = location[i:]
		}
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		got.fault, got.RetryAt = throttled, retryAfter(resp.Header)
		if got.RetryAt.IsZero() && status == http.StatusServiceUnavailable {
			got.fault = serverError
		}
	case status/100 == 5, status == http.StatusRequestTimeout, status == http.StatusMisdirectedRequest, status == http.StatusTooEarly:
		got.fault = serverError
	case status/100 == 4 && !deniesAccess(status) && status != http.StatusProxyAuthRequired:
		got.Outcome = Gone
	}
	return got
}

func deniesAccess(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// validators returns none for a response dated within a second of its Last-Modified: a second edit
// in that second could leave them as they are.
func validators(header http.Header) (etag, lastModified string) {
	etag, lastModified = header.Get("Etag"), header.Get("Last-Modified")
	modified, err := http.ParseTime(lastModified)
	switch {
	case err != nil:
		return etag, ""
	case serverTime(header).Sub(modified) <= time.Second:
		return "", ""
	}
	return etag, lastModified
}

func serverTime(header http.Header) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}

// retryAfter returns the end of the rest that a response asks for, on our clock, or the zero time.
func retryAfter(header http.Header) time.Time {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseFloat(value, 64)
	if date, dateErr := http.ParseTime(value); dateErr == nil {
		seconds, err = date.Sub(serverTime(header)).Seconds(), nil
	}
	if err == nil && seconds > 0 {
		return time.Now().Add(restOf(seconds))
	}
	return time.Time{}
}
