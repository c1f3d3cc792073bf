package pebblestore

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/percolator/store"
)

// filled returns a closed store with three commits in a table each, and a fourth in its log.
func filled(t *testing.T) string {
	dir := t.TempDir()
	s, err := Open(dir)
	must(t, err)
	for n := 1; n <= 4; n++ {
		must(t, s.db.Flush())
		must(t, commitEntry(s, n))
	}
	must(t, s.Close())
	return dir
}

func glob(t *testing.T, dir, pattern string) []string {
	names, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	if len(names) == 0 {
		t.Fatalf("no %s in the store", pattern)
	}
	return names
}

func rewrite(change func([]byte) []byte) func(string) error {
	return func(name string) error {
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(name, change(data), 0o600)
	}
}

var (
	empty = rewrite(func([]byte) []byte { return nil })
	halve = rewrite(func(data []byte) []byte { return data[:len(data)/2] })
	flip  = rewrite(func(data []byte) []byte { data[len(data)/2]++; return data })
)

func TestDamageIsRefused(t *testing.T) {
	for _, test := range []struct {
		name, files string
		damage      func(string) error
	}{
		{"no manifest", manifestFiles, os.Remove},
		{"empty manifest", manifestFiles, empty},
		{"short manifest", manifestFiles, halve},
		{"corrupt manifest", manifestFiles, flip},
		{"no manifest marker", manifestMarker, os.Remove},
		{"no format marker", formatMarker, os.Remove},
		{"no seal", sealFile, os.Remove},
		{"no log", logFiles, os.Remove},
		{"no table", tableFiles, os.Remove},
		{"short table", tableFiles, halve},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := filled(t)
			for _, name := range glob(t, dir, test.files) {
				must(t, test.damage(name))
			}
			before := glob(t, dir, "*")
			for range 2 {
				if _, err := Open(dir); !errors.Is(err, ErrDamaged) {
					t.Fatalf("got %v, want %v", err, ErrDamaged)
				}
			}
			if after := glob(t, dir, "*"); !slices.Equal(before, after) {
				t.Errorf("the files went from %q to %q", before, after)
			}
		})
	}
}

func TestOlderLogDoesNotHideTheLossOfTheNewest(t *testing.T) {
	dir := filled(t)
	must(t, os.Rename(glob(t, dir, logFiles)[0], filepath.Join(dir, "000001.log")))
	if _, err := Open(dir); !errors.Is(err, ErrDamaged) {
		t.Fatalf("got %v, want %v", err, ErrDamaged)
	}
}

func TestNoSpareLogsAreKept(t *testing.T) {
	if logs := glob(t, filled(t), logFiles); len(logs) != 1 {
		t.Errorf("the store has the logs %q", logs)
	}
}

func TestNewerPebbleIsNotDamage(t *testing.T) {
	dir := filled(t)
	must(t, os.Rename(glob(t, dir, formatMarker)[0], filepath.Join(dir, "marker.format-version.000099.099")))
	_, err := Open(dir)
	if !errors.Is(err, store.ErrFormat) || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "newer format") {
		t.Errorf("got %v", err)
	}
}

func TestOtherDamageIsFatalWhenRead(t *testing.T) {
	for _, test := range []struct {
		name, files, told string
		damage            func(string) error
	}{
		{"corrupt table", tableFiles, ".sst", flip},
		{"corrupt blob file", blobFiles, "checksum", flip},
		{"short blob file", blobFiles, ".blob", halve},
		{"no blob file", blobFiles, ".blob", os.Remove},
	} {
		t.Run(test.name, func(t *testing.T) {
			disk := vfs.NewMem() // a frozen store would keep a real folder from being removed on Windows
			dir := filled(t)
			for _, name := range glob(t, dir, test.files) {
				must(t, test.damage(name))
			}
			_, err := vfs.Clone(vfs.Default, disk, dir, nested)
			must(t, err)
			fault := untilFatal(t, disk, func(o Options) error {
				s, err := o.Open(nested)
				if err == nil {
					_, _, err = s.Scan(t.Context(), "a", "z", 100)
				}
				return err
			})
			if !errors.Is(fault, ErrDamaged) || !strings.Contains(fault.Error(), test.told) {
				t.Errorf("Fatal got %q", fault)
			}
		})
	}
}

func TestOpensWithoutItsLockFile(t *testing.T) {
	dir := filled(t)
	must(t, os.Remove(filepath.Join(dir, "LOCK")))
	wantPrefix(t, vfs.Default, dir, 4)
}

func TestOtherFoldersAreLeftAlone(t *testing.T) {
	for _, names := range [][]string{{"notes.txt"}, {"LOCK", "notes.txt"}, {"000003.log", "CURRENT", "MANIFEST-000001"}} {
		dir := t.TempDir()
		for _, name := range names {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
		}
		if _, err := Open(dir); !errors.Is(err, ErrNotStore) {
			t.Errorf("opening a folder of %q gave %v", names, err)
		}
		if after := glob(t, dir, "*"); len(after) != len(names) {
			t.Errorf("a folder of %q now holds %q", names, after)
		}
	}
}

func TestSecondOpenerIsRefused(t *testing.T) {
	const variable = "PEBBLESTORE_TEST_HELD"
	wantLocked := func(dir string) {
		if _, err := Open(dir); !errors.Is(err, ErrLocked) {
			t.Fatalf("opening %s gave %v, want %v", dir, err, ErrLocked)
		}
	}
	if dir := os.Getenv(variable); dir != "" {
		wantLocked(dir)
		return
	}
	dir := t.TempDir()
	s, err := Open(dir)
	must(t, err)
	defer s.Close()
	self, err := os.Executable()
	must(t, err)

	wantLocked(dir)
	t.Chdir(dir)
	wantLocked(".")
	t.Setenv(variable, dir)
	if output, err := exec.Command(self, "-test.run", "^"+t.Name()+"$").CombinedOutput(); err != nil {
		t.Errorf("in another process: %v\n%s", err, output)
	}
}
