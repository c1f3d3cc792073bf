package pebblestore

import (
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
)

const (
	format        = pebble.FormatValueSeparation
	memTableBytes = 64 << 20

	// The keys of the engine's table "bodies", whose values are large, compressed
	// already and seldom read. They go to blob files, which compactions leave alone.
	bodiesStart, bodiesEnd = "cbodies\x00", "cbodies\x01"
	smallestBlob           = 256
)

// tuned returns the options that bear on speed and size.
func tuned(cacheBytes int64) *pebble.Options {
	options := &pebble.Options{
		FormatMajorVersion:    format,
		CacheSize:             cacheBytes + 2*memTableBytes, // Pebble charges memtables to the cache
		MemTableSize:          memTableBytes,
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 24,
		LBaseMaxBytes:         256 << 20,

		MemTableStopWritesThreshold: 4,
	}
	compression := *sstable.FastestCompression // MinLZ, or Snappy where only that has assembly
	compression.ValueBlocks = sstable.NoCompression.ValueBlocks
	options.Levels[0] = pebble.LevelOptions{
		BlockSize:    8 << 10,
		FilterPolicy: bloom.FilterPolicy(10),
		Compression:  func() *sstable.CompressionProfile { return &compression },
	}
	options.TargetFileSizes[0], options.TargetFileSizes[1] = 8<<20, 8<<20
	options.Experimental.SpanPolicyFunc = spanAt
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{
			Enabled: true, MinimumSize: smallestBlob,
			// Bodies are read one by one, so it matters little how many files a table's are spread over.
			MaxBlobReferenceDepth: 100,
			TargetGarbageRatio:    0.2, RewriteMinimumAge: time.Minute,
		}
	}
	return options
}

// spanAt ends a table where the first two bytes of the keys change, and around the bodies.
// Opening flushes the log, and a table of the last run's few writes would otherwise span
// all the keys between them, so that compacting it rewrote the whole level.
func spanAt(first []byte) (policy pebble.SpanPolicy, end []byte, err error) {
	if bodiesStart <= string(first) && string(first) < bodiesEnd {
		return policy, []byte(bodiesEnd), nil
	}
	if len(first) >= 2 && first[1] < 0xff {
		end = []byte{first[0], first[1] + 1}
	}
	if string(first) < bodiesStart && (end == nil || string(end) > bodiesStart) {
		end = []byte(bodiesStart)
	}
	return pebble.SpanPolicy{ValueStoragePolicy: pebble.ValueStorageLowReadLatency}, end, nil
}
