package pebblestore

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"

	"example.com/percolator/store"
)

// Patterns for the files of a store, in the order in which a new one gains them.
const (
	manifestFiles  = "MANIFEST-*"
	sealFile       = "marker." + sealMarker + ".*"
	manifestMarker = "marker.manifest.*"
	logFiles       = "[0-9]*.log"
	formatMarker   = "marker.format-version.*"
	optionsFiles   = "OPTIONS-*"
	tableFiles     = "[0-9]*.sst"
)

func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are well formed
		return matched
	})
}

func has(names []string, patterns ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return matches(name, patterns...) })
}

// claim locks a folder that is absent, empty or a store, and returns its one true
// name. It leaves any other folder untouched.
func claim(fsys vfs.FS, dir string) (string, *pebble.Lock, error) {
	if err := makeDir(fsys, filepath.Clean(dir)); err != nil {
		return "", nil, err
	}
	names, err := fsys.List(dir)
	if err != nil {
		return "", nil, err
	}
	foreign := func(name string) bool { return !matches(name, "LOCK", manifestFiles, "lost+found", ".DS_Store") }
	if !has(names, sealFile, manifestMarker, formatMarker) && slices.ContainsFunc(names, foreign) {
		return "", nil, ErrNotStore
	}
	// Within one process, Pebble knows a lock by its path alone.
	if fsys == vfs.Default {
		if dir, err = filepath.Abs(dir); err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return "", nil, err
		}
	}
	lock, err := pebble.LockDirectory(dir, fsys)
	// Each system has its own error for a lock that is taken, so rule out the rest.
	_, cannotCreate := errors.AsType[*fs.PathError](err)
	if err != nil && !cannotCreate && !errors.Is(err, syscall.ENOLCK) && !errors.Is(err, errors.ErrUnsupported) {
		err = ErrLocked
	}
	return dir, lock, err
}

// makeDir creates dir and its parents so that they outlast a power cut.
func makeDir(fsys vfs.FS, dir string) error {
	parent := fsys.PathDir(dir)
	if _, err := fsys.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(fsys, parent); err != nil {
		return err
	}
	if err := fsys.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := fsys.OpenDir(parent)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// checkNotNewer comes before any other check, since a newer Pebble may lay its files out differently.
func checkNotNewer(fsys vfs.FS, dir string) error {
	marked, err := atomicfs.ReadMarker(fsys, dir, "format-version")
	if err != nil {
		return err
	}
	if version, err := strconv.ParseUint(marked, 10, 64); err == nil && version > uint64(pebble.FormatNewest) {
		return fmt.Errorf("%w: the files are in a newer format, Pebble's %d, and this program reads up to %d; use a newer release",
			store.ErrFormat, version, uint64(pebble.FormatNewest))
	}
	return nil
}

// checkComplete refuses a store that lacks a file which it once had. Pebble would
// start afresh without the manifest's marker, and go on without the log.
func checkComplete(fsys vfs.FS, dir string) error {
	names, err := fsys.List(dir)
	if err != nil {
		return err
	}
	order := []string{sealFile, manifestMarker, logFiles, formatMarker, optionsFiles, tableFiles}
	for i, needed := range order[:slices.Index(order, optionsFiles)] {
		if !has(names, needed) && has(names, order[i+1:]...) {
			return fmt.Errorf("%w: it has no file %s", ErrDamaged, needed)
		}
	}
	return nil
}
