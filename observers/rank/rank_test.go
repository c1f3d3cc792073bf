package rank_test

import (
	"fmt"
	"testing"

	"example.com/percolator/internal/testsite"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/rank"
)

func TestRanks(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a", "/old", "/404", "https://elsewhere.invalid/")
	site.Link("/a", "/b", "/old")
	site.Set("/old", testsite.Page{Redirect: "/b"})
	site.Link("/b")
	r.Ingest(site.URL + "/")
	// With h for the home page, which has only what is spread: a = h + .85 h/2, and b = a + .85 a.
	const a, b = 1.425, 1.425 * 1.85
	var got, want []string
	for _, ranked := range OfSite(r, rank.List, "") {
		got = append(got, fmt.Sprintf("%s %.9f", ranked.URL, ranked.Rank))
	}
	for i, path := range []string{"/b", "/a", "/"} {
		want = append(want, fmt.Sprintf("%s %.9f", site.URL+path, []float64{b, a, 1}[i]/(1+a+b)))
	}
	Equal(t, "ranks", got, want)
}
