package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/percolator/observers/api"
)

// checks needs lychee on the path.
func (b *bench) checks() {
	for _, m := range pick(b, []manual{openjdk, linux}, []manual{postgres}) {
		b.checkFolder(m)
	}
	b.auditAfterAnEdit()
}

func (b *bench) checkFolder(m manual) {
	// A copy, since one file is edited.
	folder := b.empty("folder")
	execute(exec.Command("cp", "-a", b.folder(m), folder))
	pages, _ := files(folder, "*.html")
	ours := func(args ...string) cost {
		var stderr bytes.Buffer
		cmd := exec.Command(b.path(string(current)), append([]string{"check", folder}, args...)...)
		cmd.Stdout = io.Discard
		c := executeTo(&stderr, cmd, api.StatusFound)
		expect(bytes.HasPrefix(stderr.Bytes(), fmt.Appendf(nil, "%d pages", len(pages))), "of %d pages, check says: %s", len(pages), &stderr)
		return c
	}
	const lycheeFound = 2
	costs := b.costs(func() cost { return ours() }, func() cost {
		return execute(exec.Command("lychee", "--offline", "--include-fragments", "--no-progress", "--root-dir", folder, folder+"/**/*.html"), lycheeFound)
	})
	compareCosts("`check` of "+m.name, costs[0], "lychee", costs[1], 3)

	again := func() cost {
		name := filepath.Join(folder, "index.html")
		check(os.WriteFile(name, append(must(os.ReadFile(name)), "<p>Edited."...), 0o600))
		return ours("--data", b.path("data"))
	}
	// The second run also files what the first left in the store's log.
	costs = b.costs(func() cost { return ours("--data", b.empty("data")) }, again, again)
	compareCosts("`check --data` of "+m.name+" after one edit", costs[1], "its first run", costs[0], 10)
	compareCosts("The same after another edit", costs[2], "its first run", costs[0], 10)
}

// auditAfterAnEdit has one page drop its links, on a small site and on one ten times as large.
func (b *bench) auditAfterAnEdit() {
	side := func(pages int) func() cost {
		ix := b.generate(pages)
		b.crawlExactly(current, ix.data, ix.pages, ix.seed)
		execute(b.command(ix.data, "audit", "--rule", "broken-link"))
		execute(b.command(ix.data, "mark", "before"))
		ix.site.edit(pages-1, nil)
		b.job(ix.data, "refresh", pageURL(ix.seed, pages-1))
		return func() cost { return execute(b.command(ix.data, "audit", "--since", "before")) }
	}
	pages := pick(b, 100_000, 5_000)
	costs := b.costs(side(pages), side(pages/10))
	compareAtMost(fmt.Sprintf("`audit --since` after one edit, on %d pages", pages), costs[0],
		fmt.Sprintf("%d pages", pages/10), costs[1], costs[0].wall.Seconds()/costs[1].wall.Seconds(), 2)
}
