package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// generated is a site whose pages are made on request. Each has a hundred
// random words of its own, so that none is a near copy of another.
type generated struct {
	latency time.Duration
	links   func(page int) []int
	edited  sync.Map // the links of each page that has been edited
}

// edit gives a page other words and these links.
func (g *generated) edit(page int, links []int) { g.edited.Store(page, links) }

func pageURL(seed string, page int) string { return strings.TrimSuffix(seed, "0") + strconv.Itoa(page) }

func (g *generated) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/page/"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	time.Sleep(g.latency)
	links, revision := g.links(page), uint64(0)
	if edited, ok := g.edited.Load(page); ok {
		links, revision = edited.([]int), 2
	}
	random := rand.New(rand.NewPCG(uint64(page), revision))
	body := fmt.Appendf(make([]byte, 0, 4096), "<title>Page %d</title><p>", page)
	for range 100 {
		body = append(strconv.AppendUint(body, random.Uint64N(1<<24), 36), ' ')
	}
	for _, to := range links {
		body = append(strconv.AppendInt(append(body, `<a href="/page/`...), int64(to), 10), `">more</a> `...)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(body)
}

// start serves the site on loopback and returns its seed.
func (g *generated) start(b *bench) string {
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

func (b *bench) crawlExactly(p program, data string, pages int, args ...string) cost {
	ok, c := b.jobOf(p, data, append([]string{"ingest"}, args...)...)
	expect(ok == pages, "Percolator got %d of %d pages", ok, pages)
	return c
}

func (b *bench) againstColly(work string, pages int, site *generated, target float64) {
	seed := site.start(b)
	costs := b.costs(
		func() cost { return b.crawlExactly(current, b.empty("data"), pages, seed) },
		func() cost {
			ok, c := b.colly(seed)
			whole("Colly", ok, pages)
			return c
		},
	)
	compareCosts(fmt.Sprintf(work, pages), costs[0], "Colly", costs[1], target)
}

func (b *bench) chain() {
	deep := pick(b, 10_000, 500)
	b.againstColly("A chain %d links deep", deep, &generated{links: func(page int) []int { return []int{min(page+1, deep-1)} }}, 0.6)
}

func (b *bench) shapes() {
	slow := pick(b, 500, 100)
	b.againstColly("%d pages behind 50 ms of latency", slow, &generated{latency: 50 * time.Millisecond, links: web(slow)}, 0)
	b.chain()

	const pagesEach = 10
	hosts := pick(b, 2000, 100)
	var seeds []byte
	for range hosts {
		seeds = append(append(seeds, (&generated{links: web(pagesEach)}).start(b)...), '\n')
	}
	check(os.WriteFile(b.path("seeds"), seeds, 0o600))
	c := b.costs(func() cost {
		return b.crawlExactly(current, b.empty("data"), hosts*pagesEach, "--file", b.path("seeds"))
	})[0]
	report(fmt.Sprintf("%d hosts of %d pages", hosts, pagesEach), c.String(), "")
}
