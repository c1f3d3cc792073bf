package observers_test

import (
	"go/build"
	"strings"
	"testing"

	"example.com/percolator/observers"
)

// A feature in a module of its own has only the page package, so the standard ones must need no more.
func TestFeaturesDoNotImportTheCrawl(t *testing.T) {
	for _, f := range observers.Features() {
		folder, _, _ := strings.Cut(f.Name, " ")
		pkg, err := build.ImportDir(folder, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			if strings.Contains(path, "/observers/internal/") {
				t.Errorf("%s imports %s", folder, path)
			}
		}
	}
}
