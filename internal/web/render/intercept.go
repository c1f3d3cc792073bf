package render

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	cdpfetch "github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"example.com/percolator/internal/bytesize"
	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/urlkey"
)

// Limits on what one page loads.
const (
	maxOpenRequests = 6
	maxRequests     = 1000
	maxLoadedBytes  = 64 << 20
)

// intercept answers a request of the browser. Only scripts and data can change the DOM, so only they
// are fetched, and only by GET: a crawler must change nothing.
func (t *tab) intercept(event *cdpfetch.EventRequestPaused) {
	key, isWeb := urlkey.Resolve(t.key, event.Request.URL)
	switch {
	case event.ResourceType == network.ResourceTypeDocument && t.opened.CompareAndSwap(false, true):
		go t.answer(event, t.page)
	case event.ResourceType == network.ResourceTypeStylesheet: // some scripts give up if one fails
		go t.answer(event, fetch.Response{Outcome: fetch.OK, Status: http.StatusOK, ContentType: "text/css", Header: anyOrigin})
	case !isWeb || event.Request.Method != http.MethodGet || !isScriptOrData(event):
		go t.answer(event, fetch.Response{})
	case t.requests.Add(1) > maxRequests:
		t.fail(fmt.Errorf("it makes more requests than the limit of %d", maxRequests))
	default:
		t.loading.Add(1)
		go func() {
			defer t.loading.Add(-1)
			if err := t.load(event, key); err != nil {
				t.fail(err)
			}
		}()
	}
}

var anyOrigin = http.Header{"Access-Control-Allow-Origin": {"*"}}

func isScriptOrData(event *cdpfetch.EventRequestPaused) bool {
	accept, isPrefetch := event.Request.Headers["Accept"], event.Request.Headers["Sec-Purpose"] != nil
	switch event.ResourceType {
	case network.ResourceTypeScript, network.ResourceTypeXHR, network.ResourceTypeFetch:
		return accept != "text/event-stream" && !isPrefetch
	case network.ResourceTypeOther: // a worker's script, but not an icon
		return accept == "*/*" && !isPrefetch
	}
	return false
}

func (t *tab) load(event *cdpfetch.EventRequestPaused, key string) error {
	if err := t.connections.Acquire(t.ctx, 1); err != nil {
		return err
	}
	defer t.connections.Release(1)
	got, err := t.resources.get(t.ctx, t.request, fetch.Resource{URL: key}, true)
	if err != nil {
		return err
	}
	if err := got.missedBy(t.request); err != nil {
		return err
	}
	if got.response.TooLarge {
		return fmt.Errorf("it loads %s: %s", key, got.response.Reason)
	}
	t.mu.Lock()
	if _, seen := t.loaded[key]; !seen { // the first version stands, so that a later one is a change
		t.loaded[key] = loadedFile{got.Resource, got.response.Outcome, got.response.Status}
		t.size += len(got.response.Body)
	}
	size := t.size
	t.mu.Unlock()
	if size > maxLoadedBytes {
		return fmt.Errorf("it loads more than the limit of %s", bytesize.Format(maxLoadedBytes))
	}
	t.answer(event, got.response)
	return nil
}

// These are about the bytes as they were sent, or would take the browser elsewhere.
var droppedHeaders = []string{"Content-Type", "Content-Length", "Content-Encoding", "Content-Disposition", "Refresh"}

// answer hands the browser a response, or aborts its request if there is none. An aborted navigation
// leaves the page in place. It is no error if the page has withdrawn the request meanwhile.
func (t *tab) answer(event *cdpfetch.EventRequestPaused, resp fetch.Response) {
	if resp.Status == 0 {
		_, _ = chromedp.Call(t.ctx, cdpfetch.FailRequest, cdpfetch.FailRequestParams{RequestID: event.RequestID, ErrorReason: network.ErrorReasonAborted})
		return
	}
	header := []*cdpfetch.HeaderEntry{{Name: "Content-Type", Value: resp.ContentType}}
	if resp.Location != "" { // CORS applies to its target again
		header = append(header, &cdpfetch.HeaderEntry{Name: "Location", Value: resp.Location})
		resp.Header = anyOrigin
	}
	for name, values := range resp.Header {
		for _, value := range values {
			if !slices.Contains(droppedHeaders, name) && !strings.Contains(name, " ") {
				header = append(header, &cdpfetch.HeaderEntry{Name: name, Value: value})
			}
		}
	}
	_, _ = chromedp.Call(t.ctx, cdpfetch.FulfillRequest, cdpfetch.FulfillRequestParams{
		RequestID: event.RequestID, ResponseCode: int64(resp.Status), ResponsePhrase: "-", ResponseHeaders: header, Body: resp.Body,
	})
}
