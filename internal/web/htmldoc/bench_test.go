package htmldoc

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

// BenchmarkParseTree parses every HTML file under the directory in PERCOLATOR_HTML_TREE.
func BenchmarkParseTree(b *testing.B) {
	dir := os.Getenv("PERCOLATOR_HTML_TREE")
	if dir == "" {
		b.Skip("PERCOLATOR_HTML_TREE is not set")
	}
	var keys []string
	var bodies [][]byte
	var size int64
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".html") {
			return err
		}
		body, err := fs.ReadFile(tree, path)
		keys, bodies, size = append(keys, "http://site.test/"+path), append(bodies, body), size+int64(len(body))
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		parser := NewParser()
		for i, key := range keys {
			if _, err := parser.Parse(Source{Key: key, ContentType: typeHTML, Body: bodies[i]}, Options{}); err != nil {
				b.Fatal(err)
			}
		}
	}
}
