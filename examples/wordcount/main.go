// Wordcount counts words across files, and keeps the counts current as files
// are added again or removed.
//
//	wordcount --data DIR (add FILE... | remove FILE | count WORD)
//
// A word is a run of letters, with their accents, in lower case.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"example.com/percolator/examples/internal/app"
	"example.com/percolator/percolator"
)

var program = app.Program{
	Name:      "wordcount",
	Observers: []percolator.Observer{totals.Observer()},
	Commands: []app.Command{
		{Usage: "add FILE...", Run: add},
		{Usage: "remove FILE", Run: remove},
		{Usage: "count WORD", Run: count},
	},
}

func main() { os.Exit(program.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

// inWord leaves out variation selectors, which are marks but follow emoji.
func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r)
}

// add goes on past a file that it cannot read, whose counts stay as they were.
func add(ctx context.Context, db *percolator.DB, paths []string, _ io.Writer) error {
	var failures []error
	for _, path := range paths {
		failures = append(failures, addFile(ctx, db, path))
	}
	return errors.Join(append(failures, db.Settle(ctx))...)
}

func addFile(ctx context.Context, db *percolator.DB, path string) error {
	counts := map[string]uint64{}
	err := app.ReadWords(path, inWord, func(word string) error {
		counts[app.Lower(word)]++
		return nil
	})
	if err != nil {
		return err
	}
	file, err := canonical(path)
	if err != nil {
		return err
	}
	if err := db.UpdateNoSync(ctx, func(tx *percolator.Tx) error { tx.Set(known.At(file), nil); return nil }); err != nil {
		return err
	}
	return replace(ctx, db, file, counts)
}

func remove(ctx context.Context, db *percolator.DB, args []string, _ io.Writer) error {
	file, err := canonical(args[0])
	if err != nil {
		return err
	}
	if err := replace(ctx, db, file, nil); err != nil {
		return err
	}
	err = db.Update(ctx, func(tx *percolator.Tx) error {
		if tx.Get(known.At(file)) == nil {
			return fmt.Errorf("%q has not been added", file)
		}
		tx.Delete(known.At(file))
		return nil
	})
	return errors.Join(err, db.Settle(ctx))
}

func count(ctx context.Context, db *percolator.DB, args []string, out io.Writer) error {
	word := app.Lower(strings.TrimSpace(args[0]))
	if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !inWord(r) }) {
		return fmt.Errorf("%q is not a word: a word is a run of letters", args[0])
	}
	// An interrupted command may have left work to do.
	if err := db.Settle(ctx); err != nil {
		return err
	}
	return db.View(ctx, func(s *percolator.Snapshot) error {
		total := decode(totals.Get(s, word))
		if s.Err() != nil {
			return s.Err()
		}
		_, err := fmt.Fprintln(out, total)
		return err
	})
}

// canonical gives a file one name however it is reached, even once it is deleted.
func canonical(path string) (string, error) {
	const separator = string(filepath.Separator)
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + separator + path // filepath.Abs would undo ".." without regard to links
	}
	resolved, err := filepath.EvalSymlinks(path)
	if dir, name := filepath.Split(strings.TrimRight(path, separator)); errors.Is(err, fs.ErrNotExist) && dir != "" {
		resolved, err = canonical(dir)
		return filepath.Join(resolved, name), err
	}
	return resolved, err
}
