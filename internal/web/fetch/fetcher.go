// Package fetch requests pages politely and safely.
//
// A fetch passes through these steps, each in its own file:
//
//  1. redirects.go walks the URL's chain of redirects with one jar of cookies.
//  2. client.go checks each URL against the address guard and robots.txt, and retries brief faults.
//  3. health.go decides whether the host is worth asking, and turn.go waits until it may be asked.
//  4. roundtrip.go sends the request, and body.go reads the body within the budget of memory.go.
package fetch

import (
	"context"
	"net/http"
	"time"

	"example.com/percolator/internal/web/digest"
)

// Fetcher is a way to get pages. Its methods are safe for concurrent use.
type Fetcher interface {
	// Fetch requests one URL. Whatever goes wrong is in the Response; the error is that of ctx, once it has ended.
	Fetch(ctx context.Context, req Request) (Response, error)
	// Connections returns how many concurrent fetches the host of key can use.
	Connections(key string) int
	Close()
}

// Validators tell one version of a page from another without its body.
type Validators struct {
	ETag, LastModified string
	Length             int64 // of the decoded body; 0 if unknown
}

// Request asks for one URL.
type Request struct {
	URL          string // a key
	Validators          // from an earlier Response, so that the answer may be Unchanged
	Named        bool   // the user named this hostname, so it may have a private address
	IgnoreRobots bool   // like Named, it holds along redirects only for the same hostname

	// Follow returns the answer at the end of the URL's redirects.
	Follow bool
	// Probe is like Follow, and reads no body.
	Probe bool
	// Sitemap raises the limit on the body to that of a sitemap.
	Sitemap bool
	// Patient waits for the host's turn however long its Crawl-delay is.
	Patient bool

	// Since is when the user asked. A robots.txt, or a verdict that the host is down, from before then
	// is stale. Zero leaves them to age.
	Since time.Time

	// Wanted, if set, is asked just before each request other than for robots.txt, and about once a
	// second during waits, perhaps from another goroutine. False for URL withdraws the fetch. False
	// for the target of a redirect makes that redirect the answer.
	Wanted func(key string) bool

	// Render asks for the page as a browser shows it, and Resources are from the last time it did.
	// Excluded, if set, names those that must not be loaded. A Client ignores all three.
	Render    bool
	Resources []Resource
	Excluded  func(key string) bool
}

func (r *Request) wanted() bool { return r.Wanted == nil || r.Wanted(r.URL) }

// Resource is a script or data file that a rendered page loaded.
type Resource struct {
	URL string
	Validators
	Content digest.Hash
}

// Outcome is the kind of answer that a fetch got. Its numbers are stored.
type Outcome uint8

// The outcomes.
const (
	OK        Outcome = iota + 1 // 2xx
	Unchanged                    // the request's validators still hold
	Redirect                     // 3xx with a Location
	Gone                         // a lasting 4xx, or another lasting fault
	Failed                       // a passing failure
	Blocked                      // by robots.txt or the address guard
)

func (o Outcome) String() string {
	return [...]string{"none", "ok", "unchanged", "redirect", "gone", "failed", "blocked"}[o]
}

// Response is the result of a fetch. The caller must Release it.
type Response struct {
	Outcome Outcome
	Status  int    // 0 if the URL gave no answer
	Reason  string // in words, and the same whenever the cause is
	Body    []byte // decoded, and valid until Release

	// Header is set for OK and Unchanged, and never holds Set-Cookie. With status 304 it has only
	// what the server repeated or changed; with 200 it is whole.
	Header http.Header
	// ContentType is well-formed, and sniffed if a body came without one. For Unchanged it is empty
	// unless the server sent it.
	ContentType string
	Validators  // zero when it is unsafe to reuse them

	Location string   // a key; empty if the redirect leaves the web
	Fragment string   // of the Location, with its #
	Hops     []string // for Follow and Probe: the keys from the URL to the one that answered, less any detour for a cookie

	Elapsed time.Duration // from sending the request to the end of the answer
	RetryAt time.Time

	Withdrawn bool // Wanted said no. There is no Outcome.
	NotAsked  bool // Failed without a request for the URL; RetryAt says when to come back
	HostDown  bool // NotAsked because no connection can be made, so a visitor would find it dead too
	Wall      bool // Failed on 401, 403, 429, 999 or a challenge, which a visitor may well get past
	TooLarge  bool // OK, but with no Body

	Rendered  []byte     // the DOM as UTF-8 HTML, for Render
	Resources []Resource // the page itself, and then what rendering it loaded

	release func()
}

// Release gives back the body's buffer and its share of the memory budget, for which other fetches
// may be waiting. It may be called more than once, on any copy of any Response.
func (r Response) Release() {
	if r.release != nil {
		r.release()
	}
}

// OnRelease makes Release call f in place of what it would have done, for a Fetcher that bounds
// memory of its own. It must be safe to call f twice.
func (r *Response) OnRelease(f func()) { r.release = f }
