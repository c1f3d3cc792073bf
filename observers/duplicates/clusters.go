package duplicates

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Kind is how alike the pages of a cluster are.
type Kind string

// The kinds of cluster.
const (
	Exact Kind = "exact" // the same content
	Near  Kind = "near"  // nearly the same prose, in more than one content
)

// Cluster is a set of pages that are duplicates of each other.
type Cluster struct {
	Kind      Kind     `json:"kind"`
	Canonical string   `json:"canonical"` // the one that rel=canonical names, else the shallowest, then the shortest key
	Pages     []string `json:"pages"`     // all of them, in that order
}

const (
	// Two pages are near if they share this much of their own prose, and at least so many bins.
	nearShare, nearBins = 0.75, 4
	// The query bands the candidates again, more finely and without their boilerplate.
	queryBands = 16
	// bucketLeaders is how many members of a bucket each of the others is compared with.
	bucketLeaders = 16
)

// List streams the exact clusters and then the near ones, each in order of canonical page.
func List(ctx context.Context, ix page.Index, q api.SiteRequest, emit func(Cluster) error) error {
	if err := ix.Start(ctx, name); err != nil {
		return err
	}
	return ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, in page.Selection) error {
		variants := candidateVariants(s, in)
		var exact, near []Cluster
		for _, v := range variants {
			if len(v.pages) > 1 {
				exact = append(exact, newCluster(Exact, v.pages))
			}
		}
		for _, family := range families(s, variants) {
			var pages []rankedPage
			for _, v := range family {
				pages = append(pages, v.pages...)
			}
			near = append(near, newCluster(Near, pages))
		}
		send := page.Emitter(s, emit)
		for _, clusters := range [][]Cluster{exact, near} {
			slices.SortFunc(clusters, func(a, b Cluster) int { return strings.Compare(a.Canonical, b.Canonical) })
			for _, c := range clusters {
				send(c)
			}
		}
		return nil
	})
}

type rankedPage struct {
	key      string
	depth    uint   // a null depth is the greatest
	declared string // its rel=canonical
}

func newCluster(kind Kind, pages []rankedPage) Cluster {
	// A page that names itself gains less than one that another names, and one that names another loses.
	votes := map[string]int{}
	for _, p := range pages {
		if p.declared == p.key {
			votes[p.key]++
		} else if p.declared != "" {
			votes[p.declared] += 2
			votes[p.key]--
		}
	}
	c := Cluster{Kind: kind}
	for _, p := range slices.SortedFunc(slices.Values(pages), func(a, b rankedPage) int {
		return cmp.Or(votes[b.key]-votes[a.key], cmp.Compare(a.depth, b.depth), len(a.key)-len(b.key), strings.Compare(a.key, b.key))
	}) {
		c.Pages = append(c.Pages, p.key)
	}
	c.Canonical = c.Pages[0]
	return c
}

// variant is one content, with the pages that have it.
type variant struct {
	text        page.Hash
	bins        htmldoc.Sketch
	pages       []rankedPage
	boilerplate boilerplate // of its first page's origin
	joined      *variant    // towards the root of its family
}

// candidateVariants returns the contents of the pages that share a bucket, in order of first key.
func candidateVariants(s *percolator.Snapshot, in page.Selection) (variants []*variant) {
	keys := map[string]bool{}
	for cell := range s.Scan(percolator.Table(candidatesTable)) {
		if in.Contains(cell.Column) {
			keys[cell.Column] = true
		}
	}
	byContent := map[page.Hash]*variant{}
	for some := range slices.Chunk(slices.Sorted(maps.Keys(keys)), page.PrefetchRows) {
		s.PrefetchRows(some, page.Pages.Column, page.Summaries.Column)
		for _, key := range some {
			p := page.Read(s, key)
			content := p.Summary.Content
			if content.IsZero() {
				continue // it is on its way out of the buckets
			}
			if byContent[content] == nil {
				byContent[content] = &variant{text: p.Summary.Text, bins: p.Summary.Sketch}
				variants = append(variants, byContent[content])
			}
			v := byContent[content]
			v.pages = append(v.pages, rankedPage{key, uint(p.Depth), p.Summary.Canonical})
		}
	}
	return variants
}

// families joins the variants that are near each other, and returns the sets of two or more.
func families(s *percolator.Snapshot, variants []*variant) [][]*variant {
	var texts []*variant
	byText, byOrigin := map[page.Hash]*variant{}, map[string][]*variant{}
	for _, v := range variants {
		if same := byText[v.text]; same != nil {
			v.join(same)
		} else if origin := urlkey.Origin(v.pages[0].key); v.bins != (htmldoc.Sketch{}) {
			byText[v.text], texts, byOrigin[origin] = v, append(texts, v), append(byOrigin[origin], v)
		}
	}
	for origin, candidates := range byOrigin {
		found := findBoilerplate(samplePagesOf(s, origin))
		found.complete(candidates)
		for _, v := range candidates {
			v.boilerplate = found
		}
	}
	leaders := map[string][]*variant{}
	for _, v := range texts {
		s.Fail(s.Context().Err())
		if s.Err() != nil {
			return nil
		}
		for _, row := range bands(new(v.boilerplate.strip(v.bins)), queryBands) {
			if !v.joinAny(leaders[row]) && len(leaders[row]) < bucketLeaders {
				leaders[row] = append(leaders[row], v)
			}
		}
	}
	byRoot := map[*variant][]*variant{}
	for _, v := range variants {
		byRoot[v.root()] = append(byRoot[v.root()], v)
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(byRoot)), func(family []*variant) bool { return len(family) < 2 })
}

func (v *variant) joinAny(others []*variant) (joined bool) {
	for _, other := range others {
		if v.near(other) {
			v.join(other)
			joined = true
		}
	}
	return joined
}

func (v *variant) near(other *variant) bool {
	same, different := 0, 0
	for i, value := range v.bins {
		if b := (binValue{i, value}); value != other.bins[i] {
			different++
		} else if value != 0 && !v.boilerplate[b] && !other.boilerplate[b] {
			same++
		}
	}
	return same >= nearBins && float64(same) >= nearShare*float64(same+different)
}

func (v *variant) join(other *variant) {
	if a, b := v.root(), other.root(); a != b {
		a.joined = b
	}
}

func (v *variant) root() *variant {
	if v.joined == nil {
		return v
	}
	v.joined = v.joined.root()
	return v.joined
}
