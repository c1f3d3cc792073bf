// Bench runs Percolator and its peers side by side, checks that each did the
// whole job, and prints the table of ratios. It needs Debian's apt-get and dpkg,
// nginx, wget2 and wrk, and a machine that is doing nothing else.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// bench is one run.
type bench struct {
	quick  bool
	rounds int
	cache  string // downloaded sites, kept between runs
	work   string // everything else, removed at the end
	undo   []func()
	served map[string]string // the URL of each folder that nginx serves
}

var parts = []struct {
	name string
	run  func(*bench)
}{
	{"crawl", (*bench).firstCrawls},
	{"refresh", (*bench).refreshes},
	{"commands", (*bench).commands},
	{"http", (*bench).httpQueries},
	{"shapes", (*bench).shapes},
	{"scale", (*bench).scale},
	// Last, since a child's peak memory starts from that of this process.
	{"transactions", (*bench).transactions},
}

func main() {
	log.SetFlags(0)
	b := &bench{served: map[string]string{}}
	flag.BoolVar(&b.quick, "quick", false, "use small inputs and one round")
	flag.IntVar(&b.rounds, "rounds", 3, "how often each side runs; the median is reported")
	flag.StringVar(&b.cache, "cache", filepath.Join(must(os.UserCacheDir()), "percolator-bench"), "where the sites are kept")
	only := flag.String("only", "", "the parts to run, with commas between: crawl, refresh, commands, http, shapes, scale, transactions")
	flag.Parse()
	if b.quick {
		b.rounds = 1
	}
	if err := b.run(strings.FieldsFunc(*only, func(r rune) bool { return r == ',' })); err != nil {
		log.Fatal("bench: ", err)
	}
}

func (b *bench) run(only []string) (err error) {
	b.work = must(os.MkdirTemp("", "percolator-bench"))
	defer func() {
		for _, undo := range slices.Backward(b.undo) {
			undo()
		}
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		err = errors.Join(err, os.RemoveAll(b.work))
	}()
	b.build("percolator", "..", "./cmd/percolator")
	b.build("colly", "colly", ".")
	fmt.Println("| Work | Percolator | Peer or baseline | Ratio | Target |\n|---|---|---|---|---|")
	for _, part := range parts {
		if len(only) == 0 || slices.Contains(only, part.name) {
			part.run(b)
		}
	}
	return nil
}

func (b *bench) build(name, module, pkg string) {
	cmd := exec.Command("go", "build", "-o", b.path(name), pkg)
	cmd.Dir, cmd.Env = module, append(os.Environ(), "GOWORK=off")
	execute(cmd)
}

func (b *bench) path(name string) string { return filepath.Join(b.work, name) }

// empty returns the path of a folder that does not exist yet.
func (b *bench) empty(name string) string {
	check(os.RemoveAll(b.path(name)))
	return b.path(name)
}

// pick chooses between the full and the quick size of something.
func pick[T any](b *bench, full, quick T) T {
	if b.quick {
		return quick
	}
	return full
}

// A benchmark can do nothing about an error but stop, so these panic and run tidies up.

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func expect(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Errorf(format, args...))
	}
}
