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
		OK: {200, 204}, Gone: {300, 302, 400, 404, 410, 451}, Failed: {202, 206, 304, 401, 403, 407, 408, 500, 503, 504, 999},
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
		s.set("/d/old", status(301, "Location", location))
		got := get(t, c, s.URL+"/d/old")
		expect(t, got, Redirect, "301")
		webtest.Equal(t, location, got.Location, want)
	}
	webtest.Equal(t, "requests to targets", s.count("*")-s.count("/d/old")-s.count(robotsPath), 0)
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
