package main

import (
	"os"
	"strings"
	"testing"

	"example.com/percolator/examples/internal/app"
	"example.com/percolator/examples/internal/apptest"
)

func TestCountsFollowTheFiles(t *testing.T) {
	s := apptest.New(t, program)
	s.Save("a", "The cat's hat; the2 THE")
	s.Save("b", "the dog")
	s.Save("empty", "")
	s.Prints("add a b empty a")
	s.Prints("count The", "4")
	s.Prints("count cat", "1")
	s.Prints("count elk", "0")

	s.Save("a", "the dog, the dog")
	s.Prints("add a")
	s.Prints("count the", "3")
	s.Prints("count cat", "0")
	s.Prints("remove b")
	s.Prints("count dog", "2")
	s.Fails("remove b", 1, "has not been added")
	s.Prints("remove empty")
}

func TestOneFileByManyPaths(t *testing.T) {
	s := apptest.New(t, program)
	s.Save("dir/a", "cat")
	s.Save("dir/sub/b", "")
	if err := os.Symlink("dir/sub", "link"); err != nil {
		t.Fatal(err)
	}
	s.Prints("add dir/a ./dir//a dir/sub/../a link/../a")
	t.Chdir("link")
	s.Prints("add ../a")
	s.Prints("count cat", "1")

	if err := os.Remove("../a"); err != nil {
		t.Fatal(err)
	}
	s.Prints("remove ../../dir/a")
	s.Prints("count cat", "0")
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	s := apptest.New(t, program)
	s.Save("windows", "\ufeffCAFÉ\r\n\r\ncafé\r\n")
	s.Save("decomposed", "“cafe\u0301” ❤\ufe0fcafé हिन्दी")
	s.Save("utf-16", "\xff\xfec\x00a\x00f\x00\xe9\x00")
	s.Prints("add windows decomposed utf-16")
	s.Prints("count Café", "5")
	s.Prints("count हिन्दी", "1")
}

func TestFileOfManyBatches(t *testing.T) {
	s := apptest.New(t, program)
	var text []byte
	for i := range batchWords + 1 {
		text = append(text, 'a'+byte(i/26/26), 'a'+byte(i/26%26), 'a'+byte(i%26), ' ')
	}
	last := "count " + string(text[len(text)-4:])
	s.Save("many", string(text))
	s.Prints("add many")
	s.Prints("count aaa", "1")
	s.Prints(last, "1")
	s.Prints("remove many")
	s.Prints(last, "0")
}

func TestBadInput(t *testing.T) {
	s := apptest.New(t, program)
	s.Save("a", "cat")
	s.Fails("add missing a", 1, "missing")
	s.Save("a", "dog\ncaf\xe9 au lait")
	s.Fails("add a", 1, "a, line 2: this is not UTF-8")
	s.Prints("count cat", "1")
	s.Prints("count dog", "0")
	s.Save("long", strings.Repeat("a", app.MaxWord+1))
	s.Fails("add long", 1, "longer than")
	s.Fails("add .", 1, "directory")
	s.Fails("count cat's", 1, "not a word")
	for _, command := range []string{"", "add", "count", "remove a b"} {
		s.Fails(command, 2, "usage:")
	}
}
