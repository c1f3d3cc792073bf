// Package cmd is the whole percolator command, for this project's binary and for your own.
package cmd

import (
	"context"
	"os"

	"example.com/percolator/internal/cli"
)

// Main runs the command that the process's arguments name, and exits with its status.
func Main() { os.Exit(cli.Run(context.Background(), os.Args[1:]...)) }
