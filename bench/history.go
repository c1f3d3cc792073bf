package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"time"
)

func (b *bench) history() {
	b.diskOfVersions(pick(b, python, postgres))
	b.diffAfterAnEdit()
}

// diskOfVersions edits one line of every page, each time further down, until there are ten versions.
func (b *bench) diskOfVersions(m manual) {
	const versions = 10
	folder, data := b.empty("versions"), b.empty("data")
	execute(exec.Command("cp", "-a", b.folder(m), folder))
	pages, _ := files(folder, "*.html")
	b.job(data, "ingest", b.serve(folder))
	one := diskUsed(data)
	for n := 1; n < versions; n++ {
		for _, name := range pages {
			body := must(os.ReadFile(name))
			at := len(body) * n / versions
			at += max(bytes.Index(body[at:], []byte("</")), 0)
			check(os.WriteFile(name, fmt.Appendf(body[:at:at], " Edit %d.%s", n, body[at:]), 0o600))
			check(os.Chtimes(name, time.Time{}, time.Now().Add(time.Duration(n)*time.Minute)))
		}
		b.job(data, "refresh")
	}
	b.expectLines(versions, data, "history", b.serve(folder))
	all := diskUsed(data)
	ratio := float64(all) / float64(one)
	row(fmt.Sprintf("Disk for %d versions of every page of %s", versions, m.name), fmt.Sprintf("%.1f MiB", float64(all)/(1<<20)),
		fmt.Sprintf("one version: %.1f MiB", float64(one)/(1<<20)), fmt.Sprintf("%.2f× as much", ratio), "2× at most, "+met(ratio <= 2))
}

// diffAfterAnEdit has one page drop its links, on a small site and on one ten times as large.
func (b *bench) diffAfterAnEdit() {
	side := func(pages int) func() cost {
		ix := b.generate(pages)
		b.crawlExactly(current, ix.data, ix.pages, ix.seed)
		execute(b.command(ix.data, "mark", "before"))
		ix.site.edit(pages-1, nil)
		b.job(ix.data, "refresh", pageURL(ix.seed, pages-1))
		b.expectLines(1, ix.data, "diff", "--since", "before", "--json")
		return func() cost { return execute(b.command(ix.data, "diff", "--since", "before")) }
	}
	pages := pick(b, 100_000, 5_000)
	costs := b.costs(side(pages), side(pages/10))
	compareAtMost(fmt.Sprintf("`diff --since` after one edit, on %d pages", pages), costs[0],
		fmt.Sprintf("%d pages", pages/10), costs[1], costs[0].wall.Seconds()/costs[1].wall.Seconds(), 2)
}

// diskUsed returns the size of a data directory as the last command left it.
func diskUsed(data string) int64 {
	_, size := files(data, "*")
	return size
}

func (b *bench) expectLines(lines int, data string, args ...string) {
	var stdout bytes.Buffer
	b.output(&stdout, data, args...)
	expect(bytes.Count(stdout.Bytes(), []byte("\n")) == lines, "%v should print %d lines:\n%s", args, lines, &stdout)
}
