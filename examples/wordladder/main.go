// Wordladder finds the shortest way from one word to another, a letter at a
// time, and keeps its answers current as words come and go.
//
//	wordladder --data DIR (load FILE | add WORD | remove WORD | path FROM TO)
//
// FILE has one word a line. Words are compared in lower case.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/percolator/examples/internal/app"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

const (
	batchWords = 10_000 // in one transaction
	maxLetters = 100    // a word takes space in the square of its length
)

var program = app.Program{
	Name:      "wordladder",
	Observers: []percolator.Observer{linker, ladders.Observer()},
	Commands: []app.Command{
		{Usage: "load FILE", Run: load},
		{Usage: "add WORD", Run: add},
		{Usage: "remove WORD", Run: remove},
		{Usage: "path FROM TO", Run: path},
	},
}

func main() { os.Exit(program.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

func clean(typed string) string { return app.Lower(strings.TrimSpace(typed)) }

func validate(word string) error {
	if n := utf8.RuneCountInString(word); n == 0 || n > maxLetters || strings.ContainsFunc(word, unicode.IsControl) {
		return fmt.Errorf("%.40q is not a word of 1 to %d printable characters", word, maxLetters)
	}
	return nil
}

// load reads the whole list first, so that a bad one adds nothing.
func load(ctx context.Context, db *percolator.DB, args []string, _ io.Writer) error {
	var list []string
	err := app.ReadWords(args[0], func(r rune) bool { return r != '\n' && r != '\r' }, func(line string) error {
		word := clean(line)
		if word == "" {
			return nil
		}
		list = append(list, word)
		return validate(word)
	})
	if err != nil {
		return err
	}
	return insert(ctx, db, list)
}

func add(ctx context.Context, db *percolator.DB, args []string, _ io.Writer) error {
	word := clean(args[0])
	if err := validate(word); err != nil {
		return err
	}
	return insert(ctx, db, []string{word})
}

func insert(ctx context.Context, db *percolator.DB, list []string) error {
	for batch := range slices.Chunk(list, batchWords) {
		err := db.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
			for _, word := range batch {
				tx.Set(words.At(word), nil)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return db.Settle(ctx)
}

func checkListed(s *percolator.Snapshot, word string) error {
	if s.Get(words.At(word)) == nil {
		return fmt.Errorf("%q is not in the word list", word)
	}
	return nil
}

func remove(ctx context.Context, db *percolator.DB, args []string, _ io.Writer) error {
	word := clean(args[0])
	err := db.Update(ctx, func(tx *percolator.Tx) error {
		if err := checkListed(tx.Snapshot, word); err != nil {
			return err
		}
		tx.Delete(words.At(word))
		ladders.Tree(word).RemoveSource(tx, word)
		return nil
	})
	if err != nil {
		return err
	}
	return db.Settle(ctx)
}

func path(ctx context.Context, db *percolator.DB, args []string, out io.Writer) error {
	from, to := clean(args[0]), clean(args[1])
	tree := ladders.Tree(from)
	err := db.Update(ctx, func(tx *percolator.Tx) error {
		if err := cmp.Or(checkListed(tx.Snapshot, from), checkListed(tx.Snapshot, to)); err != nil {
			return err
		}
		tree.AddSource(tx, from)
		return nil
	})
	if err != nil {
		return err
	}
	if err := db.Settle(ctx); err != nil {
		return err
	}
	return db.View(ctx, func(s *percolator.Snapshot) error {
		ladder, err := tree.Path(s, to)
		if errors.Is(err, paths.ErrUnreachable) {
			return fmt.Errorf("no ladder from %q to %q", from, to)
		} else if err != nil {
			return err
		}
		_, err = fmt.Fprintln(out, strings.Join(ladder, "\n"))
		return err
	})
}
