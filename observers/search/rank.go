package search

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	segmentapi "github.com/blevesearch/scorch_segment_api/v2"
)

// Ranking is BM25F (Robertson, Zaragoza and Taylor, 2004): a phrase's counts in
// the fields are weighted and summed, and only then saturated. Its statistics are
// those of the live entries, so scores do not depend on how the index came about.
var (
	// weights say how much a match in each field counts, and lengthShares how far a long field dilutes it.
	weights      = [fieldCount]float64{bodyField: 1, titleField: 8, headingsField: 4, termsField: 4, linksField: 2}
	lengthShares = [fieldCount]float64{bodyField: 0.6, titleField: 0.5, headingsField: 0.3, termsField: 0.1, linksField: 0.3}
)

const (
	saturation = 2.0

	// What counts besides the stems, as a share of what a word does.
	spellingBonus = 0.3 // a word as typed, outside the body
	lineBonus     = 0.6 // the query is a whole title, heading, name or link
	pairBonus     = 0.3 // two words stand together as in the query
	// pairCandidates is how many of the best pages are looked at for pairs, which takes reading positions.
	pairCandidates = 200

	// leastCoverage is how much of the rarity of a query's words a page must have. So it may lack a common word.
	leastCoverage = 0.7
)

// place is an entry's segment and its number there.
type place struct {
	segment int
	number  uint32
}

type match struct {
	place
	key   string
	score float64
	coverage
}

// coverage sums up some clauses of a query.
type coverage struct {
	rarity float64
	quoted int
}

func (c *coverage) add(rarity float64, quoted bool) {
	c.rarity += rarity
	c.quoted += one(quoted)
}

type ranker struct {
	*index
	ctx     context.Context
	entries int
	except  []*roaring.Bitmap // by segment
	err     error
}

// rank returns the best pages that cover the query, or if none does the best that have any of it. All have its quoted phrases.
func (x *index) rank(ctx context.Context, q query, contains func(key string) bool, limit int) ([]*match, error) {
	r := &ranker{index: x, ctx: ctx}
	for _, s := range x.segments {
		r.entries, r.except = r.entries+s.live(), append(r.except, s.deleted)
	}
	matches, whole := r.matchClauses(q)
	for _, w := range q.words {
		r.addBonus(matches, spellingBonus, spelling(w))
	}
	r.addBonus(matches, lineBonus, q.line)

	pool := max(limit, pairCandidates)
	best := r.best(matches, pool, contains, func(m *match) bool { return m.quoted == whole.quoted && m.rarity >= leastCoverage*whole.rarity })
	if best == nil {
		best = r.best(matches, pool, contains, func(m *match) bool { return m.quoted == whole.quoted && m.rarity > 0 })
	}
	r.addPairs(best, q.words)
	slices.SortFunc(best, byScore)
	return best[:min(len(best), limit)], cmp.Or(ctx.Err(), damaged(r.err))
}

func byScore(a, b *match) int {
	return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.key, b.key))
}

func (r *ranker) matchClauses(q query) (matches map[place]*match, whole coverage) {
	matches = map[place]*match{}
	for _, c := range q.clauses {
		phrases, total := map[place]int{}, 0.0
		for _, p := range c.phrases {
			counts := r.countPhrase(p)
			rarity := r.rarity(len(counts))
			total += rarity
			for at, count := range counts {
				if matches[at] == nil {
					matches[at] = &match{place: at}
				}
				matches[at].score += rarity * saturate(count)
				phrases[at]++
			}
		}
		for at, n := range phrases {
			if n == len(c.phrases) {
				matches[at].add(total, c.quoted)
			}
		}
		whole.add(total, c.quoted)
	}
	return matches, whole
}

func one(is bool) int {
	if is {
		return 1
	}
	return 0
}

func (r *ranker) rarity(entries int) float64 {
	return math.Log(1 + (float64(r.entries-entries)+0.5)/(float64(entries)+0.5))
}

func saturate(count float64) float64 { return count * (saturation + 1) / (count + saturation) }

func (r *ranker) addBonus(matches map[place]*match, share float64, term string) {
	counts := map[place]float64{}
	r.count(counts, []string{term}, nil)
	for at, count := range counts {
		if m := matches[at]; m != nil {
			m.score += share * r.rarity(len(counts)) * saturate(count)
		}
	}
}

