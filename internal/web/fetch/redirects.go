package fetch

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"example.com/percolator/internal/web/urlkey"
)

// MaxRedirects is the longest chain of redirects that is followed.
const MaxRedirects = 20

// onward returns the request for another URL that r leads to.
func (r *Request) onward(key string) Request {
	if key == r.URL {
		return *r
	}
	same := urlkey.Hostname(key) == urlkey.Hostname(r.URL)
	return Request{
		URL: key, Named: r.Named && same, IgnoreRobots: r.IgnoreRobots && same,
		Probe: r.Probe, Sitemap: r.Sitemap, Patient: r.Patient, Since: r.Since, Wanted: r.Wanted,
	}
}

// visit is a request along a chain. To make the same one twice is to go round in a loop.
type visit struct{ key, cookies string }

// walk fetches a URL and goes along its redirects, with cookies that last no longer than that.
//
// For Follow and Probe the result is the end of the chain. Otherwise it is what the URL itself said
// last, and the walk only looks ahead to see whether the chain comes back: many sites send a new
// visitor away for a cookie, and then serve the page.
func (c *Client) walk(ctx context.Context, first call) result {
	follow := first.Follow || first.Probe
	got := c.fetchOne(ctx, first)
	if got.Location == "" && !follow {
		return got
	}
	var jar jar
	own, hops, visits := got, []string{first.URL}, []visit{{key: first.URL}}
	for got.Location != "" {
		from := hops[len(hops)-1]
		jar.store(from, got.setCookies)
		next := visit{got.Location, jar.header(got.Location)}
		if len(visits) > MaxRedirects || slices.Contains(visits, next) {
			if follow {
				got = resultOf(Gone, got.Status, fmt.Sprintf("a redirect loop, or more redirects than the limit of %d", MaxRedirects))
			}
			break
		}
		if !follow && !mayComeBack(first.URL, from, &got, &jar) {
			break
		}
		hop := call{Request: first.onward(next.key), purpose: first.purpose, cookies: next.cookies}
		back := next.key == first.URL
		hop.Probe = hop.Probe || !follow && !back
		there := c.fetchOne(ctx, hop)
		if there.Withdrawn && !back {
			break
		}
		got = there
		if back {
			own = got
		}
		if i := slices.Index(hops, next.key); i >= 0 {
			hops = hops[:i]
		}
		hops, visits = append(hops, next.key), append(visits, next)
	}
	switch {
	case follow:
		got.Hops = hops
		return got
	case own.Location == first.URL:
		return resultOf(Gone, own.Status, "a redirect loop: the page redirects to itself")
	}
	return own
}

// mayComeBack reports whether a redirect, met at from on the way from page, is worth a request to
// see if it leads back there. Only some sign of that is reason to leave the origin.
func mayComeBack(page, from string, redirect *result, jar *jar) bool {
	to := redirect.Location
	_, query, _ := strings.Cut(to, "?")
	query = urlkey.PercentDecode(query)
	namesPage := strings.Contains(query, urlkey.PercentDecode(urlkey.RequestTarget(page)))
	if origin := urlkey.Origin(to); origin != urlkey.Origin(page) && origin != urlkey.Origin(from) {
		return namesPage && strings.Contains(query, urlkey.Hostname(page)) || !jar.empty() && urlkey.Domain(to) == urlkey.Domain(page)
	}
	permanent := redirect.Status == http.StatusMovedPermanently || redirect.Status == http.StatusPermanentRedirect
	return !permanent || from != page || namesPage || !jar.empty()
}
