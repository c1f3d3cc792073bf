//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryLinkedModuleHasItsLicence(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("../../scripts/licenses", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	modules, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", ".").Output()
	if err != nil || !strings.Contains(string(modules), "pebble") {
		t.Fatalf("%v: %s", err, modules)
	}
	for _, module := range append(strings.Fields(string(modules)), "go", "github.com/klauspost/compress/zstd/internal/xxhash") {
		if texts, err := os.ReadDir(filepath.Join(dir, module)); len(texts) == 0 {
			t.Errorf("%s has no text: %v", module, err)
		}
	}

	version, err := exec.Command("go", "list", "-m", "-f", "{{.Version}}", "github.com/klippa-app/go-pdfium").Output()
	if err != nil {
		t.Fatal(err)
	}
	want := "go-pdfium " + strings.TrimSpace(string(version)) + ","
	if notices, err := os.ReadFile(filepath.Join(dir, "pdfium", "README.md")); !strings.Contains(string(notices), want) {
		t.Errorf("PDFium's notices are not those of %s %v", want, err)
	}
}
