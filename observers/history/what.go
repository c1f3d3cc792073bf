package history

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator/wire"
)

// Part is a part of a page that can change on its own.
type Part string

// The parts.
const (
	Main     Part = "main"
	Template Part = "template" // the visible text outside the main content
	Links    Part = "links"
	Meta     Part = "meta" // title, description, canonical, indexability and a redirect's status
	Fields   Part = "fields"
)

var allParts = [...]Part{Main, Template, Links, Meta, Fields}

// What lists the parts that differ.
type What []Part

// Has reports whether any of the given parts is listed.
func (w What) Has(parts ...Part) bool {
	return slices.ContainsFunc(parts, func(part Part) bool { return slices.Contains(w, part) })
}

// Wire implements the stored encoding, which is a bit for each part.
func (w *What) Wire(c *wire.Codec) {
	var bits uint8
	for i, part := range allParts {
		if slices.Contains(*w, part) {
			bits |= 1 << i
		}
	}
	wire.Int(c, &bits)
	if !c.Reading() {
		return
	}
	*w = What{}
	for i, part := range allParts {
		if bits&(1<<i) != 0 {
			*w = append(*w, part)
		}
	}
}

// partHashes has a hash for each of [allParts].
type partHashes [len(allParts)]uint64

func hashParts(s *page.Summary) partHashes {
	main := s.Main
	if s.Text.IsZero() {
		main = page.ShortHash(s.Content) // a file that is not text is all main content
	}
	var meta, fields xxhash.Digest
	add := func(d *xxhash.Digest, texts ...string) {
		for _, text := range texts {
			_, _ = d.WriteString(text) // it never fails
			_, _ = d.WriteString("\x00")
		}
	}
	meta.Reset()
	add(&meta, s.Title, s.Description, s.Canonical)
	flags := uint64(0)
	if s.NoIndex {
		flags = 1
	} else if s.Location != "" {
		flags = uint64(s.Status)
	}
	hashes := partHashes{main, s.Template, xxhash.Sum64(s.Outlinks.Digest[:]), meta.Sum64() + flags}
	if len(s.Fields) > 0 {
		fields.Reset()
		for _, field := range s.Fields {
			add(&fields, field.Name, field.Value)
		}
		hashes[4] = fields.Sum64()
	}
	return hashes
}

func (h partHashes) against(other partHashes) What {
	what := What{}
	for i, part := range allParts {
		if h[i] != other[i] {
			what = append(what, part)
		}
	}
	return what
}
