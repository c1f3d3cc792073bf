package web

import (
	"container/list"
	"sync"
)

// lru is a cache of bounded size that forgets what was used longest ago.
type lru[K comparable, V any] struct {
	mu      sync.Mutex
	free    int // bytes
	entries map[K]*list.Element
	order   list.List // of *lruEntry, newest first
}

type lruEntry[K comparable, V any] struct {
	key   K
	value V
	size  int
}

func newLRU[K comparable, V any](bytes int) *lru[K, V] {
	return &lru[K, V]{free: bytes, entries: map[K]*list.Element{}}
}

func (c *lru[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.entries[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(element)
	return element.Value.(*lruEntry[K, V]).value, true
}

// put stores a value that holds size bytes.
func (c *lru[K, V]) put(key K, value V, size int) {
	const overhead = 200
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.entries[key]; ok {
		c.remove(old)
	}
	c.entries[key] = c.order.PushFront(&lruEntry[K, V]{key, value, size + overhead})
	for c.free -= size + overhead; c.free < 0; {
		c.remove(c.order.Back())
	}
}

func (c *lru[K, V]) remove(element *list.Element) {
	entry := c.order.Remove(element).(*lruEntry[K, V])
	delete(c.entries, entry.key)
	c.free += entry.size
}
