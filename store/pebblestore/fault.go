package pebblestore

import (
	"fmt"
	"os"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"
)

// halt reports the first fault of a store, and holds every goroutine that meets
// one. Were it to return, Pebble would call a failed commit a success, retry a
// failed flush for ever, or panic.
type halt struct {
	first sync.Mutex
	fatal func(error)
}

func (h *halt) on(err error) {
	if err != nil {
		h.first.Lock()
		h.fatal(err)
		os.Exit(1)
	}
}

func (*halt) Infof(string, ...any)  {}
func (*halt) Errorf(string, ...any) {}

func (h *halt) Fatalf(format string, args ...any) { h.on(fmt.Errorf(format, args...)) }

func (h *halt) listener() *pebble.EventListener {
	return &pebble.EventListener{
		BackgroundError: func(err error) { h.on(fmt.Errorf("flush or compact: %w", err)) },
		DataCorruption: func(info pebble.DataCorruptionInfo) {
			h.on(fmt.Errorf("%w: %s: %w", ErrDamaged, info.Path, info.Details))
		},
	}
}

// afterRead is deferred by reads, to report a damaged blob file as Pebble does a table. For a bad
// block, Pebble only returns an error. For a file that is missing or cut short, it panics.
func (h *halt) afterRead(err *error) {
	switch cause := recover(); {
	case cause == "unknown metadata type: <nil>":
		h.on(fmt.Errorf("%w: a .blob file is missing or cut short", ErrDamaged))
	case cause != nil:
		panic(cause)
	case *err != nil && pebble.IsCorruptionError(*err):
		h.on(fmt.Errorf("%w: %w", ErrDamaged, *err))
	}
}

func (h *halt) onWrite(name string, err error) error {
	if err != nil {
		h.on(fmt.Errorf("cannot write %s: %w", name, err))
	}
	return nil
}

// guardedFS halts on a failed write before Pebble hears of it, because Pebble
// answers some with a panic that unwinds through a mutex that it does not hold.
// It also seals each manifest.
type guardedFS struct {
	vfs.FS
	halt *halt
	seal *atomicfs.Marker // nil for writing the seal itself
}

func (g guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := g.FS.Create(name, category)
	if base := g.PathBase(name); g.seal != nil && matches(base, manifestFiles) {
		file = &sealedManifest{File: file, name: base, seal: g.seal}
	}
	return g.guard(name, file, err)
}

func (g guardedFS) OpenDir(name string) (vfs.File, error) {
	file, err := g.FS.OpenDir(name)
	return g.guard(name, file, err)
}

func (g guardedFS) guard(name string, file vfs.File, err error) (vfs.File, error) {
	return guardedFile{file, name, g.halt}, g.halt.onWrite(name, err)
}

type guardedFile struct {
	vfs.File
	name string
	halt *halt
}

func (f guardedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	return n, f.halt.onWrite(f.name, err)
}

func (f guardedFile) SyncTo(length int64) (bool, error) {
	full, err := f.File.SyncTo(length)
	return full, f.halt.onWrite(f.name, err)
}

// Preallocate does nothing. Pebble would reserve more than a memtable's size for
// each log file, so that a store of a few megabytes took half a gigabyte of disk.
func (guardedFile) Preallocate(int64, int64) error { return nil }

func (f guardedFile) Sync() error     { return f.halt.onWrite(f.name, f.File.Sync()) }
func (f guardedFile) SyncData() error { return f.halt.onWrite(f.name, f.File.SyncData()) }
func (f guardedFile) Close() error    { return f.halt.onWrite(f.name, f.File.Close()) }
