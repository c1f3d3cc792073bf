package htmldoc

import (
	"unicode/utf8"

	"example.com/percolator/internal/web/urlkey"
)

// Kind is what an Occurrence is.
type Kind uint8

// The kinds of Occurrence.
const (
	KindLink Kind = iota
	KindAsset
	KindMalformed // a reference of any kind that is no URL at all
	KindCanonical
	KindHreflang
	KindImageWithoutAlt
)

// Occurrence is one place where a page refers to a URL, which may be its own.
type Occurrence struct {
	Kind   Kind
	URL    string // a key; empty if malformed, and for an image that has none
	Anchor string // of a link, as in Link.Anchors
	Raw    string // as written; if malformed, as in Document.Malformed
	Text   string // a link's own text, an image's alt, or the language of an hreflang
	// Line and Column are those of the tag's "<", or of a url() in a style sheet. They count from 1,
	// columns in characters. Both are 0 for what the response's header holds.
	Line, Column int
}

type occurrence struct {
	Occurrence
	offset int // in the body, or -1
}

// addOccurrence records a reference at the current offset. It returns its index, or -1 if none is wanted.
func (p *page) addOccurrence(kind Kind, raw, text string) int {
	if !p.Occurrences {
		return -1
	}
	r := &p.references
	o := occurrence{Occurrence{Kind: kind, Raw: raw, Text: attributeLabel(text, maxLinkText)}, r.offset}
	r.occurrences = append(r.occurrences, o)
	return len(r.occurrences) - 1
}

func (r *resolution) occurrences() {
	keys := map[string]string{} // so that repeats share their memory
	room := 3 * maxLinkBytes    // links, assets and images
	at := position{line: 1, column: 1}
	for _, o := range r.references.occurrences {
		ref, fragment := cutFragment(o.Raw)
		if _, ok := keys[ref]; !ok {
			keys[ref] = r.keyOf(ref)
			room -= len(keys[ref])
		}
		if room < 0 {
			r.room = room
			return
		}
		switch {
		case o.Kind == KindImageWithoutAlt:
			if o.Raw != "" {
				o.URL = keys[ref]
			}
		case keys[ref] != "":
			o.URL = keys[ref]
			if o.Kind == KindLink {
				o.Anchor = anchorOf(fragment)
			}
		case urlkey.IsMalformed(ref):
			o.Kind, o.Raw = KindMalformed, asWritten(ref)
		default:
			continue
		}
		if o.offset >= 0 {
			at.advance(r.body, o.offset)
			o.Line, o.Column = at.line, at.column
		}
		r.doc.Occurrences = append(r.doc.Occurrences, o.Occurrence)
	}
}

// position is a place in a body, as an editor shows it.
type position struct{ offset, line, column int }

func (p *position) advance(body []byte, to int) {
	for ; p.offset < to; p.offset++ {
		switch c := body[p.offset]; {
		case c == '\n', c == '\r' && body[p.offset+1] != '\n':
			p.line, p.column = p.line+1, 1
		case utf8.RuneStart(c):
			p.column++
		}
	}
}
