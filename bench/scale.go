package main

import (
	"fmt"
	"net/url"
	"os"
	"time"
)

// index is a generated site and the data directory that it was crawled into.
type index struct {
	site       *generated
	pages      int
	data, seed string
	crawl      cost
}

func (b *bench) generate(pages int) index {
	ix := index{site: &generated{links: web(pages)}, pages: pages, data: b.empty(fmt.Sprint("data-", pages))}
	ix.seed = ix.site.start(b)
	return ix
}

// scale crawls its largest site once, since that takes minutes.
func (b *bench) scale() {
	b.buildReleased()
	pages := pick(b, 1_000_000, 20_000)
	small, tenth, large := b.generate(pages/100), b.generate(pages/10), b.generate(pages)
	for _, ix := range []*index{&small, &tenth, &large} {
		ix.crawl = once(func() cost { return b.crawlExactly(current, ix.data, ix.pages, ix.seed) })
	}
	report(fmt.Sprintf("%d generated pages, 30 links each", pages), large.crawl.String(), "under 1 GiB, "+met(large.crawl.memory < 1024))
	growth(large, tenth, 1.5)
	b.editsAtScale(large, small)

	against, target := tenth, 0.0
	if b.releasedMillion {
		against, target = large, 2.5
	}
	theirs := once(func() cost { return b.crawlExactly(released, b.empty("data"), against.pages, against.seed) })
	compareCosts(fmt.Sprintf("%d generated pages", against.pages), against.crawl, "commit "+releasedCommit, theirs, target)
	for _, ix := range []index{small, tenth, large} {
		check(os.RemoveAll(ix.data))
	}
}

func growth(large, small index, limit float64) {
	each := func(ix index) float64 { return ix.crawl.wall.Seconds() / float64(ix.pages) }
	compareAtMost(fmt.Sprintf("Time for a page, at %d pages", large.pages), large.crawl,
		fmt.Sprintf("%d pages", small.pages), small.crawl, each(large)/each(small), limit)
}

// editsAtScale times two daemons in turn, from the request to refresh an edited page until the change has settled.
func (b *bench) editsAtScale(large, small index) {
	const edits = 51
	side := func(ix index, d daemon) func() time.Duration {
		page := 0
		return func() time.Duration {
			page += ix.pages / (edits + 1)
			links := web(ix.pages)(page)
			links[len(links)-1] = page / 3
			ix.site.edit(page, links)
			return d.timeRefresh(pageURL(ix.seed, page), pageURL(ix.seed, page))
		}
	}
	onLarge := b.daemon(large.data)
	defer onLarge.stop()
	onSmall := b.daemon(small.data)
	defer onSmall.stop()
	times := alternate(edits, func(d time.Duration) time.Duration { return d }, side(large, onLarge), side(small, onSmall))
	compareAtMost(fmt.Sprintf("One edit until settled, on %d pages", large.pages), text(duration(times[0])),
		fmt.Sprintf("%d pages", small.pages), text(duration(times[1])), times[0].Seconds()/times[1].Seconds(), 2)

	page := large.pages/2 + 1
	large.site.edit(page, web(large.pages)(page)[1:])
	took := onLarge.timeRefresh(pageURL(large.seed, page), large.seed)
	report(fmt.Sprintf("A page with %d inlinks loses one", large.pages-1), duration(took), "")
	b.webPageRequests(onLarge, large)
}

// webPageRequests times what the views of the web page ask for. Like them, it reads only a list's first rows.
func (b *bench) webPageRequests(d daemon, ix index) {
	const rows = 50
	far := url.QueryEscape(pageURL(ix.seed, ix.pages-1))
	took := func(path string) time.Duration {
		return alternate(b.rounds, func(d time.Duration) time.Duration { return d }, func() time.Duration {
			began := time.Now()
			d.readLines(path, rows)
			return time.Since(began)
		})[0]
	}
	var slowest time.Duration
	for _, path := range []string{"status", "seeds", "search", "broken", "orphans", "changes", "page?url=" + far, "path?to=" + far, "history?url=" + far} {
		slowest = max(slowest, took("/v1/"+path))
	}
	work := fmt.Sprintf("The web page's requests, on %d pages: ", ix.pages)
	report(work+"the slowest for the overview, a list or a page", duration(slowest), "")
	report(work+"a search of URLs that finds nothing", duration(took("/v1/search?q=nowhere")), "")
	report(work+"the first diffs since before the crawl", duration(took("/v1/diff?since=24h")), "")
}
