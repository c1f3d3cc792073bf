package check_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/percolator/cmd"
	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers/audit"
	. "example.com/percolator/observers/internal/indextest"
)

const asCommand = "RUN_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		cmd.Main()
	}
	m.Run()
}

// shell runs the command in a working directory of its own.
type shell struct {
	*testing.T
	dir string
}

func start(t *testing.T) shell {
	t.Parallel()
	return shell{t, t.TempDir()}
}

func (s shell) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// write takes names and contents in turn. All files get one date, as in a reproducible build.
func (s shell) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		name, date := filepath.Join(s.dir, files[i]), time.Unix(1, 0)
		s.must(errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(files[i+1]), 0o600), os.Chtimes(name, date, date)))
	}
}

func (s shell) run(status int, args ...string) (stdout, stderr string) {
	s.Helper()
	var out, notes bytes.Buffer
	c := exec.Command(os.Args[0], args...)
	c.Dir, c.Stdout, c.Stderr = s.dir, &out, &notes
	c.Env = append(os.Environ(), asCommand+"=1", "PERCOLATOR_DATA="+filepath.Join(s.dir, "default"), "GORACE=atexit_sleep_ms=0")
	if err := c.Run(); c.ProcessState.ExitCode() != status {
		s.Fatalf("%v: %v, want status %d\n%s%s", args, err, status, &out, &notes)
	}
	return out.String(), notes.String()
}

// want runs `check`, and takes lines such as "a.html:1:1 broken-link /b".
func (s shell) want(args string, want ...string) {
	s.Helper()
	out, _ := s.run(3*min(len(want), 1), strings.Fields("check --json "+args)...)
	var got []string
	for line := range strings.Lines(out) {
		var f audit.Finding
		s.must(json.Unmarshal([]byte(line), &f))
		got = append(got, fmt.Sprintf("%s:%s:%s %s %s", f.File, AsJSON(f.Line), AsJSON(f.Column), f.Rule, f.TargetURL()))
	}
	SameLines(s.T, "the test", got, want)
}

func (s shell) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func TestPathsResolveAsOnAStaticHost(t *testing.T) {
	s := start(t)
	s.write(
		"site/index.html", `<a href=a/#x></a><a href=a#x></a><a href=a/index.html?v=1#x></a><a href=b#x></a><a href="é%20%25%23.html#x"></a><a href=doc.pdf#page=2></a><img src=doc.pdf?v=2>
<a href=b/></a>
  <a href=a#y></a>
<a href=B.html></a>`,
		"site/a/index.html", `<p id=x><a href=../b.html></a>`, "site/b.html", `<p id=x>`, "site/é %#.html", `<p id=x>`, "site/doc.pdf", "%PDF",
		"site/unlinked.htm", "<p>é<img src=no.png>\r\n<a href='http://['></a>\n<link rel=canonical href=/nowhere>", "site/404.html", "<h1>Page not found</h1>")
	s.want("site", "index.html:2:1 broken-link /b/", "index.html:3:3 broken-anchor /a#y", "index.html:4:1 broken-link /B.html",
		"unlinked.htm:1:5 broken-asset /no.png", "unlinked.htm:2:1 malformed-link http://[", "unlinked.htm:3:1 canonical-broken /nowhere")
	if _, err := os.Stat(filepath.Join(s.dir, "default")); err == nil {
		t.Error("it made a data directory")
	}
}

func TestBaseURLAndExternalLinks(t *testing.T) {
	s, other := start(t), testsite.New(t)
	other.Link("/rest", "/beyond")
	s.write("site/index.html", fmt.Sprintf("<a href=%s/docs></a><a href=/rest#x></a>\n<a href=%[1]s/docs/no></a>\n<a href=/gone></a>", other.URL),
		"secure/index.html", "<img src="+other.URL+"/i.png>")
	local := "index.html:2:1 broken-link " + other.URL + "/docs/no"
	s.want("site --base-url "+other.URL+"/docs", local)
	s.want("secure --base-url https://site.invalid/", "index.html:1:1 mixed-content "+other.URL+"/i.png")
	WantRequests(t, other)
	s.want("site --external --base-url "+other.URL+"/docs", local, "index.html:3:1 broken-link "+other.URL+"/gone")
	Equal(t, "requests beyond", other.TakeTraffic().Requests["/beyond"], 0)
}

func TestNothingOutsideTheFolderIsRead(t *testing.T) {
	s := start(t)
	s.write("secret.html", "<a href=/leaked></a>", "site/v1/a.html", "",
		"site/index.html", "<a href=..%2Fsecret.html></a>\n<a href=out.html></a>\n<a href=up/secret.html></a>\n<a href=latest/a.html></a>")
	for name, to := range map[string]string{"out.html": "../secret.html", "up": "..", "latest": "v1", "v1/loop": "."} {
		s.must(os.Symlink(to, filepath.Join(s.dir, "site", name)))
	}
	s.want("site", "index.html:1:1 broken-link /..%2Fsecret.html", "index.html:2:1 broken-link /out.html", "index.html:3:1 broken-link /up/secret.html")
}