// best returns the matches with the highest scores, with their keys.
func (r *ranker) best(matches map[place]*match, limit int, contains func(string) bool, wanted func(*match) bool) (best []*match) {
	var all []*match
	for _, m := range matches {
		if wanted(m) {
			all = append(all, m)
		}
	}
	slices.SortFunc(all, func(a, b *match) int { return cmp.Compare(b.score, a.score) })
	for _, m := range all {
		if len(best) >= limit && m.score < best[len(best)-1].score {
			break
		}
		key, err := r.segments[m.segment].DocID(uint64(m.number))
		m.key = string(key)
		if r.check(err) && contains(m.key) {
			best = append(best, m)
		}
	}
	slices.SortFunc(best, byScore)
	return best[:min(len(best), limit)]
}

func (r *ranker) addPairs(best []*match, words []word) {
	for i, s := range r.segments {
		r.except[i] = roaring.New()
		r.except[i].AddRange(0, s.Count())
	}
	for _, m := range best {
		r.except[m.segment].Remove(m.number)
	}
	for i := 1; i < len(words); i++ {
		counts := r.countPhrase(words[i-1 : i+1])
		for _, m := range best {
			m.score += pairBonus * r.rarity(len(counts)) * saturate(counts[m.place])
		}
	}
}

// countPhrase returns a phrase's weighted count in each entry that has it.
func (r *ranker) countPhrase(p phrase) map[place]float64 {
	counts := map[place]float64{}
	for _, l := range r.Languages {
		var terms []string
		var offsets []int
		for _, w := range p {
			terms, offsets = append(terms, l.Language.term(w)), append(offsets, w.position-p[0].position)
		}
		r.count(counts, terms, offsets)
	}
	return counts
}

func (r *ranker) count(counts map[place]float64, terms []string, offsets []int) {
	for field, name := range fieldNames {
		average := float64(r.Lengths[field]) / float64(r.entries)
		for i := 0; i < len(r.segments) && r.ctx.Err() == nil; i++ {
			r.join(r.postings(i, name, terms), func(postings []segmentapi.Posting) {
				n := occurrences(postings, offsets)
				if n == 0 {
					return
				}
				norm := postings[0].Norm()
				dilution := 1 + lengthShares[field]*(math.Round(1/(norm*norm))/average-1)
				counts[place{i, uint32(postings[0].Number())}] += weights[field] * float64(n) / dilution
			})
		}
	}
}

func (r *ranker) check(err error) bool {
	r.err = cmp.Or(r.err, err)
	return r.err == nil
}

// postings returns a list for each term, or nil if the field lacks one of them.
func (r *ranker) postings(segment int, field string, terms []string) (lists []segmentapi.PostingsIterator) {
	dictionary, err := r.segments[segment].Dictionary(field)
	if !r.check(err) {
		return nil
	}
	for _, term := range terms {
		list, err := dictionary.PostingsList([]byte(term), r.except[segment], nil)
		if !r.check(err) || list.Count() == 0 {
			return nil
		}
		lists = append(lists, list.Iterator(true, true, len(terms) > 1, nil))
	}
	return lists
}

// join visits the entries that are in all the lists.
func (r *ranker) join(lists []segmentapi.PostingsIterator, visit func([]segmentapi.Posting)) {
	at := make([]segmentapi.Posting, len(lists))
	for target, agreed, i := uint64(0), 0, 0; lists != nil; i = (i + 1) % len(lists) {
		if at[i] == nil || at[i].Number() < target {
			var err error
			if at[i], err = lists[i].Advance(target); !r.check(err) || at[i] == nil {
				return
			}
		}
		if at[i].Number() > target {
			target, agreed = at[i].Number(), 0
		}
		agreed++
		if agreed == len(lists) {
			visit(at)
			target, agreed = target+1, 0
		}
	}
}

// occurrences counts the positions of the first term that have the others at their offsets.
func occurrences(postings []segmentapi.Posting, offsets []int) (n int) {
	if len(postings) == 1 {
		return int(postings[0].Frequency())
	}
	for _, first := range postings[0].Locations() {
		found := true
		for i := 1; i < len(postings) && found; i++ {
			_, found = slices.BinarySearchFunc(postings[i].Locations(), first.Pos()+uint64(offsets[i]), func(l segmentapi.Location, position uint64) int {
				return cmp.Compare(l.Pos(), position)
			})
		}
		n += one(found)
	}
	return n
}
