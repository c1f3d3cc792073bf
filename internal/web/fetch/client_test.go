package fetch

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/percolator/internal/web/internal/webtest"
)

func TestStatuses(t *testing.T) {
	s, c := newSite(t, routes{}), newClient(t, Options{Tries: 1})
	for outcome, codes := range map[Outcome][]int{
		OK: {200, 204}, Gone: {300, 302, 400, 404, 410, 451}, Failed: {304, 401, 403, 407, 408, 500, 503, 504, 999},
	} {
		for _, code := range codes {
			s.set("/", status(code))
			got := get(t, c, s.URL+"/")
			webtest.Equal(t, fmt.Sprint(code), [2]int{int(got.Outcome), got.Status}, [2]int{int(outcome), code})
			webtest.Equal(t, "has a reason", got.Reason != "", outcome != OK)
		}
	}
}

func TestRedirects(t *testing.T) {
	s, c := newSite(t, routes{}), newClient(t, Options{})
	for location, want := range map[string]string{
		"new#f": s.URL + "/d/new", "/100%": s.URL + "/100%", `\a b`: s.URL + "/a%20b", "/\xe9": s.URL + "/%E9", "mailto:x@h": "",
	} {
		s.set("/d/old", redirect(location))
		got := get(t, c, s.URL+"/d/old")
		expect(t, got, Redirect, "302")
		webtest.Equal(t, location, got.Location, want)
	}
	webtest.Equal(t, "requests to targets", s.count("*")-s.count("/d/old")-s.count(robotsPath), 0)
}

func TestCookieBounces(t *testing.T) {
	gate := func(name string, otherwise http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie(name); err != nil {
				otherwise(w, r)
			}
		}
	}
	give := func(name, to string) http.HandlerFunc {
		return status(302, "Location", to, "Set-Cookie", name+"=1; Path=/")
	}
	s := newSite(t, routes{
		"/self": gate("s", give("s", "/self")),
		"/a":    gate("a", give("a", "/check")), "/check": redirect("/a"),
		"/b": gate("b", redirect("/set?next=%2Fb")), "/set?next=%2Fb": give("b", "/b"),
		"/c": gate("c", redirect("/set")), "/set": give("c", "/c"),
		"/loop": redirect("/loop"), "/greedy": give("g", "/greedy"),
	})
	c := newClient(t, Options{})
	for path, want := range map[string]Outcome{"/self": OK, "/a": OK, "/b": OK, "/c": Redirect, "/loop": Gone, "/greedy": Gone} {
		webtest.Equal(t, path, get(t, c, s.URL+path).Outcome, want)
	}
	webtest.Equal(t, "a new cookie", get(t, c, s.URL+"/set").NewCookie, true)
	webtest.Equal(t, "a known cookie", get(t, c, s.URL+"/set").NewCookie, false)
	expect(t, get(t, c, s.URL+"/c"), OK, "")
}

func TestCookiesAreBounded(t *testing.T) {
	largest := 0
	s := newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		largest = max(largest, len(r.Header.Get("Cookie")))
		http.SetCookie(w, &http.Cookie{Name: "c" + r.URL.RawQuery, Value: strings.Repeat("v", 3000)})
	}})
	c := newClient(t, Options{})
	for i := range 100 {
		get(t, c, fmt.Sprint(s.URL, "/?", i))
	}
	if s.Close(); largest == 0 || largest > maxDomainCookieBytes+maxCookieBytes {
		t.Errorf("sent %d bytes of cookies", largest)
	}
}

func TestValidators(t *testing.T) {
	const modified = "Mon, 01 Jan 2024 00:00:00 GMT"
	page := func(date string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", date)
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, "x.html", webtest.Must(http.ParseTime(modified)), strings.NewReader("x"))
		}
	}
	s := newSite(t, routes{"/old": page("Mon, 01 Jan 2024 00:00:02 GMT"), "/new": page("Mon, 01 Jan 2024 00:00:01 GMT")})
	c := newClient(t, Options{})
	got := get(t, c, s.URL+"/new")
	webtest.Equal(t, "just edited", got.ETag+got.LastModified, "")
	got = get(t, c, s.URL+"/old")
	webtest.Equal(t, "settled", got.ETag+got.LastModified, `"1"`+modified)
	expect(t, mustFetch(t, c, Request{URL: s.URL + "/old", Named: true, ETag: got.ETag}), Unchanged, "")
	expect(t, mustFetch(t, c, Request{URL: s.URL + "/old", Named: true, LastModified: got.LastModified}), Unchanged, "")
}

func TestMissingContentTypeIsSniffed(t *testing.T) {
	s := newSite(t, routes{"/": ok("<html><meta charset=koi8-r>", "Content-Type", "")})
	webtest.Equal(t, "type", get(t, newClient(t, Options{}), s.URL+"/").ContentType, "text/html")
}

func TestProbe(t *testing.T) {
	s := newSite(t, routes{"/1": redirect("/2"), "/2": ok("body"), "/x": redirect("/y"), "/y": redirect("/x"), "/lost": redirect("/no")})
	s.set("/away", redirect(byName(s.URL)+"/2"))
	c := newClient(t, Options{})
	for path, want := range map[string]Outcome{"/1": OK, "/x": Gone, "/lost": Gone, "/away": Blocked} {
		got := mustFetch(t, c, Request{URL: s.URL + path, Named: true, Probe: true})
		webtest.Equal(t, path, got.Outcome, want)
		webtest.Equal(t, "body", got.Body, nil)
	}
}

func TestCancelledFetchLeavesNoVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	hang := func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() }
	s := newSite(t, routes{robotsPath: inTurn(hang, ok("")), "/": ok("")})
	c := newClient(t, Options{Timeout: time.Hour})
	_, err := c.Fetch(ctx, Request{URL: s.URL + "/", Named: true})
	webtest.Equal(t, "error", err, context.Canceled)
	expect(t, get(t, c, s.URL+"/"), OK, "")
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	echo := routes{"/": func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		fmt.Fprint(w, user, password, r.Header.Get("X-Key"))
	}}
	own, other := newSite(t, echo), newSite(t, echo)
	c := newClient(t, Options{Hosts: []HostOptions{
		{Host: own.URL, Username: "u", Password: "p", Headers: map[string]string{"x-key": "k"}},
		{Host: "127.0.0.1", Password: "for port 80"},
	}})
	webtest.Equal(t, "own origin", string(get(t, c, own.URL+"/").Body), "upk")
	webtest.Equal(t, "another port", string(get(t, c, other.URL+"/").Body), "")
	webtest.Equal(t, "another name", string(get(t, c, byName(own.URL)+"/").Body), "")
}

func byName(url string) string { return strings.Replace(url, "127.0.0.1", "localhost", 1) }
