package percolator_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// mutant takes one mechanism out of the engine's source.
type mutant struct {
	name              string
	file, before, put string // put goes in front of before, and applies while the mutant is chosen
	test              string
	complaint         string
}

var mutants = []mutant{
	{"one-step conflict check", "onestep.go", "first, found := slices.BinarySearchFunc(p.history", "return nil", "TestHistory$/one-step", errIsolation.Error()},
	{"two-phase conflict check", "twophase.go", "if record.locked() || max(", "record.write.Commit, record.readLocked = 0, 0", "TestHistory$/two-phase", errIsolation.Error()},
	{"rollback mark", "cleanup.go", "results, err := apply(ctx, db.store, marks)", "for i := range marks { marks[i].Value = nil }", "TestHistory$/shared", errIsolation.Error()},
	{"ack", "ack.go", "return value, newest, !bytes.Equal(", "return nil, newest, true", "TestHistory$/two-phase", errRuns.Error()},
	{"one-step read check", "onestepread.go", "if checked {", "checked = false", "TestHistory$/one-step", errReads.Error()},
	{"two-phase read check", "readcheck.go", "if len(c.reads) == 0 {", "return nil", "TestHistory$/two-phase", errReads.Error()},
	{"read check in a join", "worker.go", "if !o.UncheckedReads {", "o.UncheckedReads = true", "TestJoinNeedsNoLock/one-step", "the joined region"},
	{"sync", "db.go", "return db.whileOpen(func() error { return db.store.Sync(ctx) })", "return nil", "TestPowerCuts/one-step", "was told of commit"},
}

// buildMutants builds these tests once, on a copy of the source in which MUTANT chooses a mutant.
func buildMutants(t *testing.T) (binary string) {
	w, dir := &world{T: t}, t.TempDir()
	sources := map[string]string{"mutant.go": "package percolator\nimport \"os\"\nvar mutant = os.Getenv(\"MUTANT\")\n"}
	for _, m := range mutants {
		source, err := os.ReadFile(m.file)
		w.must(err)
		wantEqual(w, "places for the mutant in "+m.file, strings.Count(string(source), m.before), 1)
		sources[m.file] = strings.Replace(string(source), m.before, "if mutant == `"+m.name+"` { "+m.put+" }\n"+m.before, 1)
	}
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for file, source := range sources {
		overlay.Replace[file] = filepath.Join(dir, file)
		w.must(os.WriteFile(overlay.Replace[file], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(overlay)
	w.must(err)
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutants.exe")
	w.must(os.WriteFile(overlayFile, encoded, 0o600))
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlayFile, "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func TestCheckersCatchMutants(t *testing.T) {
	t.Parallel()
	binary := buildMutants(t)
	for _, m := range mutants {
		t.Run("without the "+m.name, func(t *testing.T) {
			t.Parallel()
			// Threads are not seeded, so one run can miss a rare race, or meet another of its effects first.
			var out []byte
			for range 30 {
				checker := exec.CommandContext(t.Context(), binary, "-test.run="+m.test)
				checker.Env = append(os.Environ(), "MUTANT="+m.name, "PERCOLATOR_LONG=")
				if out, _ = checker.CombinedOutput(); strings.Contains(string(out), m.complaint) {
					return
				}
			}
			t.Fatalf("the checker did not say %q:\n%s", m.complaint, out)
		})
	}
}
