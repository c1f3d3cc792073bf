package percolator

import (
	"hash/maphash"
	"sync"
	"unsafe"

	"github.com/VictoriaMetrics/fastcache"
)

const (
	// cachedBytes is the largest key and record that the cache keeps.
	cachedBytes  = 2 << 10
	cacheStripes = 1 << 16
	// formUnwritten is the cache's own form: no record at the stamped time, or since.
	formUnwritten = 0xff
)

// cellCache holds the newest version of recently read cells, on the one-step path.
//
// A commit brings it up to date before its epoch is published, so an entry that
// is not above a snapshot is the version which that snapshot sees. A reader may
// add what it found only if that is still the newest version, which it is if no
// later commit has written any key of the same stripe.
type cellCache struct {
	entries *fastcache.Cache
	seed    maphash.Seed
	stripes []cacheStripe
}

type cacheStripe struct {
	mu      sync.Mutex
	written Timestamp
}

func newCellCache(bytes int) cellCache {
	return cellCache{fastcache.New(bytes), maphash.MakeSeed(), make([]cacheStripe, cacheStripes)}
}

// cacheKey spares a copy: the cache neither changes nor keeps its keys.
func cacheKey(key string) []byte { return unsafe.Slice(unsafe.StringData(key), len(key)) }

func (c cellCache) stripe(key string) *cacheStripe {
	return &c.stripes[maphash.String(c.seed, key)%cacheStripes]
}

func (c cellCache) get(key string, ts Timestamp) (version, bool) {
	record := c.entries.Get(nil, cacheKey(key))
	if record == nil {
		return version{}, false
	}
	if record[0] == formUnwritten {
		return version{}, stampOf(record) <= ts
	}
	v, _ := decodePlain(record)
	return v, v.commit <= ts
}

// offer adds the plain record, or nil, that a snapshot at ts read.
func (c cellCache) offer(key string, record []byte, ts Timestamp) {
	if len(key)+len(record) > cachedBytes {
		return
	}
	stripe := c.stripe(key)
	stripe.mu.Lock()
	defer stripe.mu.Unlock()
	if stripe.written > ts {
		return
	}
	if record == nil {
		record = stamp(append(make([]byte, 0, plainHeader), formUnwritten)[:plainHeader], stripe.written)
	}
	c.entries.Set(cacheKey(key), record)
}

// update takes in a commit's write. A cell that nobody has read stays out.
func (c cellCache) update(key string, record []byte, commit Timestamp) {
	stripe := c.stripe(key)
	stripe.mu.Lock()
	defer stripe.mu.Unlock()
	switch stripe.written = commit; {
	case !c.entries.Has(cacheKey(key)):
	case len(key)+len(record) <= cachedBytes:
		c.entries.Set(cacheKey(key), record)
	default:
		c.entries.Del(cacheKey(key))
	}
}
