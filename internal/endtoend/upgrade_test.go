//go:build linux

package endtoend

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/store/mongostore/mongotest"
)

// firstRelease is the commit whose stores are in format 1.
const firstRelease = "1262e50"

// release is the source of an earlier commit, and the programs built from it.
type release struct{ source, bin string }

func buildRelease(t *testing.T, commit string) release {
	archive, err := exec.Command("git", "-C", "../..", "archive", commit).Output()
	if err != nil {
		t.Skipf("skipped: this copy's history lacks commit %s: %v", commit, err)
	}
	r := release{t.TempDir(), t.TempDir()}
	unpack := exec.Command("tar", "-xC", r.source)
	unpack.Stdin = bytes.NewReader(archive)
	launch(t, unpack).succeed()
	build(t, r.source, "-o", r.bin, "./cmd/percolator", "./examples/wordcount", "./examples/wordladder")
	return r
}

func build(t *testing.T, dir string, args ...string) {
	t.Helper()
	launch(t, exec.Command("go", append([]string{"build", "-C", dir, "-race=false", "-buildvcs=false"}, args...)...)).succeed()
}

// on gives the index as the release's command sees it.
func (r release) on(ix index) index {
	ix.binary = filepath.Join(r.bin, "percolator")
	return ix
}

// upgrade is an index that a release fills and today's command takes over.
type upgrade struct {
	old, now index
	site     *testsite.Site
	editor   *testsite.Editor
	seed     string
}

func (r release) upgrade(t *testing.T, pages int, settings ...string) upgrade {
	t.Parallel()
	ix, site := newIndex(t, settings...), testsite.New(t)
	return upgrade{r.on(ix), ix, site, testsite.Generate(site, 1, pages, 5), site.URL + "/"}
}

func (u upgrade) edit() {
	for range 60 {
		u.editor.Edit()
	}
}

// fill gives the old index a past, and returns all that it then says.
func (u upgrade) fill(flags ...string) map[string]string {
	u.old.run(append([]string{"ingest", u.seed}, flags...)...)
	u.edit()
	u.old.run("refresh")
	said := map[string]string{}
	for _, query := range []string{"export pages", "export links", "changes", "orphans"} {
		said[query] = u.old.run(strings.Fields(query + " --json")...)
	}
	u.site.TakeTraffic()
	return said
}

// stillSays compares the fields that a query's records had in an earlier release.
func (ix index) stillSays(query, answer string) {
	t := ix.t
	t.Helper()
	then, now := slices.Collect(strings.Lines(answer)), slices.Collect(strings.Lines(ix.run(strings.Fields(query+" --json")...)))
	if len(now) != len(then) || len(then) == 0 {
		t.Fatalf("%s gives %d records, and gave %d", query, len(now), len(then))
	}
	for i := range then {
		var was, is map[string]json.RawMessage
		must(t, json.Unmarshal([]byte(then[i]), &was))
		must(t, json.Unmarshal([]byte(now[i]), &is))
		for field, value := range was {
			if !bytes.Equal(is[field], value) {
				t.Fatalf("%s: %s differs in\n%swhich was\n%s", query, field, now[i], then[i])
			}
		}
	}
}

// check compares the index with what it said, and goes on to use it.
func (u upgrade) check(said map[string]string, flags ...string) {
	t := u.now.t
	t.Helper()
	for query, answer := range said {
		u.now.stillSays(query, answer)
	}
	if asked := u.site.TakeTraffic().Requests; len(asked) > 0 {
		t.Errorf("the migration asked for %d URLs", len(asked))
	}
	u.now.run("verify")

	u.edit()
	u.now.run("refresh")
	u.now.check(freshExport(t, append([]string{u.seed}, flags...)...))
	u.now.checkFeed()
	if message := u.old.start("status").fail(); !strings.Contains(message, "format") {
		t.Errorf("the release says of the migrated store: %s", message)
	}
}

