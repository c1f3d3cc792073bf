//go:build linux

package endtoend

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/page"
)

// index is a data directory and its settings, as a user of the command has them.
type index struct {
	t        testing.TB
	dir      string
	settings []string
	binary   string
}

// newIndex takes settings as variables without their prefix, such as "COMMIT=two-phase".
func newIndex(t testing.TB, settings ...string) index {
	return index{t, filepath.Join(t.TempDir(), "data"), settings, binary}
}

func onBothCommitPaths(t *testing.T, test func(t *testing.T, commit string)) {
	for _, path := range []string{"one-step", "two-phase"} {
		t.Run(path, func(t *testing.T) { test(t, "COMMIT="+path) })
	}
}

func (ix index) command(args ...string) *exec.Cmd {
	cmd := exec.Command(ix.binary, args...)
	cmd.Env = []string{"PERCOLATOR_DATA=" + ix.dir} // and no proxy or setting of the caller's
	for _, setting := range ix.settings {
		cmd.Env = append(cmd.Env, "PERCOLATOR_"+setting)
	}
	return cmd
}

func (ix index) start(args ...string) *process {
	ix.t.Helper()
	return launch(ix.t, ix.command(args...))
}

// run returns the output of a command that must succeed.
func (ix index) run(args ...string) string {
	ix.t.Helper()
	return ix.start(args...).succeed()
}

// ask decodes each line that a command prints under --json.
func ask[T any](ix index, args ...string) (records []T) {
	ix.t.Helper()
	for line := range strings.Lines(ix.run(append(args, "--json")...)) {
		var record T
		must(ix.t, json.Unmarshal([]byte(line), &record))
		records = append(records, record)
	}
	return records
}

// export is the pages, times aside, and then the links.
func (ix index) export() (lines []string) {
	ix.t.Helper()
	for _, page := range ask[page.Record](ix, "export", "pages") {
		page.FetchedAt, page.ChangedAt, page.ResponseMS = nil, nil, nil
		line, err := json.Marshal(page)
		must(ix.t, err)
		lines = append(lines, string(line))
	}
	return slices.AppendSeq(lines, strings.Lines(ix.run("export", "links")))
}

// freshExport is that of an unbroken crawl on Pebble.
func freshExport(t testing.TB, seeds ...string) []string {
	t.Helper()
	fresh := newIndex(t)
	fresh.run(append([]string{"ingest"}, seeds...)...)
	return fresh.export()
}

// check compares the export with want, and runs verify.
func (ix index) check(want []string) {
	ix.t.Helper()
	ix.run("verify")
	got := ix.export()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			ix.t.Fatalf("line %d of the export is\n%s\nwant\n%s", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		ix.t.Fatalf("the export has %d lines, want %d and at least one", len(got), len(want))
	}
}

// checkFeed replays the whole feed, which must lead to the pages that have content with no step repeated.
func (ix index) checkFeed() {
	ix.t.Helper()
	replayed, want := map[string]bool{}, map[string]bool{}
	for _, c := range ask[changes.Change](ix, "changes") {
		if c.Kind != changes.Broken && c.Kind != changes.Edited && replayed[c.URL] == (c.Kind == changes.Added) {
			ix.t.Fatalf("the feed has %+v, which does not follow from the records before it", c)
		}
		switch c.Kind {
		case changes.Added:
			replayed[c.URL] = true
		case changes.Moved, changes.Removed:
			delete(replayed, c.URL)
		}
	}
	for _, page := range ask[page.Record](ix, "export", "pages") {
		if page.Content != nil {
			want[page.URL] = true
		}
	}
	if !maps.Equal(replayed, want) {
		ix.t.Fatalf("the feed leads to %d pages, which are not the %d that have content", len(replayed), len(want))
	}
}

// daemon is a running 'percolator serve'.
type daemon struct {
	*process
	url, token string
}

func (ix index) serve() daemon {
	ix.t.Helper()
	p := ix.start("serve", "--listen", "127.0.0.1:0", "--json")
	await(ix.t, "the daemon's address", func() bool { return strings.HasSuffix(p.stdout.String(), "\n") || !p.running() })
	var address struct{ URL string }
	if err := json.Unmarshal([]byte(p.stdout.String()), &address); err != nil {
		ix.t.Fatalf("serve printed no address: %v\n%s", err, &p.stderr)
	}
	token, err := os.ReadFile(filepath.Join(ix.dir, "token"))
	must(ix.t, err)
	return daemon{p, strings.TrimSuffix(address.URL, "/"), strings.TrimSpace(string(token))}
}

func (d daemon) stop() {
	d.t.Helper()
	d.signal(syscall.SIGTERM)
	d.succeed()
}

func (d daemon) get(path string) string {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url+path, nil)
	must(d.t, err)
	request.Header.Set("Authorization", "Bearer "+d.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		d.t.Fatalf("%v; the daemon's log:\n%s", err, &d.stderr)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		d.t.Fatalf("GET %s: %s, %v: %.500s", path, response.Status, err, body)
	}
	return string(body)
}

// metrics returns each series of /metrics by its name and labels.
func (d daemon) metrics() map[string]float64 {
	d.t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(d.get("/metrics")) {
		if cut := strings.LastIndex(line, " "); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
			must(d.t, err)
			series[line[:cut]] = value
		}
	}
	return series
}
