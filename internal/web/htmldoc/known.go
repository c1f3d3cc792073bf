package htmldoc

import (
	"bytes"

	"golang.org/x/net/html"
)

const (
	maxKnownSource = 512     // bytes
	maxKnownBytes  = 4 << 20 // of memory; past it all is forgotten
)

// known remembers what the source of tags and of short texts stands for, from page to page.
type known struct {
	tags  map[string]*knownTag
	texts map[string][]byte
	last  *knownTag
	bytes int
}

type knownTag struct {
	tag
	source string
	next   *knownTag // what followed it last time, which is tried first
}

// tagAt returns the known tag with which source begins, or nil.
func (k *known) tagAt(source []byte) *knownTag {
	if k.last != nil {
		if next := k.last.next; next != nil && len(source) >= len(next.source) && string(source[:len(next.source)]) == next.source {
			return next
		}
	}
	size := bytes.IndexByte(source[:min(len(source), maxKnownSource)], '>') + 1
	return k.tags[string(source[:size])]
}

// saw notes the tag that has just been read.
func (k *known) saw(t *knownTag) *tag {
	if k.last != nil && k.last.next != t {
		k.last.next = t
	}
	k.last = t
	return &t.tag
}

func (k *known) addTag(t *knownTag) {
	const perTag, perAttribute = 150, 48
	k.makeRoom(len(t.source) + perTag + perAttribute*len(t.attributes))
	k.tags[t.source] = t
}

// unescaped returns text with its character references replaced.
func (k *known) unescaped(source []byte) []byte {
	text, ok := k.texts[string(source)]
	if !ok {
		const perText = 80
		k.makeRoom(2*len(source) + perText)
		key := string(source)
		text = []byte(html.UnescapeString(key))
		k.texts[key] = text
	}
	return text
}

func (k *known) makeRoom(size int) {
	if k.tags == nil || k.bytes+size > maxKnownBytes {
		*k = known{tags: make(map[string]*knownTag, len(k.tags)), texts: map[string][]byte{}}
	}
	k.bytes += size
}
