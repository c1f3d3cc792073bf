package sites

import (
	"maps"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/api"
	"example.com/percolator/percolator/wire"
)

// Reading is the flags that bear on how a stored body is read. They take effect with no refetch.
type Reading struct {
	DropParams                     []string
	KeepParams, ObeyNofollow       bool
	Main, Noise, NoiseText, Fields []string
	Features                       api.Values
}

// Wire implements the stored encoding.
func (r *Reading) Wire(c *wire.Codec) {
	wire.Bool(c, &r.KeepParams)
	wire.Bool(c, &r.ObeyNofollow)
	for _, list := range [...]*[]string{&r.DropParams, &r.Main, &r.Noise, &r.NoiseText, &r.Fields} {
		wire.Slice(c, list, wire.String)
	}
	var names []string
	if len(r.Features) > 0 {
		names = slices.Sorted(maps.Keys(r.Features))
	}
	wire.Slice(c, &names, wire.String)
	if c.Reading() && len(names) > 0 {
		r.Features = api.Values{}
	}
	for _, name := range names {
		values := r.Features[name]
		wire.Slice(c, &values, wire.String)
		if c.Reading() {
			r.Features[name] = values
		}
	}
}

// Hash differs for each way of reading, and is 0 for the default.
func (r Reading) Hash() uint64 {
	if encoded := wire.AppendValue(make([]byte, 0, 16), r); !wire.IsZero(encoded) {
		return xxhash.Sum64(encoded)
	}
	return 0
}

var selectors = newCompiled[uint64, *htmldoc.Selectors]()

// Options returns the flags as the parser takes them.
func (r Reading) Options() htmldoc.Options {
	options := htmldoc.Options{KeepParams: r.KeepParams, DropParams: r.DropParams}
	if len(r.Main)+len(r.Noise)+len(r.NoiseText)+len(r.Fields) > 0 {
		options.Selectors = selectors.get(r.Hash(), func() *htmldoc.Selectors {
			compiled, _ := htmldoc.Compile(r.Main, r.Noise, r.NoiseText, r.Fields) // they have been validated
			return compiled
		})
	}
	return options
}

// Clean returns the key that a link on the page at from counts as, without the parameters that are dropped.
func (r Reading) Clean(from, key string) string {
	if r.KeepParams {
		return key
	}
	return urlkey.DropParams(from, key, r.DropParams)
}

// compiled keeps what flags compile to. It starts afresh when it is full.
type compiled[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func newCompiled[K comparable, V any]() *compiled[K, V] { return &compiled[K, V]{values: map[K]V{}} }

func (c *compiled[K, V]) get(key K, compile func() V) V {
	const kept = 1024
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.values[key]
	if !ok {
		if len(c.values) == kept {
			clear(c.values)
		}
		value = compile()
		c.values[key] = value
	}
	return value
}