func TestNothingToCheckIsAnError(t *testing.T) {
	s, site := start(t), testsite.New(t)
	s.write("empty/notes.txt", "")
	for args, cause := range map[string]string{
		"check empty": "no HTML file", "check missing": "cannot read the folder", "check " + site.URL: "404", "broken": "no site", "audit": "no site",
	} {
		_, stderr := s.run(1, strings.Fields(args)...)
		s.contains(stderr, cause)
	}
}

func TestAKeptIndexFollowsEveryChange(t *testing.T) {
	s := start(t)
	const again = "site --data kept"
	s.write("site/index.html", "<a href=a#x></a>\n<img src=i.png>", "site/a.html", "<p id=x>", "site/i.png", "")
	for i := range 20 {
		s.write(fmt.Sprintf("site/more/%d.html", i), "")
	}
	s.want(again)
	s.write("site/a.html", "<p id=y>") // the same size and date
	s.want(again, "index.html:1:1 broken-anchor /a#x")
	s.write("site/index.html", " <a href=a#x></a>\n<img src=i.png>")
	s.want(again, "index.html:1:2 broken-anchor /a#x")
	s.want(again, "index.html:1:2 broken-anchor /a#x")
	for _, name := range []string{"more", "a.html", "i.png"} {
		s.must(os.RemoveAll(filepath.Join(s.dir, "site", name)))
	}
	s.want(again, "index.html:1:2 broken-link /a", "index.html:2:1 broken-asset /i.png")
	s.write("site/a/index.html", "<p id=x><a href=no></a>", "site/i.png", "")
	s.want(again, "a/index.html:1:9 broken-link /a/no")
}

func TestBaselineAndIgnoreFile(t *testing.T) {
	s := start(t)
	s.write("old/index.html", "<a href=known></a>", "new/index.html", "\n<a href=known></a>\n<a href=fresh></a>\n<a href=later></a>")
	s.want("new --baseline old", "index.html:3:1 broken-link /fresh", "index.html:4:1 broken-link /later")
	s.write(".percolatorignore", "^/later$\n", "new/.percolatorignore", "page:index.html fresh\n")
	_, closing := s.run(0, "check", "new", "--baseline", "old")
	s.contains(closing, "1 page: 0 errors, 1 that the baseline has too, 2 silenced")
}

func TestASiteIsCheckedAndAudited(t *testing.T) {
	s, site := start(t), testsite.New(t)
	site.Set("/", testsite.Page{Raw: "<a href=/500></a>"})
	site.Set("/500", testsite.Page{Status: 500})
	s.want(site.URL, ":1:1 broken-link "+site.URL+"/500")

	s.run(0, "ingest", site.URL)
	s.run(3, "broken", "--exit-code")
	s.run(0, "broken", "--exit-code", "--lasting")
	s.run(3, "audit", "--exit-code", "--rule", "broken-link")
	s.run(0, "audit", "--exit-code", "--since", "0s")
	s.run(2, "audit", "--rule", "nosuch")
	s.write(".percolatorignore", "/500$")
	s.run(0, "broken", "--exit-code")
	s.run(0, "audit", "--exit-code", "--rule", "broken-link")
}

func TestAFaultInATemplateIsShownOnce(t *testing.T) {
	s := start(t)
	for i := range 30 {
		s.write(fmt.Sprintf("site/%02d.html", i), "<a href=/gone></a>")
	}
	out, _ := s.run(3, "check", "site")
	s.contains(out, "error  broken-link  30\n", "  - /gone: no such file\n      in site/00.html:1:1\n", "and 25 more pages")
	Equal(t, "mentions", strings.Count(out, "/gone"), 1)
}

func TestTextFromPagesStaysText(t *testing.T) {
	s := start(t)
	const anchor = "x\n::error::y%0A<b>&[a](b){0}\x1b"
	s.write("site/=a,b:c.html", `<a href="#x%0A::error::y%250A<b>&[a](b){0}%1B"></a>`)
	print := func(format string) string {
		out, _ := s.run(3, "check", "site", "--format", format)
		return out
	}
	const inline = "/=a,b:c.html#x ::error::y%0A<b>&[a](b){0}\ufffd: the page has no such anchor"
	s.contains(print("text"), inline)
	Equal(t, "annotation", print("github"),
		"::error file=site/=a%2Cb%3Ac.html,line=1,col=1,title=broken-anchor::"+strings.ReplaceAll(inline, "%", "%25")+"\n")

	rows, err := csv.NewReader(strings.NewReader(print("csv"))).ReadAll()
	s.must(err)
	Equal(t, "cells", []string{rows[1][3], rows[1][9]}, []string{"/=a,b:c.html#" + anchor, "'=a,b:c.html"})

	var junit struct {
		Failure []struct {
			Message string `xml:"message,attr"`
		} `xml:"testsuite>testcase>failure"`
	}
	s.must(xml.Unmarshal([]byte(print("junit")), &junit))
	Equal(t, "JUnit", junit.Failure[0].Message, inline)
	s.contains(print("sarif"), `&\\[a\\](b){{0}}`, `"uri":"site/=a,b:c.html"`, `"startLine":1`)
}
