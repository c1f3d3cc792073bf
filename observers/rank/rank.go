// Package rank orders a site's pages by PageRank.
package rank

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Feature is the ranks. One link moves every page's rank, so they are worked out when asked, and nothing is stored.
var Feature = &page.Feature{
	Name: "rank",
	Doc:  "Ranks pages by the links among them.",
	Operations: []page.Operation{page.List[api.SiteRequest, Ranked]{
		Route:   "GET /v1/rank",
		Command: "rank",
		Summary: "List pages by PageRank, highest first",
		Example: "percolator rank --site https://example.com/ | head",
		Answer:  List,
	}},
}

// Ranked is a page with its share of the whole, which is 1.
type Ranked struct {
	URL  string  `json:"url"`
	Rank float64 `json:"rank"`
}

const (
	damping = 0.85
	// tolerance ends the iteration, once the ranks together move less than this.
	tolerance = 1e-12
)

// List streams the ok pages, highest rank first.
func List(ctx context.Context, ix page.Index, q api.SiteRequest, emit func(Ranked) error) error {
	var keys []string
	var links [][]int32
	err := ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, in page.Selection) error {
		keys, links = readGraph(s, in)
		return nil
	})
	if err != nil {
		return err
	}
	ranks, err := pageRank(ctx, links)
	all := make([]Ranked, len(ranks))
	for i, rank := range ranks {
		all[i] = Ranked{keys[i], rank}
	}
	slices.SortStableFunc(all, func(a, b Ranked) int { return cmp.Compare(b.Rank, a.Rank) })
	for i := 0; i < len(all) && err == nil; i++ {
		err = emit(all[i])
	}
	return err
}

// readGraph returns the ok pages in order, and for each the numbers of the others that it links to.
func readGraph(s *percolator.Snapshot, in page.Selection) (keys []string, links [][]int32) {
	numbers := map[string]int32{}
	var redirects []string
	for key, p := range page.Scan(s, in, page.Pages) {
		switch p.State {
		case page.OK:
			numbers[key], keys = int32(len(keys)), append(keys, key)
		case page.Redirect:
			redirects = append(redirects, key)
		}
	}
	for some := range slices.Chunk(redirects, page.PrefetchRows) {
		s.PrefetchRows(some, page.Summaries.Column)
		for _, key := range some {
			for at := range page.Redirects(s, key) {
				if number, ok := numbers[at]; ok {
					numbers[key] = number
					break
				}
			}
		}
	}
	for some := range slices.Chunk(keys, page.PrefetchRows) {
		s.Fail(s.Context().Err())
		s.PrefetchRows(some, page.Graph.OutColumn())
		for _, key := range some {
			var targets []int32
			for _, edge := range page.OutEdges(s, key) {
				if number, ok := numbers[edge.Node]; ok && number != numbers[key] {
					targets = append(targets, number)
				}
			}
			slices.Sort(targets)
			links = append(links, slices.Clone(slices.Compact(targets)))
		}
	}
	return keys, links
}

func pageRank(ctx context.Context, links [][]int32) ([]float64, error) {
	n := float64(len(links))
	ranks, next := slices.Repeat([]float64{1 / n}, len(links)), make([]float64, len(links))
	for moved := 1.0; moved > tolerance && ctx.Err() == nil; ranks, next = next, ranks {
		clear(next)
		spread := 1 - damping
		for from, targets := range links {
			share := damping * ranks[from]
			if len(targets) == 0 {
				spread += share
			}
			share /= float64(max(len(targets), 1))
			for _, to := range targets {
				next[to] += share
			}
		}
		moved = 0
		for i := range next {
			next[i] += spread / n
			moved += math.Abs(next[i] - ranks[i])
		}
	}
	return ranks, ctx.Err()
}
