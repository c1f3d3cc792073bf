package render

import (
	"fmt"
	"net/url"
	"strings"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/urlkey"
)

// Docsify and many single-page apps keep a page's path in the fragment, as in /#/guide, and a key has
// no fragment. So snapshot.js rewrites such a link to /?_hash_route=/guide, and a request for that key
// fetches / and opens it at #/guide. The server never sees the parameter.
const routeParameter = "_hash_route="

// cutRoute splits a key into that of the document to fetch and the route, if it has one.
func cutRoute(key string) (document, route string) {
	query, at := strings.IndexByte(key, '?'), strings.LastIndex(key, routeParameter)
	if query < 0 || at <= query || at > query+1 && key[at-1] != '&' {
		return key, ""
	}
	route, err := url.PathUnescape(key[at+len(routeParameter):])
	if err != nil {
		return key, ""
	}
	return key[:at-1], route
}

// forDocument returns the request to make of the inner Fetcher.
func forDocument(req fetch.Request) fetch.Request {
	key, wanted := req.URL, req.Wanted
	document, route := cutRoute(key)
	if route == "" {
		return req
	}
	req.URL = document
	if wanted != nil {
		req.Wanted = func(asked string) bool {
			if asked == document {
				asked = key
			}
			return wanted(asked)
		}
	}
	return req
}

// missingRoute returns the answer for a route that has no page. The server cannot say so of the route,
// but does of the file that is named after it, such as /guide.md.
func missingRoute(route string, loaded map[string]loadedFile) (resp fetch.Response, missing bool) {
	path, _, _ := strings.Cut(strings.TrimPrefix(route, "!"), "?")
	var gone string
	for key, file := range loaded {
		target := urlkey.RequestTarget(key)
		switch {
		case len(path) < 2 || !strings.Contains(target, path):
		case file.outcome != fetch.Gone:
			return fetch.Response{}, false
		case key > gone: // any would do, but always the same
			gone = key
		}
	}
	status := loaded[gone].status
	return fetch.Response{Outcome: fetch.Gone, Status: status, Reason: fmt.Sprintf("it loads %s: HTTP %d", gone, status)}, gone != ""
}
