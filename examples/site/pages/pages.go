// Package pages is a small site, which 'percolator demo' serves from the binary.
package pages

import "embed"

// Files are the site's pages.
//
//go:embed *.html
var Files embed.FS
