package main

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// Every engine has the same memory: these for caches, and memtables of this size.
const (
	cacheBytes    = 64 << 20
	memTableBytes = 64 << 20
)

// cells is what a transaction can do, in any engine.
type cells interface {
	get(key string) []byte
	set(key string, value []byte)
}

type engine interface {
	view(func(cells))
	update(func(cells))
	close()
}

type percolatorEngine struct {
	store  *pebblestore.Store
	db     *percolator.DB
	synced bool
}

func openPercolator(dir string, synced, twoPhase bool) percolatorEngine {
	warm(dir)
	st := must(pebblestore.Options{CacheBytes: cacheBytes / 2}.Open(dir))
	return percolatorEngine{st, must(percolator.Options{TwoPhase: twoPhase, CacheBytes: cacheBytes / 2}.Open(context.Background(), st)), synced}
}

var accounts = percolator.Column{Table: "a"}

type percolatorReads struct{ *percolator.Snapshot }

func (s percolatorReads) get(key string) []byte { return s.Get(accounts.At(key)) }
func (percolatorReads) set(string, []byte)      { panic("write in a view") }

type percolatorWrites struct{ *percolator.Tx }

func (tx percolatorWrites) get(key string) []byte        { return tx.Get(accounts.At(key)) }
func (tx percolatorWrites) set(key string, value []byte) { tx.Set(accounts.At(key), value) }

func (e percolatorEngine) view(read func(cells)) {
	check(e.db.View(context.Background(), func(s *percolator.Snapshot) error { read(percolatorReads{s}); return nil }))
}

func (e percolatorEngine) update(change func(cells)) {
	run := func(tx *percolator.Tx) error { change(percolatorWrites{tx}); return nil }
	if e.synced {
		check(e.db.Update(context.Background(), run))
	} else {
		check(e.db.UpdateNoSync(context.Background(), run))
	}
}

func (e percolatorEngine) close() { check(errors.Join(e.db.Close(), e.store.Close())) }

type badgerEngine struct{ db *badger.DB }

// openBadger turns compression off, which is Badger's fastest: it then reads straight from mapped files.
func openBadger(dir string, synced bool) badgerEngine {
	warm(dir)
	return badgerEngine{must(badger.Open(badger.DefaultOptions(dir).WithLogger(nil).WithSyncWrites(synced).
		WithCompression(options.None).WithBlockCacheSize(0).WithMemTableSize(memTableBytes)))}
}

type badgerCells struct{ *badger.Txn }

func (tx badgerCells) get(key string) []byte {
	return must(must(tx.Get([]byte(key))).ValueCopy(nil))
}
func (tx badgerCells) set(key string, value []byte) { check(tx.Set([]byte(key), value)) }

func (e badgerEngine) view(read func(cells)) {
	check(e.db.View(func(tx *badger.Txn) error { read(badgerCells{tx}); return nil }))
}

func (e badgerEngine) update(change func(cells)) {
	for {
		if err := e.db.Update(func(tx *badger.Txn) error { change(badgerCells{tx}); return nil }); !errors.Is(err, badger.ErrConflict) {
			check(err)
			return
		}
	}
}

func (e badgerEngine) close() { check(e.db.Close()) }

// barePebble has no transactions. Its memory, levels, tables and compression are as in pebblestore.
type barePebble struct{ db *pebble.DB }

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

func openPebble(dir string) barePebble {
	warm(dir)
	o := &pebble.Options{
		Logger:             quiet{pebble.DefaultLogger},
		FormatMajorVersion: pebble.FormatValueSeparation, CacheSize: cacheBytes + 2*memTableBytes, MemTableSize: memTableBytes,
		L0CompactionThreshold: 8, L0StopWritesThreshold: 24, LBaseMaxBytes: 256 << 20, MemTableStopWritesThreshold: 4,
	}
	o.Levels[0] = pebble.LevelOptions{BlockSize: 8 << 10, FilterPolicy: bloom.FilterPolicy(10)}
	o.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.FastestCompression }
	o.TargetFileSizes[0], o.TargetFileSizes[1] = 8<<20, 8<<20
	return barePebble{must(pebble.Open(dir, o))}
}

func (e barePebble) get(key string) []byte {
	value, closer, err := e.db.Get([]byte(key))
	check(err)
	defer closer.Close()
	return append([]byte(nil), value...)
}

func (e barePebble) set(key string, value []byte) { check(e.db.Set([]byte(key), value, pebble.NoSync)) }
func (e barePebble) view(read func(cells))        { read(e) }
func (e barePebble) update(change func(cells))    { change(e) }
func (e barePebble) close()                       { check(e.db.Close()) }
