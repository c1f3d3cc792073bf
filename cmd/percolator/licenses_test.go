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
}
