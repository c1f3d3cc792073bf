// Bench runs Percolator and its peers side by side, checks that each did the
// whole job, and prints the table of ratios. It needs Debian's apt-get and dpkg,
// git, nginx, sqlite3, wget2, wrk, lychee, mongod and mongos, and a machine that is doing nothing else.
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
	"time"
)

// bench is one run.
type bench struct {
	quick           bool
	releasedMillion bool
	rounds          int
	cache           string // downloaded sites, kept between runs
	work            string // everything else, removed at the end
	undo            []func()
	served          map[string]string // the URL of each folder that nginx serves
}

type part struct {
	name string
	run  func(*bench)
}

// parts make up a full run.
var parts = []part{
	{"crawl", (*bench).firstCrawls},
	{"refresh", (*bench).refreshes},
	{"commands", (*bench).commands},
	{"http", (*bench).httpQueries},
	{"check", (*bench).checks},
	{"documents", (*bench).documents},
	{"pdf", (*bench).pdf},
	{"relevance", (*bench).relevance},
	{"history", (*bench).history},
	{"shapes", (*bench).shapes},
	{"mongo", (*bench).mongo},
	{"scale", (*bench).scale},
	// Last, since a child's peak memory starts from that of this process.
	{"records", (*bench).records},
	{"transactions", (*bench).transactions},
	{"orders", (*bench).orders},
}

// short has the rows that a change to the crawl or the engine is most likely to move.
func (b *bench) short() {
	b.firstCrawl(postgres)
	b.firstCrawl(b.mainManual())
	b.unchangedRefresh(b.serve(b.folder(b.mainManual())), b.path("data"))
	b.chain()
	b.records()
}

func main() {
	log.SetFlags(0)
	b := &bench{served: map[string]string{}}
	known := append(slices.Clone(parts), part{"short", (*bench).short})
	var names []string
	for _, p := range known {
		names = append(names, p.name)
	}
	flag.BoolVar(&b.quick, "quick", false, "use small inputs and one round")
	flag.BoolVar(&b.releasedMillion, "released-million", false, "in scale, give the first release the largest site too, which takes up to twenty minutes more")
	flag.IntVar(&b.rounds, "rounds", 3, "how often each side runs; the median is reported")
	flag.StringVar(&b.cache, "cache", filepath.Join(must(os.UserCacheDir()), "percolator-bench"), "where the sites are kept")
	only := flag.String("only", "", "the parts to run, with commas between: "+strings.Join(names, ", "))
	flag.Parse()
	if b.quick {
		b.rounds = 1
	}
	chosen := parts
	if *only != "" {
		wanted := strings.Split(*only, ",")
		if i := slices.IndexFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
			log.Fatalf("bench: no part is named %q; there are %s", wanted[i], strings.Join(names, ", "))
		}
		chosen = slices.DeleteFunc(known, func(p part) bool { return !slices.Contains(wanted, p.name) })
	}
	if err := b.run(chosen); err != nil {
		log.Fatal("bench: ", err)
	}
}

// run goes on after a part has failed, and returns all the failures.
func (b *bench) run(chosen []part) (err error) {
	b.work = must(os.MkdirTemp("", "percolator-bench"))
	defer func() {
		for _, undo := range slices.Backward(b.undo) {
			undo()
		}
		err = errors.Join(err, os.RemoveAll(b.work))
	}()
	err = b.try(part{"build", func(b *bench) {
		b.build(string(current), "..", "./cmd/percolator")
		b.build("colly", "colly", ".")
	}})
	if err != nil {
		return err
	}
	fmt.Println("| Work | Percolator | Peer or baseline | Ratio | Target |\n|---|---|---|---|---|")
	for _, p := range chosen {
		err = errors.Join(err, b.try(p))
	}
	return err
}

func (b *bench) try(p part) (err error) {
	began := time.Now()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %v", p.name, cause)
			log.Println(p.name, "failed")
		} else {
			log.Println(p.name, "took", time.Since(began).Round(time.Second))
		}
	}()
	p.run(b)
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

// A benchmark can do nothing about an error but stop, so these panic and try recovers.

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
