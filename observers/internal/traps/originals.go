package traps

import (
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/urlkey"
)

const (
	// nearlyTheSame is the share of their text that two pages have in common if one brings nothing new.
	nearlyTheSame = 0.8
	// Similar sketches almost surely agree in one of so many bands.
	bands = 6
	// remembered is how many pages a generation holds.
	remembered = 8192
)

// Originals remembers the recent pages that brought something new. What it
// forgets, a restart included, costs a trap a few more requests and no more.
type Originals struct {
	mu           sync.Mutex
	newer, older generation
}

type generation struct {
	pages  []original
	byBand map[uint64]int
}

type original struct {
	key    string
	sketch htmldoc.Sketch
}

// Repeats reports whether a page is nearly the same as another on its origin that still counts.
// If it is not, it is remembered.
func (o *Originals) Repeats(key string, sketch *htmldoc.Sketch, counts func(original string) bool) bool {
	hashes := bandsOf(urlkey.Origin(key), sketch)
	if similar := o.similar(hashes, sketch); !slices.Contains(similar, key) && slices.ContainsFunc(similar, counts) {
		return true
	}
	o.remember(hashes, original{key, *sketch})
	return false
}

func (o *Originals) similar(hashes [bands]uint64, sketch *htmldoc.Sketch) (keys []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, g := range [...]generation{o.newer, o.older} {
		for _, hash := range hashes {
			i, found := g.byBand[hash]
			if !found || slices.Contains(keys, g.pages[i].key) {
				continue
			}
			if other := &g.pages[i].sketch; *other == *sketch || other.Similarity(sketch) >= nearlyTheSame {
				keys = append(keys, g.pages[i].key)
			}
		}
	}
	return keys
}

func (o *Originals) remember(hashes [bands]uint64, page original) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.newer.pages) == remembered {
		o.newer, o.older = generation{o.older.pages[:0], o.older.byBand}, o.newer
		clear(o.newer.byBand)
	}
	if o.newer.byBand == nil {
		o.newer.byBand = map[uint64]int{}
	}
	for _, hash := range hashes {
		o.newer.byBand[hash] = len(o.newer.pages)
	}
	o.newer.pages = append(o.newer.pages, page)
}

func bandsOf(origin string, sketch *htmldoc.Sketch) (hashes [bands]uint64) {
	seed := xxhash.Sum64String(origin)
	for band := range hashes {
		hashes[band] = seed ^ sketch.Band(band, bands)
	}
	return hashes
}
