package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The program must need nothing that only this module may import.
func TestRunsInAModuleOfItsOwn(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	check(err)
	source, err := os.ReadFile("main.go")
	check(err)
	t.Chdir(t.TempDir())
	t.Setenv("GOWORK", "")
	check(os.WriteFile("main.go", source, 0o600))
	run := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Stderr = t.Output()
		out, err := command.Output()
		if err != nil {
			t.Fatalf("go %v: %v", args, err)
		}
		return string(out)
	}
	run("mod", "init", "outside.test/pipeline")
	run("work", "init", ".", checkout)
	if got, want := run("run", "."), "2 words\n4 words\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
