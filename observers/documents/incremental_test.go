package documents_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/documents"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/search"
	"example.com/percolator/store/mongostore/mongotest"
)

// state is both exports: each record's JSON, by its URL or id.
type state struct {
	cursor  documents.Cursor
	records map[string]string
}

// advance applies the exports since a state to it. A record that changes nothing fails the test.
func (s state) advance(r *Rig) state {
	r.T.Helper()
	next := state{records: map[string]string{}}
	maps.Copy(next.records, s.records)
	apply := func(name, record string, deleted bool) {
		if old, known := next.records[name]; old == record || deleted && !known {
			r.T.Fatalf("a needless record: %s", record)
		}
		next.records[name] = record
		if deleted {
			delete(next.records, name)
		}
	}
	whole, cursor := exportDocuments(r, s.cursor)
	for _, d := range whole {
		apply(d.URL, AsJSON(d), d.Deleted)
	}
	chunks, _ := exportChunks(r, s.cursor)
	for _, c := range chunks {
		apply(c.ID, AsJSON(c), c.Deleted)
	}
	next.cursor = cursor
	return next
}

func (s state) lines() []string { return slices.Collect(maps.Values(s.records)) }

var vocabulary = strings.Fields("apple running runs max_wal_size pear 東京 quince")

// randomPage draws from few pieces, so that pages often change back.
func randomPage(rng *rand.Rand, pages int) testsite.Page {
	word := func() string { return vocabulary[rng.IntN(len(vocabulary))] }
	var html strings.Builder
	fmt.Fprintf(&html, "<html lang=%s><title>%s</title>", []string{"en", "de"}[rng.IntN(2)], word())
	if rng.IntN(6) == 0 {
		html.WriteString(`<meta name=robots content=noindex>`)
	}
	for range rng.IntN(4) {
		fmt.Fprintf(&html, "<h%d>%s</h%[1]d><p>%s<p class=extra><img src=/i.png>", 1+rng.IntN(2), word(), strings.Repeat(word()+" ", 1+30*rng.IntN(2)))
	}
	for range rng.IntN(4) {
		fmt.Fprintf(&html, "<nav><a href=/%d>%s</a></nav>", rng.IntN(pages), word())
	}
	return testsite.Page{Raw: html.String()}
}

func TestExportsAndSearchFollowEveryChange(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("Pebble ", seed), func(t *testing.T) { followHistory(t, &Rig{}, seed, 14) })
	}
	t.Run("MongoDB", func(t *testing.T) { followHistory(t, &Rig{Mongo: mongotest.ReplicaSetURI(t)}, 3, 4) })
}

func followHistory(t *testing.T, r *Rig, seed uint64, rounds int) {
	t.Parallel()
	const pages = 8
	rng, site := rand.New(rand.NewPCG(seed, 0)), testsite.New(t)
	r.Begin(t)
	site.Link("/", "/0", "/1", "/2")
	for i := range pages {
		site.Set(fmt.Sprint("/", i), randomPage(rng, pages))
	}
	flags := observers.Settings{Features: api.Values{}}
	r.IngestWith(flags, site.URL)
	states := []state{{}}
	for round := range rounds {
		for range 1 + rng.IntN(3) {
			if path := fmt.Sprint("/", rng.IntN(pages)); rng.IntN(5) == 0 {
				site.Delete(path)
			} else {
				site.Set(path, randomPage(rng, pages))
			}
		}
		r.RefreshWith(observers.Refresh{Accept: true})
		switch rng.IntN(6) {
		case 0:
			r.Restart()
		case 1:
			r.Wait(r.Index.ForgetOrphans(r.Ctx, ""))
		case 2:
			flags.Noise = &[]string{[]string{".extra", ""}[rng.IntN(2)]}
			flags.Features["chunk-size"] = []string{[]string{"100", ""}[rng.IntN(2)]}
			r.IngestWith(flags, site.URL)
		case 3:
			continue // changes pile up unconverted
		}
		r.Settle()
		found := searchAll(r)
		whole := state{}.advance(r)
		for _, earlier := range states {
			SameLines(t, "the whole export", earlier.advance(r).lines(), whole.lines())
		}
		states = append(states, whole)
		if round%4 == 3 {
			fresh := new(Rig).Begin(t)
			fresh.IngestWith(flags, site.URL)
			SameLines(t, "a fresh store", whole.lines(), state{}.advance(fresh).lines())
			Equal(t, "search", found, searchAll(fresh))
		}
	}
}

func searchAll(r *Rig) (results [][]search.Match) {
	for _, query := range append([]string{"apple pear", `"pear pear"`}, vocabulary...) {
		results = append(results, List(r, search.Search, search.Request{Text: query}))
	}
	return results
}
