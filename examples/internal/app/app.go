// Package app is what the example programs share: arguments, exit codes, and
// opening the store and text files.
package app

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// Program is a command line of the form NAME --data DIR COMMAND ARG….
type Program struct {
	Name      string
	Commands  []Command
	Observers []percolator.Observer
}

// Command is one of a program's verbs.
type Command struct {
	// Usage is the verb and its arguments. The last repeats if it ends in "...".
	Usage string
	Run   func(ctx context.Context, db *percolator.DB, args []string, out io.Writer) error
}

func (c Command) matches(args []string) bool {
	usage := strings.Fields(c.Usage)
	return len(args) >= len(usage) && args[0] == usage[0] && (len(args) == len(usage) || strings.HasSuffix(c.Usage, "..."))
}

// Main runs a command line and returns its exit status: 0 done, 1 failed, 2 wrong usage.
func (p Program) Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet(p.Name, flag.ContinueOnError)
	dir := flags.String("data", "", "")
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage:")
		for _, c := range p.Commands {
			fmt.Fprintf(stderr, "  %s --data DIR %s\n", p.Name, c.Usage)
		}
	}
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	for _, c := range p.Commands {
		if *dir == "" || !c.matches(flags.Args()) {
			continue
		}
		if err := p.run(ctx, *dir, c, flags.Args()[1:], stdout); err != nil {
			fmt.Fprintf(stderr, "%s: %v\n", p.Name, err)
			return 1
		}
		return 0
	}
	flags.Usage()
	return 2
}

func (p Program) run(ctx context.Context, dir string, c Command, args []string, out io.Writer) (err error) {
	st, err := pebblestore.Open(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	db, err := percolator.Open(ctx, st, p.Observers...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return c.Run(ctx, db, args, out)
}
