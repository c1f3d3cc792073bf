package fetch

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

func echoCookies(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, r.Header.Get("Cookie"))
}

// needs serves a page to those who have a cookie.
func needs(name string, otherwise http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Cookie"), name+"=") {
			echoCookies(w, r)
		} else {
			otherwise(w, r)
		}
	}
}

func give(name, to string) http.HandlerFunc {
	return status(302, "Location", to, "Set-Cookie", name+"=1; Path=/")
}

func TestChainThatComesBackIsThePagesAnswer(t *testing.T) {
	s := newSite(t, routes{
		"/self": needs("s", give("s", "/self")),
		"/a":    needs("a", give("a", "/check")), "/check": redirect("/a"),
		"/b": needs("b", status(301, "Location", "/gate?back=%2Fb")), "/gate?back=%2Fb": give("b", "/b"),
		"/p": needs("de", redirect("/choose")), "/choose": status(301, "Location", "/de"), "/de": give("de", "/p"),
		"/long": needs("l", redirect("/0")), "/15": give("l", "/long"),
		"/sso": needs("t", nil),
	})
	for i := range 15 {
		s.set("/"+strconv.Itoa(i), redirect("/"+strconv.Itoa(i+1)))
	}
	login := newSite(t, routes{"*": give("t", s.URL+"/sso")}) // cookies take no notice of ports
	s.set("/sso", needs("t", redirect(login.URL+"/?to="+s.URL+"/sso")))
	c := newClient(t, Options{})
	for path, cookie := range map[string]string{"/self": "s=1", "/a": "a=1", "/b": "b=1", "/p": "de=1", "/long": "l=1", "/sso": "t=1"} {
		got := get(t, c, s.URL+path)
		expect(t, got, OK, "")
		webtest.Equal(t, "the cookies of "+path, string(got.Body), cookie)
		got = mustFetch(t, c, Request{URL: s.URL + path, Named: true, Probe: true})
		expect(t, got, OK, "")
		webtest.Equal(t, "hops", got.Hops, []string{s.URL + path})
	}
}

func TestChainThatDoesNotComeBack(t *testing.T) {
	var nonce atomic.Int32
	outside := newSite(t, routes{})
	s := newSite(t, routes{
		"/loop": redirect("/loop"), "/greedy": give("g", "/greedy"),
		"/nonce": func(w http.ResponseWriter, r *http.Request) { give(fmt.Sprint("n", nonce.Add(1)), "/nonce")(w, r) },
		"/x":     redirect("/y"), "/y": redirect("/x"),
		"/moved": status(301, "Location", "/new"), "/away": redirect(outside.URL + "/"),
		"/broken": redirect("/gate"), "/gate": status(404),
		"/hidden": redirect("/private"), robotsPath: ok("User-agent: *\nDisallow: /private"),
		"/twice": inTurn(give("t", "/back"), status(301, "Location", "/end")), "/back": redirect("/twice"),
	})
	c := newClient(t, Options{})
	for _, path := range []string{"/loop", "/greedy", "/nonce"} {
		expect(t, get(t, c, s.URL+path), Gone, "redirects to itself")
	}
	for path, want := range map[string]string{"/x": "/y", "/moved": "/new", "/away": outside.URL + "/", "/broken": "/gate", "/hidden": "/private", "/twice": "/end"} {
		got := get(t, c, s.URL+path)
		expect(t, got, Redirect, "")
		webtest.Equal(t, path, strings.TrimPrefix(got.Location, s.URL), want)
	}
	webtest.Equal(t, "requests that are not worth making", s.count("/new")+outside.count("*")+s.count("/private"), 0)
}

func TestCookiesGoBackUnchangedAndLastForOneChain(t *testing.T) {
	pairs := []string{`consent={"ok":true}`, "prefs=a,b", `quoted="a b"`, "cart[1]=é", "empty=", "nameless"}
	header := []string{"Location", "/echo", "Set-Cookie", "far=1; Path=/far", "Set-Cookie", "old=1; Max-Age=0", "Set-Cookie", "big=" + strings.Repeat("x", 5000)}
	for _, pair := range pairs {
		header = append(header, "Set-Cookie", pair+"; HttpOnly")
	}
	s := newSite(t, routes{"/set": status(302, header...), "/lang": ok("", "Set-Cookie", "lang=de"), "/echo": echoCookies})
	c := newClient(t, Options{Hosts: []HostOptions{{Host: s.URL, Headers: map[string]string{"Cookie": "own=1"}}}})
	got := mustFetch(t, c, Request{URL: s.URL + "/set", Named: true, Follow: true})
	webtest.Equal(t, "cookies", string(got.Body), "own=1; "+strings.Join(pairs, "; "))
	webtest.Equal(t, "hops", got.Hops, []string{s.URL + "/set", s.URL + "/echo"})
	webtest.Equal(t, "Set-Cookie", get(t, c, s.URL+"/lang").Header["Set-Cookie"], nil)
	webtest.Equal(t, "a later page's cookies", string(get(t, c, s.URL+"/echo").Body), "own=1")
}

func TestRedirectedRobotsIsFollowedForItsSitemaps(t *testing.T) {
	s := newSite(t, routes{robotsPath: status(301, "Location", "/robots-live.txt"), "/robots-live.txt": ok("Sitemap: /s.xml")})
	got := mustFetch(t, newClient(t, Options{}), Request{URL: s.URL + robotsPath, Named: true, Follow: true})
	webtest.Equal(t, "body", string(got.Body), "Sitemap: /s.xml")
}
