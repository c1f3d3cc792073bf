package main

import (
	"strings"
	"testing"

	"example.com/percolator/examples/internal/apptest"
)

func TestLaddersFollowTheList(t *testing.T) {
	s := apptest.New(t, program)
	s.Save("words", "cat\ncot\ncog\ndog\nbat\nbag\nbig\ndig\nelk\n")
	s.Prints("load words")
	s.Prints("path CAT dog", "cat", "cot", "cog", "dog")
	s.Prints("path dig cog", "dig", "dog", "cog")
	s.Prints("path elk elk", "elk")
	s.Fails("path cat elk", 1, `no ladder from "cat" to "elk"`)

	s.Prints("remove cot")
	s.Prints("path cat dog", "cat", "bat", "bag", "big", "dig", "dog")
	s.Prints("remove Big")
	s.Fails("path cat dog", 1, "no ladder")
	s.Prints("add BOG")
	s.Prints("path cat dog", "cat", "bat", "bag", "bog", "dog")

	s.Prints("remove cat")
	s.Fails("path cat dog", 1, `"cat" is not in the word list`)
	s.Prints("load words")
	s.Prints("path cat dog", "cat", "cot", "cog", "dog")
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	for name, list := range map[string]string{
		"windows":    "\ufeffFÜR\r\n\r\n Fur \r\nfun\t\r\n  \r\n",
		"old mac":    "für\rfur\rfun",
		"decomposed": "fu\u0308r\nfur\nfur\nfun",
		"utf-16":     "\xff\xfef\x00\xfc\x00r\x00\n\x00f\x00u\x00r\x00\n\x00f\x00u\x00n\x00",
	} {
		t.Run(name, func(t *testing.T) {
			s := apptest.New(t, program)
			s.Save("words", list)
			s.Prints("load words")
			s.Prints("path für fun", "für", "fur", "fun")
		})
	}
}

func TestListOfManyBatches(t *testing.T) {
	s := apptest.New(t, program)
	s.Save("words", "cat\n"+strings.Repeat("cot\n", 2*batchWords)+"cog\n")
	s.Prints("load words")
	s.Prints("path cat cog", "cat", "cot", "cog")
}

func TestBadInput(t *testing.T) {
	s := apptest.New(t, program)
	s.Save("latin1", "cat\nf\xfcr\n")
	s.Save("table", "cat\n\ndog\t12\n")
	s.Fails("load latin1", 1, "latin1, line 2: this is not UTF-8")
	s.Fails("load table", 1, `table, line 3: "dog\t12" is not a word`)
	s.Fails("load missing", 1, "missing")
	s.Fails("add "+strings.Repeat("a", maxLetters+1), 1, "not a word")
	s.Fails("remove cat", 1, "not in the word list")
	for _, command := range []string{"", "path cat", "add cat dog", "climb cat", "--nonsense"} {
		s.Fails(command, 2, "usage:")
	}
}
