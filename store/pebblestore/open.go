package pebblestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"

	"example.com/percolator/store"
)

var (
	// ErrLocked means that another process holds the store.
	ErrLocked = errors.New("the store is in use by another process")
	// ErrNotStore means that a folder is neither empty nor a store.
	ErrNotStore = errors.New("the folder holds other files and is not a store")
	// ErrDamaged means that a file of the store is missing or corrupt. Damage
	// inside a table, or to a blob file, shows only when that part is read, and goes to [Options.Fatal].
	ErrDamaged = errors.New("the store is damaged")
)

// Options tune a store. The zero value is ready to use.
type Options struct {
	// CacheBytes sizes the block cache. Default 64 MiB.
	CacheBytes int64
	// FS is the file system. Default: the operating system's.
	FS vfs.FS
	// Fatal is told of a fault that Pebble cannot go on from, such as a full
	// disk. It is called once, on any goroutine and perhaps during Open, and must
	// neither return, panic nor use the store. Default: print it and exit with status 1.
	Fatal func(error)
}

// Open opens the store in dir with default options, creating it if dir is
// absent or empty.
func Open(dir string) (*Store, error) { return Options{}.Open(dir) }

// Open is like the function [Open], with these options.
func (o Options) Open(dir string) (*Store, error) {
	s, err := o.withDefaults().open(dir)
	if err != nil {
		return nil, fmt.Errorf("open store %s: %w", dir, err)
	}
	return s, nil
}

func (o Options) withDefaults() Options {
	o.CacheBytes = cmp.Or(o.CacheBytes, 64<<20)
	if o.FS == nil {
		o.FS = vfs.Default
	}
	if o.Fatal == nil {
		o.Fatal = func(err error) {
			fmt.Fprintln(os.Stderr, "percolator: stopping, because the store failed:", err)
			os.Exit(1)
		}
	}
	return o
}

func (o Options) open(dir string) (*Store, error) {
	dir, lock, err := claim(o.FS, dir)
	if err != nil {
		return nil, err
	}
	s := &Store{held: []io.Closer{lock}}
	if err := o.load(s, dir, lock); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (o Options) load(s *Store, dir string, lock *pebble.Lock) error {
	if err := checkNotNewer(o.FS, dir); err != nil {
		return err
	}
	if err := checkComplete(o.FS, dir); err != nil {
		return err
	}
	guarded := guardedFS{FS: o.FS, halt: &halt{fatal: o.Fatal}}
	seal, err := s.openMarker(guarded, dir, sealMarker, checkSeal)
	if err != nil {
		return err
	}
	newestLog, err := s.openMarker(guarded, dir, logMarker, checkLog)
	if err != nil {
		return err
	}
	guarded.seal = seal
	options := tuned(o.CacheBytes)
	options.FS, options.Lock, options.Cleaner = guarded, lock, noSpareLogs{}
	options.Logger, options.EventListener = guarded.halt, guarded.halt.listener()
	markLogs(options, newestLog, guarded.halt)

	s.db, err = pebble.Open(dir, options)
	if _, unreadable := errors.AsType[syscall.Errno](err); err != nil && (!unreadable || errors.Is(err, fs.ErrNotExist)) {
		// Unless the system refused something, Pebble found fault with the files.
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	} else if err != nil {
		return err
	}
	s.reader, s.held = reader{s.db, guarded.halt}, append(s.held, s.db)
	return store.CheckFormat(context.Background(), s)
}

// openMarker returns one of the store's own markers, if check accepts its value.
func (s *Store) openMarker(fsys vfs.FS, dir, name string, check func(fsys vfs.FS, dir, value string) error) (*atomicfs.Marker, error) {
	marker, value, err := atomicfs.LocateMarker(fsys, dir, name)
	if err != nil {
		return nil, err
	}
	s.held = append(s.held, marker)
	if err := check(fsys, dir, value); err != nil {
		return nil, err
	}
	return marker, marker.RemoveObsolete()
}

// Close releases the store. Every write is durable afterwards. All other calls
// must have returned, and all views be closed.
func (s *Store) Close() (err error) {
	for _, held := range slices.Backward(s.held) {
		err = errors.Join(err, held.Close())
	}
	s.held = nil
	return err
}
