// Percolator keeps a live index of web sites: their pages, links and fingerprints.
package main

import (
	"context"
	"os"

	"example.com/percolator/internal/cli"
)

func main() { os.Exit(cli.Run(context.Background(), os.Args[1:]...)) }
