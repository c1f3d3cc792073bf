package main

import (
	"os"
	"os/exec"
)

// releasedCommit is the first release, which some targets are set against.
const releasedCommit = "1262e50"

// program is a build of the percolator command, by its name in the work folder.
type program string

const (
	current  program = "percolator"
	released program = "released"
)

// buildReleased builds the first release from the repository's history, once.
func (b *bench) buildReleased() {
	source := b.path("released-source")
	if _, err := os.Stat(source); err == nil {
		return
	}
	check(os.Mkdir(source, 0o700))
	execute(exec.Command("git", "-C", "..", "archive", "-o", b.path("released.tar"), releasedCommit))
	execute(exec.Command("tar", "-xf", b.path("released.tar"), "-C", source))
	b.build(string(released), source, "./cmd/percolator")
}
