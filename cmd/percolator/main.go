// Percolator keeps a live index of web sites: their pages, links and fingerprints.
package main

import "example.com/percolator/cmd"

func main() { cmd.Main() }