func TestUpgradeFromFirstRelease(t *testing.T) {
	t.Parallel()
	r, pages := buildRelease(t, firstRelease), pick(300, 5000)

	t.Run("site flags", func(t *testing.T) {
		u := r.upgrade(t, pages)
		flags := []string{"--exclude", "7$", "--max-depth", "4", "--check-assets"}
		u.check(u.fill(flags...), flags...)
	})
	for _, commit := range []string{"one-step", "two-phase"} {
		t.Run("killed migration, "+commit, func(t *testing.T) {
			u := r.upgrade(t, pages, "COMMIT="+commit)
			said := u.fill()
			u.now.interruptOpen()
			u.check(said)
		})
	}
	t.Run("MongoDB", func(t *testing.T) {
		onlyInLongMode(t)
		u := r.upgrade(t, 50, "STORE="+mongotest.URI(t), "LEASE="+lease.String())
		u.check(u.fill())
	})
	t.Run("backup", func(t *testing.T) {
		u := r.upgrade(t, pages)
		said, backup := u.fill(), filepath.Join(t.TempDir(), "index.backup")
		u.old.run("backup", backup)
		u.now = newIndex(t)
		u.old = r.on(u.now)
		u.now.run("restore", backup)
		u.check(said)
	})
	t.Run("killed crawl", func(t *testing.T) {
		u := r.upgrade(t, pages, "COMMIT=two-phase")
		var asked atomic.Int64
		killed := make(chan struct{})
		u.site.Before(func(*http.Request) {
			if asked.Add(1) > 150 {
				<-killed
			}
		})
		crawl := u.old.start("ingest", u.seed)
		await(t, "half a crawl", func() bool { return asked.Load() > 150 || !crawl.running() })
		interrupted := crawl.kill()
		close(killed)
		if !interrupted {
			t.Fatalf("the crawl ended by itself:\n%s", &crawl.stderr)
		}
		u.now.interruptOpen()
		u.now.run("wait")
		u.now.check(freshExport(t, u.seed))
		u.now.checkFeed()
	})
	t.Run("examples", func(t *testing.T) { r.testExamples(t) })
}

// testExamples builds the release's examples against today's library, and has them carry on with the release's stores.
func (r release) testExamples(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	must(t, err)
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for _, tree := range []string{root, r.source} {
		for _, folder := range []string{"quickstart", "wordcount", "wordladder", "internal/app"} {
			files, err := filepath.Glob(filepath.Join(tree, "examples", folder, "*.go"))
			must(t, err)
			for _, file := range files {
				if tree == root {
					overlay.Replace[file] = "" // hidden
				} else {
					overlay.Replace[root+strings.TrimPrefix(file, tree)] = file
				}
			}
		}
	}
	encoded, err := json.Marshal(overlay)
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), encoded, 0o600))
	build(t, root, "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir, "./examples/quickstart", "./examples/wordcount", "./examples/wordladder")

	words := filepath.Join(dir, "words")
	must(t, os.WriteFile(words, []byte("cold\ncord\ncard\nward\nwarm\nword\nworm\n"), 0o600))
	want := func(bin, program, output string, args ...string) {
		t.Helper()
		cmd := exec.Command(filepath.Join(bin, program), append([]string{"--data", filepath.Join(dir, program+".data")}, args...)...)
		if got := launch(t, cmd).succeed(); !strings.Contains(got, output) {
			t.Errorf("%s %q printed %q, want %q in it", program, args, got, output)
		}
	}
	want(r.bin, "wordcount", "", "add", words)
	want(dir, "wordcount", "1", "count", "cold")
	want(dir, "wordcount", "", "remove", words)
	want(dir, "wordcount", "0", "count", "cold")
	want(r.bin, "wordladder", "", "load", words)
	want(dir, "wordladder", "card", "path", "cold", "warm")
	want(dir, "wordladder", "", "remove", "card")
	want(dir, "wordladder", "word", "path", "cold", "warm")
}

// formatTwo was written on both commit paths, with every feature started. It is
// never regenerated: a change that fails this test needs a migration.
const formatTwo = "../../observers/testdata/format-2"

func TestFormatTwoOpensWhole(t *testing.T) {
	t.Parallel()
	answers, err := txtar.ParseFile(filepath.Join(formatTwo, "answers.txtar"))
	must(t, err)
	copied, restored := newIndex(t), newIndex(t)
	must(t, os.CopyFS(filepath.Join(copied.dir, "store"), os.DirFS(filepath.Join(formatTwo, "store"))))
	restored.run("restore", filepath.Join(formatTwo, "index.backup"))
	for _, ix := range []index{copied, restored} {
		for _, answer := range answers.Files {
			ix.stillSays(answer.Name, string(answer.Data))
		}
		ix.run("verify")
	}
}
