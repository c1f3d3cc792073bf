package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// generated is a site whose pages are made on request.
type generated struct {
	latency time.Duration
	links   func(page int) []int
}

func (g generated) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/page/"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	time.Sleep(g.latency)
	random := rand.New(rand.NewPCG(uint64(page), 0))
	body := fmt.Appendf(make([]byte, 0, 4096), "<title>Page %d</title><p>", page)
	for range 100 {
		body = append(strconv.AppendUint(body, random.Uint64N(1<<24), 36), ' ')
	}
	for _, to := range g.links(page) {
		body = append(strconv.AppendInt(append(body, `<a href="/page/`...), int64(to), 10), `">more</a> `...)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(body)
}

// start serves the site on loopback and returns its seed.
func (g generated) start(b *bench) string {
	server := httptest.NewServer(g)
	b.undo = append(b.undo, server.Close)
	return server.URL + "/page/0"
}

// web gives each page 30 links: 4 that make a tree, 5 to hubs, 16 to its neighbours and 5 to anywhere.
func web(pages int) func(int) []int {
	return func(page int) []int {
		links := append(make([]int, 0, 30), 0, 1, 2, 3, 4)
		for i := 1; i <= 4; i++ {
			links = append(links, (4*page+i)%pages)
		}
		for i := 1; i <= 16; i++ {
			links = append(links, (page+i)%pages)
		}
		for random := rand.New(rand.NewPCG(uint64(page), 1)); len(links) < 30; {
			links = append(links, random.IntN(pages))
		}
		return links
	}
}

func (b *bench) crawlExactly(pages int, args ...string) cost {
	ok, c := b.job(b.empty("data"), append([]string{"ingest"}, args...)...)
	expect(ok == pages, "Percolator got %d of %d pages", ok, pages)
	return c
}

func (b *bench) againstColly(work string, pages int, site generated) {
	seed := site.start(b)
	costs := b.costs(
		func() cost { return b.crawlExactly(pages, seed) },
		func() cost {
			ok, c := b.colly(seed)
			whole("Colly", ok, pages)
			return c
		},
	)
	compareCosts(fmt.Sprintf(work, pages), costs[0], "Colly", costs[1], 0)
}

func (b *bench) shapes() {
	slow := pick(b, 500, 100)
	b.againstColly("%d pages behind 50 ms of latency", slow, generated{50 * time.Millisecond, web(slow)})
	deep := pick(b, 10_000, 500)
	b.againstColly("A chain %d links deep", deep, generated{links: func(page int) []int { return []int{min(page+1, deep-1)} }})

	const pagesEach = 10
	hosts := pick(b, 2000, 100)
	var seeds []byte
	for range hosts {
		seeds = append(append(seeds, generated{links: web(pagesEach)}.start(b)...), '\n')
	}
	check(os.WriteFile(b.path("seeds"), seeds, 0o600))
	c := b.costs(func() cost { return b.crawlExactly(hosts*pagesEach, "--file", b.path("seeds")) })[0]
	report(fmt.Sprintf("%d hosts of %d pages", hosts, pagesEach), c.String(), "")
}

// scale runs once, since it takes minutes.
func (b *bench) scale() {
	large := pick(b, 1_000_000, 20_000)
	small := b.crawlExactly(large/10, generated{links: web(large / 10)}.start(b))
	var edited atomic.Bool
	links := web(large)
	seed := generated{links: func(page int) []int {
		if page == large/2 && edited.Load() {
			return links(page)[1:]
		}
		return links(page)
	}}.start(b)
	c := b.crawlExactly(large, seed)
	growth := c.wall.Seconds() / small.wall.Seconds() / 10
	fmt.Printf("| %d generated pages, 30 links each | %v | a tenth of them: %v | %.2f× the time a page | 1.5× at most, %s; under 1 GiB, %s |\n",
		large, c, small, growth, met(growth <= 1.5), met(c.memory < 1024))

	d := b.daemon(b.path("data"))
	defer d.stop()
	before, _ := d.fingerprint(seed)
	edited.Store(true)
	began := time.Now()
	d.refresh(strings.TrimSuffix(seed, "0") + strconv.Itoa(large/2))
	took := time.Since(began)
	after, _ := d.fingerprint(seed)
	expect(after != before, "the hub's fingerprint did not move")
	report(fmt.Sprintf("A page with %d inlinks loses one", large-1), duration(took), "")
}
