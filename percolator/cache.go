package percolator

import (
	"bytes"
	"encoding/binary"
	"sync"
)

const (
	// cachedBytes is the largest key and record that the cache keeps.
	cachedBytes = 2 << 10
	// unreadBytes is the largest record that it takes from a commit, unless it had the cell already.
	unreadBytes = 1 << 10
	// A shard's ring is allocated a segment at a time, so a short run pays only for what it uses.
	segmentBytes = 16 << 10
	shardBytes   = 256 << 10
	bucketBytes  = 128
	// Its buckets begin as this share of their number, and double once each has had bucketLoad additions.
	firstBuckets = 16
	bucketLoad   = 6
	// entryHeader is the lengths of an entry's key and record.
	entryHeader = 4
)

// cellCache holds the newest version of recently read or written cells, on the
// one-step path. It holds no pointers, so it costs the garbage collector nothing.
//
// A commit brings it up to date before its generation is published, so an entry
// that is not above a snapshot is the version which that snapshot sees. A reader may
// add what it found only if that is still the newest version, which it is if no
// later commit has written any key of the same bucket. A general cache has no
// place for that check, and adding it beside one doubles the memory accesses.
// For the same reason the buckets hold the Bloom filter that [keyScans] completes.
type cellCache struct {
	shards            []cacheShard
	buckets, segments int // in each shard, at most
}

// cacheShard appends entries to a ring, which overwrites the oldest.
type cacheShard struct {
	mu      sync.Mutex
	buckets []cacheBucket
	ring    []*[segmentBytes]byte
	end     uint64 // the bytes appended so far
	added   int    // to the ring and to the filter, some keys again and again
}

type cacheBucket struct {
	written Timestamp
	slots   [7]cacheSlot
	filter  [8]uint64
}

// cacheSlot is where an entry begins in the ring, above 16 bits of its key's hash, or 0.
type cacheSlot uint64

func (s cacheSlot) offset() uint64 { return uint64(s >> 16) }

// newCellCache gives a quarter of size to the buckets, and the rest to the rings.
func newCellCache(size int) *cellCache {
	shards := min(max(size/shardBytes, 1), 256)
	size /= shards
	return &cellCache{make([]cacheShard, shards), max(size/4/bucketBytes, 1), max(size/4*3/segmentBytes, 2)}
}

// lock returns the shard of a key, locked, and its bucket.
func (c *cellCache) lock(hash uint64) (*cacheShard, *cacheBucket) {
	s := &c.shards[hash>>56*uint64(len(c.shards))>>8]
	s.mu.Lock()
	if s.buckets == nil {
		s.buckets, s.ring, s.end = make([]cacheBucket, max(c.buckets/firstBuckets, 1)), make([]*[segmentBytes]byte, c.segments), 1
	}
	if 2*len(s.buckets) <= c.buckets && s.added > bucketLoad*len(s.buckets) {
		s.split()
	}
	return s, &s.buckets[hash<<8>>40*uint64(len(s.buckets))>>24]
}

// split doubles the buckets. A key goes to one of two copies of its bucket, and is harmless in the other.
func (s *cacheShard) split() {
	halves := make([]cacheBucket, 2*len(s.buckets))
	for i := range halves {
		halves[i] = s.buckets[i/2]
	}
	s.buckets = halves
}

