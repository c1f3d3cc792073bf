package robots

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/percolator/internal/web/internal/webtest"
	"example.com/percolator/internal/web/urlkey"
)

func TestRobotsRules(t *testing.T) {
	const body = "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: Percolator-News\nDisallow: /news\n" +
		"User-agent: other\r\nUSER-AGENT: percolator/2 # us\rDisallow: /*.pdf$\nAllow: /pub/*.pdf$\nnonsense\n" +
		"Disallow: /tie\nAllow: /tie\nDisallow:\nCrawl-delay: 0.5\nSitemap: /s2.xml\n" +
		"User-agent: percolator\nDisallow: /é\nDisallow: /%7euser\nDisallow: /a%2Fb\nDisallow: /star%2A\nsitemap: http://o/s.xml\n"
	r := Parse([]byte(body), "Percolator")
	for target, want := range map[string]bool{
		"/": true, "/news": true, "/a.pdf": false, "/a.pdf?x": true, "/pub/a.pdf": true, "/tie": true,
		"/%C3%A9": false, "/~user": false, "/a/b": true, "/a%2fb": false, "/star*": false, "/start": true,
	} {
		webtest.Equal(t, target, r.Allows(target), want)
	}
	webtest.Equal(t, "delay", r.Delay, 500*time.Millisecond)
	webtest.Equal(t, "sitemaps", Sitemaps("http://h/robots.txt", []byte(body)), []string{"http://h/s2.xml", "http://o/s.xml"})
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
	for _, file := range webtest.Must(filepath.Glob(webtest.SuitePath(t, "google-robotstxt/correctness/*.textproto"))) {
		values, test := map[string]string{}, 0
		for _, match := range field.FindAllStringSubmatch(string(webtest.Must(os.ReadFile(file))), -1) {
			values[match[1]] = ""
			for _, quoted := range literal.FindAllString(match[2], -1) {
				values[match[1]] += webtest.Must(strconv.Unquote(quoted))
			}
			if match[1] == "robotstxt" {
				test++
			}
			if match[3] == "" {
				continue
			}
			ran++
			key, _ := urlkey.Resolve("http://foo.bar/", values["testurl"])
			if r := Parse([]byte(values["robotstxt"]), values["useragent"]); r.Allows(urlkey.RequestTarget(key)) != (match[3] == "ALLOWED") {
				differing[fmt.Sprintf("%s %d: %s %s", strings.TrimSuffix(filepath.Base(file), ".textproto"), test, values["useragent"], values["testurl"])] = true
			}
		}
	}
	webtest.Equal(t, "expectations", ran, 146)
	webtest.Equal(t, "exceptions", differing, robotsExceptions)
}

// FuzzRobots holds the matcher to a regular expression.
func FuzzRobots(f *testing.F) {
	f.Add([]byte("User-agent: *\nDisallow: /a*b*b$\nAllow: *%2f\nCrawl-delay: 1e99"), "/abb")
	f.Fuzz(func(t *testing.T, body []byte, target string) {
		r := Parse(body, "bot")
		if Sitemaps("http://h/robots.txt", body); r.Delay < 0 || r.Delay > maxDelay {
			t.Errorf("delay %v", r.Delay)
		}
		target = canonicalPath(target, false)
		for _, rule := range r.rules {
			pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(rule.pattern), `\*`, ".*")
			if rule.anchored {
				pattern += "$"
			}
			webtest.Equal(t, pattern, rule.matches(target), regexp.MustCompile(pattern).MatchString(target))
		}
	})
}
