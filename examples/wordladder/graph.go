package main

import (
	"strings"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

var (
	// words has a cell for each word. Commands write nothing else but sources.
	words = percolator.Column{Table: "words"}
	// blanks has the letters that fill a blank: "aou" for c_t.
	blanks = percolator.Column{Table: "blanks"}
	// ladders has a tree for each source, named after it.
	ladders = paths.Graph{Name: "ladders"}

	// Nearby words share blanks, so parallel runs would mostly conflict.
	linker = percolator.Observer{Name: "link", Watch: []percolator.Column{words}, Run: link, Serial: true}
)

// link joins a word to those one letter away, or parts it from them. Two such
// words write the same cell of blanks, so neither can miss the other.
func link(tx *percolator.Tx, word string) error {
	listed := tx.Get(words.At(word)) != nil
	var edges []paths.Edge
	for i, letter := range word {
		before, after := word[:i], word[i+len(string(letter)):]
		blank := blanks.At(before + "\n" + after)
		letters := strings.ReplaceAll(string(tx.Get(blank)), string(letter), "")
		for _, other := range letters {
			if neighbour := before + string(other) + after; listed {
				edges = append(edges, paths.Edge{Node: neighbour})
				ladders.AddEdge(tx, neighbour, word)
			} else {
				ladders.RemoveEdge(tx, neighbour, word)
			}
		}
		switch {
		case listed:
			tx.Set(blank, []byte(letters+string(letter)))
		case letters != "":
			tx.Set(blank, []byte(letters))
		default:
			tx.Delete(blank)
		}
	}
	ladders.SetEdges(tx, word, edges)
	return nil
}