// filterBits returns the word of the filter that stands for a key, and its bits there.
func (b *cacheBucket) filterBits(hash uint64) (word *uint64, bits uint64) {
	return &b.filter[hash>>24&7], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (s *cacheShard) addToFilter(b *cacheBucket, hash uint64) {
	s.added++
	word, bits := b.filterBits(hash)
	*word |= bits
}

func (b *cacheBucket) inFilter(hash uint64) bool {
	word, bits := b.filterBits(hash)
	return *word&bits == bits
}

func (s *cacheShard) size() uint64 { return uint64(len(s.ring)) * segmentBytes }

func (s *cacheShard) at(offset uint64) []byte {
	segment := &s.ring[offset/segmentBytes%uint64(len(s.ring))]
	if *segment == nil {
		*segment = new([segmentBytes]byte)
	}
	return (*segment)[offset%segmentBytes:]
}

// find returns the slot of key and its record, in place, or else nil.
func (s *cacheShard) find(b *cacheBucket, key cellKey) (*cacheSlot, []byte) {
	for i, slot := range b.slots {
		if uint16(slot) != uint16(key.hash) || slot == 0 || s.end-slot.offset() > s.size() {
			continue
		}
		entry := s.at(slot.offset())
		keyEnd := entryHeader + int(binary.LittleEndian.Uint16(entry))
		if bytes.Equal(entry[entryHeader:keyEnd], key.bytes) {
			return &b.slots[i], entry[keyEnd:][:binary.LittleEndian.Uint16(entry[2:])]
		}
	}
	return nil, nil
}

// add appends an entry for a key that has no slot, and gives it the bucket's oldest.
func (s *cacheShard) add(b *cacheBucket, key cellKey, record []byte) {
	s.added++
	size := uint64(entryHeader + len(key.bytes) + len(record))
	if size > cachedBytes {
		return
	}
	if left := segmentBytes - s.end%segmentBytes; left < size {
		s.end += left
	}
	entry := s.at(s.end)
	binary.LittleEndian.PutUint16(entry, uint16(len(key.bytes)))
	binary.LittleEndian.PutUint16(entry[2:], uint16(len(record)))
	copy(entry[entryHeader:], key.bytes)
	copy(entry[entryHeader+len(key.bytes):], record)
	oldest := &b.slots[0]
	for i := range b.slots {
		if b.slots[i] < *oldest {
			oldest = &b.slots[i]
		}
	}
	*oldest = cacheSlot(s.end<<16 | key.hash&0xffff)
	s.end += size
}

// cacheAnswer is what the cache knows of a cell.
type cacheAnswer int

const (
	cacheHit    cacheAnswer = iota
	cacheMiss               // the cell may be in the store
	notInFilter             // it has not been written, or seen by a key scan, since Open
)

func (c *cellCache) get(key cellKey, ts Timestamp, into *arena) (cellVersion, cacheAnswer) {
	s, b := c.lock(key.hash)
	defer s.mu.Unlock()
	slot, record := s.find(b, key)
	if slot == nil {
		if !b.inFilter(key.hash) {
			return cellVersion{}, notInFilter
		}
		return cellVersion{}, cacheMiss
	}
	if stampOf(record) > ts {
		return cellVersion{}, cacheMiss
	}
	record = into.clone(record)
	// An entry that is still in use when it nears its end goes round again.
	if s.end-slot.offset() > s.size()/8*7 {
		*slot = 0
		s.add(b, key, record)
	}
	if record[0] == formUnwritten {
		return cellVersion{}, cacheHit
	}
	v, _ := decodePlain(record)
	return v, cacheHit
}

// formUnwritten is the cache's own form: no record at the stamped time, or since.
const formUnwritten = 0xff

// offer adds the plain record, or nil, that a snapshot at ts read.
func (c *cellCache) offer(key cellKey, record []byte, ts Timestamp) {
	s, b := c.lock(key.hash)
	defer s.mu.Unlock()
	if slot, _ := s.find(b, key); slot != nil || b.written > ts {
		return
	}
	if record == nil {
		record = stamp([]byte{formUnwritten, plainHeader - 1: 0}, b.written)
	}
	s.add(b, key, record)
}

// update takes in a commit's write.
func (c *cellCache) update(key cellKey, record []byte) {
	s, b := c.lock(key.hash)
	defer s.mu.Unlock()
	b.written = stampOf(record)
	s.addToFilter(b, key.hash)
	slot, old := s.find(b, key)
	if len(old) == len(record) {
		copy(old, record)
		return
	}
	if slot != nil {
		*slot = 0
	} else if len(record) > unreadBytes {
		return
	}
	s.add(b, key, record)
}

// noteStored adds a key that the store had before Open to the filter.
func (c *cellCache) noteStored(hash uint64) {
	s, b := c.lock(hash)
	defer s.mu.Unlock()
	s.addToFilter(b, hash)
}

func (c *cellCache) mayBeStored(hash uint64) bool {
	s, b := c.lock(hash)
	defer s.mu.Unlock()
	return b.inFilter(hash)
}
