package search

import (
	"math/bits"
	"strings"
	"unicode/utf8"
)

// A snippet's size in bytes, and how much of it comes before the first match.
const (
	snippetBytes = 240
	snippetLead  = 60
)

// snippet returns the first stretch of text that has the most of a query's words, above all in the query's order.
func snippet(text string, l language, words []word) string {
	numbers, initials := map[string]int{}, map[byte]bool{}
	for i, w := range words {
		numbers[l.term(w)], initials[withoutAccents(w.text + " ")[0]] = i, true
	}
	type hit struct{ number, start int }
	var window []hit
	start, best := 0, 0
	a := analyzer{map[stemmed]string{}}
	for w := range wordsOf(text) {
		if w.text[0] < utf8.RuneSelf && !initials[w.text[0]] {
			continue
		}
		number, wanted := numbers[a.term(l, w)]
		if !wanted {
			continue
		}
		window = append(window, hit{number, w.start})
		for len(window) > 1 && w.end-window[0].start > snippetBytes-snippetLead {
			window = window[1:]
		}
		var seen, inOrder uint64 // there are at most maxQueryWords
		for i, h := range window {
			seen |= 1 << h.number
			if i > 0 && window[i-1].number == h.number-1 && h.start-window[i-1].start <= len(words[h.number-1].text)+4 {
				inOrder |= 1 << h.number
			}
		}
		if score := 2*bits.OnesCount64(seen) + bits.OnesCount64(inOrder); score > best {
			start, best = window[0].start, score
		}
		if best == 3*len(words)-1 {
			break
		}
	}
	return excerpt(text, start)
}

// excerpt returns the text around an offset on one line, cut between words where there are any.
func excerpt(text string, at int) string {
	start, prefix, suffix := max(at-snippetLead, 0), "", ""
	if line := strings.LastIndexByte(text[start:at], '\n'); line >= 0 {
		start += line + 1
	} else if start > 0 {
		start, prefix = start+strings.IndexByte(text[start:at], ' ')+1, "…"
	}
	text = text[start:]
	if len(text) > snippetBytes {
		text, suffix = text[:snippetBytes], "…"
		if space := strings.LastIndexAny(text, " \n"); space > snippetBytes-snippetLead/2 {
			text = text[:space]
		}
	}
	return prefix + strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ") + suffix
}
