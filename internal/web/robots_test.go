package web

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestRobotsRules(t *testing.T) {
	const body = "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: Percolator-News\nDisallow: /news\n" +
		"User-agent: other\r\nUSER-AGENT: percolator/2 # us\rDisallow: /*.pdf$\nAllow: /pub/*.pdf$\nnonsense\n" +
		"Disallow: /tie\nAllow: /tie\nDisallow:\nCrawl-delay: 0.5\nSitemap: /s2.xml\n" +
		"User-agent: percolator\nDisallow: /é\nDisallow: /%7euser\nDisallow: /a%2Fb\nDisallow: /star%2A\nsitemap: http://o/s.xml\n"
	r := parseRobots([]byte(body), "Percolator")
	for target, want := range map[string]bool{
		"/": true, "/news": true, "/a.pdf": false, "/a.pdf?x": true, "/pub/a.pdf": true, "/tie": true,
		"/%C3%A9": false, "/~user": false, "/a/b": true, "/a%2fb": false, "/star*": false, "/start": true,
	} {
		equal(t, target, r.allows(target), want)
	}
	equal(t, "delay", r.delay, 500*time.Millisecond)
	equal(t, "sitemaps", RobotsSitemaps("http://h/robots.txt", []byte(body)), []string{"http://h/s2.xml", "http://o/s.xml"})
}

// robotsExceptions are the expectations that differ from RFC 9309, by file, agent and URL.
var robotsExceptions = map[string]bool{
	// Google alone lets a rule for index.html allow its directory.
	"index-page 1: foobot http://foo.com/allowed-slash/": true,
	// The RFC compares paths after bringing their escapes to one form.
	"non-ascii-paths 2: FooBot http://foo.bar/foo/bar/ツ":   true,
	"non-ascii-paths 3: FooBot http://foo.bar/foo/bar/ツ":   true,
	"non-ascii-paths 4: FooBot http://foo.bar/foo/bar/baz": true,
}

func TestRobotsSuite(t *testing.T) {
	field := regexp.MustCompile(`(robotstxt|testurl|useragent):((?:\s*"(?:[^"\\]|\\.)*")+)|expected_outcome:\s*(\w+)`)
	literal := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	ran, differing := 0, map[string]bool{}
	for _, file := range must(filepath.Glob(suitePath(t, "google-robotstxt/correctness/*.textproto"))) {
		values, test := map[string]string{}, 0
		for _, match := range field.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			values[match[1]] = ""
			for _, quoted := range literal.FindAllString(match[2], -1) {
				values[match[1]] += must(strconv.Unquote(quoted))
			}
			if match[1] == "robotstxt" {
				test++
			}
			if match[3] == "" {
				continue
			}
			ran++
			key, _ := Resolve("http://foo.bar/", values["testurl"])
			if r := parseRobots([]byte(values["robotstxt"]), values["useragent"]); r.allows(requestTarget(key)) != (match[3] == "ALLOWED") {
				differing[fmt.Sprintf("%s %d: %s %s", strings.TrimSuffix(filepath.Base(file), ".textproto"), test, values["useragent"], values["testurl"])] = true
			}
		}
	}
	equal(t, "expectations", ran, 146)
	equal(t, "exceptions", differing, robotsExceptions)
}

// FuzzRobots holds the matcher to a regular expression.
func FuzzRobots(f *testing.F) {
	f.Add([]byte("User-agent: *\nDisallow: /a*b*b$\nAllow: *%2f\nCrawl-delay: 1e99"), "/abb")
	f.Fuzz(func(t *testing.T, body []byte, target string) {
		r := parseRobots(body, "bot")
		if RobotsSitemaps(pageKey, body); r.delay < 0 || r.delay > maxRest {
			t.Errorf("delay %v", r.delay)
		}
		target = canonicalPath(target, false)
		for _, rule := range r.rules {
			pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(rule.pattern), `\*`, ".*")
			if rule.anchored {
				pattern += "$"
			}
			equal(t, pattern, rule.matches(target), regexp.MustCompile(pattern).MatchString(target))
		}
	})
}

const forbidAll = "User-agent: *\nDisallow: /\n"

func TestRobotsAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		robots http.HandlerFunc
		want   Outcome
	}{
		"forbids":        {ok(forbidAll), Blocked},
		"404":            {status(404), OK},
		"403":            {status(403), OK},
		"503":            {status(503), Failed},
		"429":            {status(429, "Retry-After", "3600"), Failed},
		"five redirects": {redirect("/1"), Blocked},
		"a loop":         {redirect("/robots.txt"), OK},
		"huge":           {ok(forbidAll + strings.Repeat("# padding\n", 300_000) + "Allow: /page"), Blocked},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, routes{robotsPath: c.robots, "/page": ok("x"),
				"/1": redirect("/2"), "/2": redirect("/3"), "/3": redirect("/4"), "/4": redirect("/5"), "/5": ok(forbidAll)})
			client := newClient(t, Options{})
			got := get(t, client, s.URL+"/page")
			if equal(t, "outcome", got.Outcome, c.want); c.want != OK {
				expect(t, got, c.want, "robots.txt")
				equal(t, "page requests", s.count("/page"), 0)
			}
		})
	}
}

func TestRobotsIsFetchedOncePerAsking(t *testing.T) {
	s := newSite(t, routes{robotsPath: ok(forbidAll), "*": ok("x")})
	c := newClient(t, Options{})
	round := func(since time.Time, want Outcome, requests int) {
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() { expect(t, fetch(t, c, Request{URL: s.URL + "/", Named: true, Since: since}), want, "") })
		}
		wg.Wait()
		equal(t, "robots.txt requests", s.count(robotsPath), requests)
	}
	expect(t, fetch(t, c, Request{URL: s.URL + "/", Named: true, IgnoreRobots: true}), OK, "")
	round(time.Time{}, Blocked, 1)
	s.set(robotsPath, ok(""))
	round(time.Time{}, Blocked, 1)
	round(time.Now(), OK, 2)
}
