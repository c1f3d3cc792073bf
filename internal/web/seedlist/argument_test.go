package seedlist

import (
	"errors"
	"os"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

func TestLocalPathsAreNoSeeds(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := errors.Join(os.Mkdir("dist", 0o700), os.WriteFile("urls.txt", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for typed, want := range map[string]string{
		"dist/": "percolator check", "./dist": "percolator check", ".": "is a folder", "file://" + dir: "is a folder",
		"dist": "write https://dist/", "urls.txt": "use --file",
	} {
		_, err := ParseArgument(typed)
		webtest.ErrorHas(t, err, want)
	}
	for typed, want := range map[string]string{"http://dist": "http://dist/", "example.com/dist": "https://example.com/dist"} {
		webtest.Equal(t, typed, webtest.Must(ParseArgument(typed)), want)
	}
}
