// Package cmd is the whole percolator command, for this project's binary and for your own.
package cmd

import (
	"context"
	"os"

	"example.com/percolator/internal/cli"
	"example.com/percolator/observers/page"
)

// Main runs the command that the process's arguments name, and exits with its
// status. The index has the standard features and those that are given.
func Main(features ...*page.Feature) {
	os.Exit(cli.Run(context.Background(), features, os.Args[1:]...))
}
