package fetch

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// revalidate fetches a call's URL, at the least cost that still shows any change to its validators.
//
// An ETag goes in If-None-Match. If-Modified-Since is never sent: a server answers it with 304 for an
// older file too, and for another length, and often with no header that would tell. So a page that has
// only a date is asked with HEAD, and its date and length are compared here.
func (c *Client) revalidate(ctx context.Context, call *call) result {
	// Where turns are scarce, a GET that is cut short beats a HEAD that a GET may have to follow.
	if call.ETag == "" && call.LastModified != "" && !call.Probe && call.interval < time.Second && !call.host.headUseless.Load() {
		return c.revalidateByHead(ctx, call)
	}
	got := c.tryQuickly(ctx, call)
	if got.Status == http.StatusNotModified && got.Outcome == Failed && call.ETag != "" {
		call.Validators = Validators{}
		return c.tryQuickly(ctx, call)
	}
	return got
}

// revalidateByHead believes HEAD only when it says that nothing has changed, since some servers
// refuse it, drop it or answer it carelessly.
func (c *Client) revalidateByHead(ctx context.Context, call *call) result {
	h := call.host
	call.method = http.MethodHead
	head := c.tryQuickly(ctx, call)
	if head.Outcome == Unchanged {
		h.headWorked.Store(true)
		return head
	}
	pageIsSilent := head.fault == silent && h.headWorked.Load() // so a GET would only time out too
	if head.Withdrawn || head.NotAsked || head.fault.isThrottling() || head.fault.isHostWide() || pageIsSilent {
		return head
	}
	call.method = http.MethodGet
	got := c.tryQuickly(ctx, call)
	if got.Validators == call.Validators {
		h.headUseless.Store(true)
	}
	return got
}

// confirmedBy reports whether a response shows that the version with these validators is current.
// A body of unknown length that is on its way anyhow is better read than trusted.
func (v Validators) confirmedBy(resp *http.Response) bool {
	etag, modified := resp.Header.Get("Etag"), resp.Header.Get("Last-Modified")
	if v.ETag != "" {
		// A server that compresses a page weakens its ETag, but not in a 304.
		return resp.StatusCode == http.StatusNotModified &&
			(etag == "" || strings.TrimPrefix(etag, "W/") == strings.TrimPrefix(v.ETag, "W/")) &&
			(modified == "" || v.LastModified == "" || modified == v.LastModified)
	}
	length := decodedLength(resp)
	return resp.StatusCode == http.StatusOK && v.LastModified != "" && modified == v.LastModified &&
		(length == v.Length || length < 0 && resp.Request.Method == http.MethodHead)
}

// decodedLength returns the length that a body will have, or -1 if its header does not say.
func decodedLength(resp *http.Response) int64 {
	if len(contentCodings(resp.Header)) > 0 {
		return -1
	}
	return resp.ContentLength
}

// validatorsOf returns none for a response dated within a second of its Last-Modified: a second edit
// in that second could leave them as they are.
func validatorsOf(resp *http.Response) Validators {
	v := Validators{resp.Header.Get("Etag"), resp.Header.Get("Last-Modified"), max(decodedLength(resp), 0)}
	modified, err := http.ParseTime(v.LastModified)
	switch {
	case err != nil:
		v.LastModified = ""
	case serverTime(resp.Header).Sub(modified) <= time.Second:
		return Validators{}
	}
	return v
}

func serverTime(header http.Header) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}
