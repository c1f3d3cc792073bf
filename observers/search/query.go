package search

import (
	"fmt"
	"slices"
	"strings"

	"example.com/percolator/observers/page"
)

// Limits on a query.
const (
	maxQueryBytes = 1000
	maxQueryWords = 64
)

// query is what was typed. Quotation marks are its only syntax.
type query struct {
	clauses []clause
	words   []word // without the parts of identifiers
	line    string // the term that matches it whole
}

// clause is what stands between spaces or in quotation marks. A page matches it by having all of its phrases.
type clause struct {
	phrases []phrase
	quoted  bool
}

// phrase is words at fixed distances. Most have one.
type phrase []word

var quotationMarks = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "「", `"`, "」", `"`)

func parseQuery(typed string) (q query, err error) {
	if len(typed) > maxQueryBytes {
		return q, fmt.Errorf("%w: the query is longer than %d bytes", page.ErrInvalid, maxQueryBytes)
	}
	pieces := strings.Split(quotationMarks.Replace(typed), `"`)
	for i, piece := range pieces {
		if quoted := i%2 == 1 && i < len(pieces)-1; !quoted {
			for text := range strings.FieldsSeq(piece) {
				q.addLoose(wholeWords(text))
			}
		} else if words := slices.Collect(wordsOf(piece)); words != nil {
			q.clauses = append(q.clauses, clause{[]phrase{words}, true})
		}
	}
	q.words, q.line = wholeWords(typed), wholeLine(typed)
	switch {
	case len(q.words) == 0:
		return q, fmt.Errorf("%w: the query %q has no letter or digit to search for", page.ErrInvalid, typed)
	case len(q.words) > maxQueryWords:
		return q, fmt.Errorf("%w: the query has more than %d words", page.ErrInvalid, maxQueryWords)
	}
	return q, nil
}

func wholeWords(text string) []word {
	return slices.DeleteFunc(slices.Collect(wordsOf(text)), func(w word) bool { return w.kind == part })
}

// addLoose adds text that is not quoted. Where a script has no spaces, each two characters in a row stand for a word.
func (q *query) addLoose(words []word) {
	joined := func(i int) bool {
		return i > 0 && i < len(words) && words[i-1].kind == character && words[i].kind == character && words[i-1].end == words[i].start
	}
	var others clause
	for i := range words {
		switch {
		case joined(i):
			q.clauses = append(q.clauses, clause{phrases: []phrase{words[i-1 : i+1]}})
		case !joined(i + 1):
			others.phrases = append(others.phrases, words[i:i+1])
		}
	}
	if others.phrases != nil {
		q.clauses = append(q.clauses, others)
	}
}
