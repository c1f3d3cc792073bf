package pebblestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/percolator/store"
)

// ErrLocked means that another process holds the store.
var ErrLocked = errors.New("the store is in use by another process")

// Options tune a store. The zero value is ready to use.
type Options struct {
	// CacheBytes sizes the block cache. Default 128 MiB.
	CacheBytes int64
	// FS is the file system. Default: the operating system's.
	FS vfs.FS
	// Fatal is told of a fault that Pebble cannot go on from, such as a full
	// disk, and must not return. Default: print it and exit with status 1.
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
	o.CacheBytes = cmp.Or(o.CacheBytes, 128<<20)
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
	names, err := o.FS.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(names) > 0 && !slices.Contains(names, "LOCK") {
		return nil, errors.New("the folder holds other files and is not a store")
	}
	if err := o.FS.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := pebble.LockDirectory(dir, o.FS)
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		return nil, err
	} else if err != nil {
		return nil, ErrLocked
	}
	db, err := pebble.Open(dir, o.pebble(lock))
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s := &Store{reader: reader{db}, db: db, lock: lock}
	if err := store.CheckFormat(context.Background(), s); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (o Options) pebble(lock *pebble.Lock) *pebble.Options {
	options := &pebble.Options{
		FS:                    o.FS,
		Lock:                  lock,
		Logger:                logger{o.Fatal},
		FormatMajorVersion:    pebble.FormatValueSeparation,
		CacheSize:             o.CacheBytes,
		MemTableSize:          32 << 20,
		L0StopWritesThreshold: 24,
		LBaseMaxBytes:         256 << 20,

		MemTableStopWritesThreshold: 4,
	}
	options.Levels[0] = pebble.LevelOptions{
		BlockSize:    8 << 10,
		FilterPolicy: bloom.FilterPolicy(10),
		Compression:  func() *sstable.CompressionProfile { return sstable.SnappyCompression },
	}
	options.TargetFileSizes[0] = 16 << 20
	return options
}

// Close releases the store. Every write is durable afterwards.
func (s *Store) Close() error {
	return errors.Join(s.db.Close(), s.lock.Close())
}

type logger struct{ fatal func(error) }

func (logger) Infof(string, ...any)  {}
func (logger) Errorf(string, ...any) {}

// Fatalf must not return: Pebble would report the failed commit as a success.
func (l logger) Fatalf(format string, args ...any) {
	l.fatal(fmt.Errorf(format, args...))
	os.Exit(1)
}
