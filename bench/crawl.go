package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"example.com/percolator/observers"
	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/page"
)

func (b *bench) command(data string, args ...string) *exec.Cmd {
	return b.commandOf(current, data, args...)
}

func (b *bench) commandOf(p program, data string, args ...string) *exec.Cmd {
	return exec.Command(b.path(string(p)), append([]string{"--data", data}, args...)...)
}

// output runs a command and decodes the JSON that it prints.
func output[T any](cmd *exec.Cmd) (v T, c cost) {
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	c = execute(cmd)
	check(json.Unmarshal(stdout.Bytes(), &v))
	return v, c
}

// job runs a command that waits for a job, and returns how many pages are then ok.
func (b *bench) job(data string, args ...string) (ok int, c cost) {
	return b.jobOf(current, data, args...)
}

func (b *bench) jobOf(p program, data string, args ...string) (ok int, c cost) {
	outcome, c := output[struct{ Pages counts.Counts }](b.commandOf(p, data, append([]string{"--json"}, args...)...))
	expect(outcome.Pages[page.Pending] == 0 && outcome.Pages[page.Unverified] == 0, "%v left %v", args, outcome.Pages)
	return outcome.Pages[page.OK], c
}

func (b *bench) status(data string) observers.Status {
	status, _ := output[observers.Status](b.command(data, "--json", "status"))
	return status
}

func (b *bench) colly(args ...string) (ok int, c cost) {
	cmd := exec.Command(b.path("colly"), args...)
	cmd.Env = append(os.Environ(), "GOGC=400")
	counts, c := output[struct{ OK int }](cmd)
	return counts.OK, c
}

// wget mirrors a site into a folder, or brings the mirror up to date.
func wget(folder, seed string) (pages int, c cost) {
	const someAreMissing = 8
	c = execute(exec.Command("wget2", "-q", "-r", "-N", "-l", "0", "--max-threads", "8", "-P", folder, seed), someAreMissing)
	mirrored, _ := files(folder, "*")
	return len(mirrored), c
}

// whole checks that a peer got as many pages as Percolator did. Peers differ a little in what they take for a link.
func whole(peer string, pages, ours int) {
	expect(pages*100 >= ours*99, "%s got %d pages, and Percolator %d", peer, pages, ours)
}

func (b *bench) firstCrawls() {
	for _, m := range pick(b, manuals, []manual{postgres}) {
		b.firstCrawl(m)
	}
}

// firstCrawl leaves its index in the folder "data".
func (b *bench) firstCrawl(m manual) {
	seed, data, ours := b.serve(b.folder(m)), b.path("data"), 0
	peer := func(name string, crawl func() (int, cost)) func() cost {
		return func() cost {
			pages, c := crawl()
			whole(name, pages, ours)
			return c
		}
	}
	sides := []func() cost{
		func() (c cost) { ours, c = b.job(b.empty("data"), "ingest", seed); return c },
		peer("Colly", func() (int, cost) { return b.colly(seed) }),
	}
	if m == b.mainManual() {
		sides = append(sides,
			peer("Colly", func() (int, cost) { return b.colly("-tokenizer", seed) }),
			peer("wget2", func() (int, cost) { return wget(b.empty("mirror"), seed) }))
	}
	costs := b.costs(sides...)
	work, target := fmt.Sprintf("First crawl, %s (%d pages)", m.name, ours), 1.0
	if m.large {
		target = 1.5
	}
	compareCosts(work, costs[0], "Colly", costs[1], target)
	_, logs := files(data, "*.log")
	_, atRest := files(data, "*")
	execute(b.command(data, "verify"))
	if m == b.mainManual() {
		compareCosts(work, costs[0], "Colly with a tokenizer loop", costs[2], 0)
		compareCosts(work, costs[0], "wget2", costs[3], 0)
		_, reopened := files(data, "*")
		_, raw := files(b.folder(m), "*.html")
		report("Size at rest after that crawl", fmt.Sprintf("%d MB for %d MB of HTML, of which %d MB is the log of the last commits; %d MB after the next opening",
			atRest/1e6, raw/1e6, logs/1e6, reopened/1e6), "")
	}
}

// unchangedRefresh takes an index that is up to date.
func (b *bench) unchangedRefresh(seed, data string) {
	mirrored, _ := wget(b.empty("mirror"), seed)
	before := b.status(data)
	whole("wget2", mirrored, before.Pages[page.OK])
	costs := b.costs(
		func() cost { _, c := b.job(data, "refresh"); return c },
		func() cost { _, c := wget(b.path("mirror"), seed); return c },
	)
	expect(b.status(data).Cursor == before.Cursor, "a refresh with nothing changed wrote to the feed")
	compareCosts("`refresh`, nothing changed, "+b.mainManual().name, costs[0], "wget2 -N", costs[1], 2.5)
}

func (b *bench) refreshes() {
	m := b.mainManual()
	site := editable{original: b.folder(m), copied: b.path("edited")}
	execute(exec.Command("cp", "-a", site.original, site.copied))
	site.pages, _ = files(site.copied, "*.html")
	seed, data := b.serve(site.copied), b.empty("data")
	pages, _ := b.job(data, "ingest", seed)
	b.unchangedRefresh(seed, data)
	b.oneEdit(&site, data, seed)

	costs := b.costs(
		func() (c cost) { pages, c = b.job(b.empty("data"), "ingest", seed); return c },
		func() cost {
			cursor := b.status(data).Cursor
			for i, page := range site.pages {
				if i%5 != 0 {
					site.edit(page)
				}
			}
			_, c := b.job(data, "refresh")
			expect(int(b.status(data).Cursor-cursor) > pages*3/4, "the refresh missed changes")
			return c
		},
	)
	compareCosts("`refresh`, 80% of pages changed, "+m.name, costs[1], "its own first crawl", costs[0], 1)
}

// oneEdit times a daemon from the request to refresh a page until the change has settled.
func (b *bench) oneEdit(site *editable, data, seed string) {
	d := b.daemon(data)
	defer d.stop()
	var times []time.Duration
	var recrawls []time.Duration
	for round := range b.rounds {
		for i := range 33 {
			page := site.pages[(round*33+i)*97%len(site.pages)]
			key := strings.TrimSuffix(seed, "index.html") + must(filepath.Rel(site.copied, page))
			if _, known := d.fingerprint(key); known {
				site.edit(page)
				times = append(times, d.timeRefresh(key, key))
			}
		}
		_, c := b.colly(seed)
		recrawls = append(recrawls, c.wall)
	}
	ours, theirs := percentile(times, 0.5), percentile(recrawls, 0.5)
	compare("One edited page, settled and durable", text(duration(ours)), "Colly's recrawl", text(duration(theirs)), theirs.Seconds()/ours.Seconds(), 1000)
}

// editable is a copy of a site that can be changed.
type editable struct {
	original, copied string
	pages            []string
	edits            int
}

// edit gives a page a new sentence and a new link, in place of those of any earlier edit.
func (e *editable) edit(page string) {
	e.edits++
	body := must(os.ReadFile(filepath.Join(e.original, must(filepath.Rel(e.copied, page)))))
	target := must(filepath.Rel(e.copied, e.pages[e.edits*31%len(e.pages)]))
	check(os.WriteFile(page, fmt.Appendf(body, `<p>Edit %d. <a href="/%s">See also</a>`, e.edits, target), 0o644))
	// An old and distinct time, so that the validators are new and can be reused.
	modified := time.Unix(1e9+int64(e.edits), 0)
	check(os.Chtimes(page, modified, modified))
}
