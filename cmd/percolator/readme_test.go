//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestReadmeShowsRealOutput runs the README's sessions, in order, on one index.
func TestReadmeShowsRealOutput(t *testing.T) {
	t.Parallel()
	const address = "https://example.com"
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.ParseFile("testdata/readme/site.txtar")
	if err != nil {
		t.Fatal(err)
	}
	work := t.TempDir()
	if err := txtar.Write(files, work); err != nil {
		t.Fatal(err)
	}
	site := httptest.NewServer(http.FileServer(http.Dir(work + "/public")))
	defer site.Close()

	typed := strings.NewReplacer(address, site.URL, "./deploy.sh", "cp -R deploy/. public")
	times := regexp.MustCompile(`\d+\.\ds|\d{4}-\d\d-\d\dT[\d:]+Z`)
	sessions := regexp.MustCompile("(?s)```console(\n.*?)\n```").FindAllStringSubmatch(string(readme), -1)
	if len(sessions) == 0 {
		t.Fatal("the README has no session")
	}
	for _, session := range sessions {
		for _, step := range strings.Split(session[1], "\n$ ")[1:] {
			line, want, _ := strings.Cut(step, "\n")
			shell := exec.CommandContext(t.Context(), "sh", "-c", typed.Replace(line))
			shell.Dir, shell.Env = work, append(os.Environ(), "PERCOLATOR_DATA="+work+"/data", "GORACE=atexit_sleep_ms=0")
			out, err := shell.CombinedOutput() // a finding is a failure, so the output decides
			got := strings.ReplaceAll(strings.TrimSuffix(string(out), "\n"), site.URL, address)
			if times.ReplaceAllString(got, "TIME") != times.ReplaceAllString(want, "TIME") {
				t.Errorf("$ %s (%v)\n%s\nThe README has:\n%s", line, err, got, want)
			}
		}
	}
}
