package percolator

import (
	"hash/maphash"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

const (
	// cachedBytes is the largest key and record that the cache keeps.
	cachedBytes = 2 << 10
	// bucketBytes is how much of the cache's size goes with each bucket.
	bucketBytes = 1 << 10
	// cacheWays makes a bucket two cache lines.
	cacheWays = 6
	// pageBuckets is how many buckets are allocated together. A short run pays only for the pages that it uses.
	pageBuckets = 64
	// formUnwritten is the cache's own form: no record at the stamped time, or since.
	formUnwritten = 0xff
)

// cellCache holds the newest version of recently read cells, on the one-step path.
//
// A commit brings it up to date before its epoch is published, so an entry that
// is not above a snapshot is the version which that snapshot sees. A reader may
// add what it found only if that is still the newest version, which it is if no
// later commit has written any key of the same bucket. A general cache has no
// place for that check, and adding it beside one doubles the memory accesses.
type cellCache struct {
	seed    maphash.Seed
	buckets uint64
	pages   []atomic.Pointer[[pageBuckets]cacheBucket]
	room    atomic.Int64 // bytes
}

type cacheBucket struct {
	mu      sync.Mutex
	written Timestamp
	// An entry is a key and then its plain record. Its tag is the key's length and a little of its hash.
	tags    [cacheWays]cacheTag
	entries [cacheWays]string
}

type cacheTag uint16

func newCellCache(bytes int) *cellCache {
	c := &cellCache{seed: maphash.MakeSeed(), buckets: uint64(max(bytes/bucketBytes, 1))}
	c.pages = make([]atomic.Pointer[[pageBuckets]cacheBucket], (c.buckets+pageBuckets-1)/pageBuckets)
	c.room.Store(int64(bytes - bytes/8)) // the buckets take the rest
	return c
}

func (c *cellCache) bucket(i uint64) *cacheBucket {
	page := &c.pages[i/pageBuckets]
	if page.Load() == nil {
		page.CompareAndSwap(nil, new([pageBuckets]cacheBucket))
	}
	return &page.Load()[i%pageBuckets]
}

// find locks the bucket of key, and returns the way that holds it, or -1.
func (c *cellCache) find(key string) (b *cacheBucket, tag cacheTag, way int) {
	hash := maphash.String(c.seed, key)
	b, tag = c.bucket(hash>>32*c.buckets>>32), cacheTag(min(len(key), cachedBytes))<<4|cacheTag(hash&15)
	b.mu.Lock()
	for way, other := range b.tags {
		if other == tag && b.entries[way][:len(key)] == key {
			return b, tag, way
		}
	}
	return b, tag, -1
}

func (c *cellCache) get(key string, ts Timestamp) (version, bool) {
	b, _, way := c.find(key)
	if way < 0 {
		b.mu.Unlock()
		return version{}, false
	}
	entry := b.entries[way]
	b.mu.Unlock()
	record := []byte(entry[len(key):])
	if record[0] == formUnwritten {
		return version{}, stampOf(record) <= ts
	}
	v, _ := decodePlain(record)
	return v, v.commit <= ts
}

// offer adds the plain record, or nil, that a snapshot at ts read.
func (c *cellCache) offer(key string, record []byte, ts Timestamp) {
	b, tag, way := c.find(key)
	defer b.mu.Unlock()
	if way >= 0 || b.written > ts || len(key)+max(len(record), plainHeader) > cachedBytes {
		return
	}
	if record == nil {
		record = stamp([]byte{formUnwritten, plainHeader - 1: 0}, b.written)
	}
	way = rand.N(cacheWays)
	for free, other := range b.tags {
		if other == 0 && c.room.Load() > cachedBytes {
			way = free
		}
	}
	c.replace(b, way, tag, key, record)
}

// update takes in a commit's write. A cell that nobody has read stays out.
func (c *cellCache) update(key string, record []byte, commit Timestamp) {
	b, tag, way := c.find(key)
	defer b.mu.Unlock()
	if b.written = commit; way >= 0 {
		c.replace(b, way, tag, key, record)
	}
}

// replace leaves the way empty if the new entry does not fit.
func (c *cellCache) replace(b *cacheBucket, way int, tag cacheTag, key string, record []byte) {
	freed, size := len(b.entries[way]), len(key)+len(record)
	if size > cachedBytes || int64(size-freed) > c.room.Load() {
		b.tags[way], b.entries[way], size = 0, "", 0
	} else {
		b.tags[way], b.entries[way] = tag, key+string(record)
	}
	if size != freed {
		c.room.Add(int64(freed - size))
	}
}
