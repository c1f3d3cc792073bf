// Package cache makes caches that are bounded in bytes.
package cache

import (
	"github.com/maypok86/otter/v2"
)

// New returns a cache that holds about limit bytes, given the size of each entry when it is set.
func New[K comparable, V any](limit uint64, size func(K, V) int) *otter.Cache[K, V] {
	const overhead = 200
	return otter.Must(&otter.Options[K, V]{
		MaximumWeight: limit,
		Weigher:       func(key K, value V) uint32 { return uint32(size(key, value) + overhead) },
		Executor:      func(evict func()) { evict() }, // at once, so that the bound holds under load
	})
}
