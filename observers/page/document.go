package page

import (
	"encoding/binary"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/api"
	"example.com/percolator/percolator/wire"
)

// Parsed is all that one pass over a body gives: its title, links, ids, metadata and hashes.
type Parsed = htmldoc.Document

// Document is a page's response, read. Its body is valid only during the call that it is passed to.
type Document struct {
	Key      string
	Response Response
	Body     []byte // as [Shown] gives it
	// Parsed is empty for a body that is no text. A redirect has its one link.
	*Parsed
	// Unreadable says why a body could not be parsed.
	Unreadable string
	// Flags are those of the page's site that features declare.
	Flags api.Values
	// Selectors are the site's corrections of the main content, if it has any.
	Selectors *htmldoc.Selectors
	Reading   uint64 // as in its [Summary]
}

// IsHTML reports whether the body was parsed as HTML.
func (d *Document) IsHTML() bool {
	return !d.Response.Content.IsZero() && d.Unreadable == "" && htmldoc.IsHTML(d.Response.ContentType)
}

// Source returns the document as the parser takes it.
func (d *Document) Source() htmldoc.Source {
	return htmldoc.Source{Key: d.Key, ContentType: d.Response.ShownType(), Header: d.Response.Header.HTTP(), Body: d.Body}
}

// Summary is what the index keeps of every [Document].
type Summary struct {
	Answer
	Title       string
	Text        Hash // of the visible text; zero if the body is not text
	Simhash     uint64
	Outlinks    KeySet
	LostAnchors []string // in the page's links to itself

	// Source differs whenever the response does, and not when only the way of reading it does.
	Source      uint64
	HasHeader   bool
	ContentType string
	Bytes       int
	// Main and Template are short hashes of the main content's text and of the other visible text.
	Main, Template                   uint64
	Words                            int
	Description, H1, Canonical, Lang string
	Hreflang                         []htmldoc.Alternate
	NoIndex                          bool
	Fields                           []htmldoc.Field
	Unmatched                        []string // the site's selectors that match nothing here
	Sketch                           htmldoc.Sketch
	// Problem says why the body gave less than it should have.
	Problem string
	// Reading differs for each set of site flags that the body may be read by, and is 0 for none.
	Reading uint64

	Insecure                  []string // what an https page loads over http
	Scripts, ImagesWithoutAlt int
	Entries                   int // of a sitemap
	// References is a hash of all that the node refers to, and IDs one of all that an anchor may name in it.
	References, IDs uint64
}

// Wire implements the stored encoding.
func (s *Summary) Wire(c *wire.Codec) {
	s.Answer.Wire(c)
	wire.String(c, &s.Title)
	wire.Array(c, s.Text[:])
	wire.Int(c, &s.Simhash)
	s.Outlinks.Wire(c)
	wire.Slice(c, &s.LostAnchors, wire.String)
	wire.Int(c, &s.Source)
	wire.Bool(c, &s.HasHeader)
	wire.String(c, &s.ContentType)
	wire.Int(c, &s.Bytes)
	wire.Int(c, &s.Main)
	wire.Int(c, &s.Template)
	wire.Int(c, &s.Words)
	for _, text := range [...]*string{&s.Description, &s.H1, &s.Canonical, &s.Lang} {
		wire.String(c, text)
	}
	wire.Slice(c, &s.Hreflang, func(c *wire.Codec, a *htmldoc.Alternate) {
		wire.String(c, &a.Lang)
		wire.String(c, &a.URL)
	})
	wire.Bool(c, &s.NoIndex)
	wire.Slice(c, &s.Fields, func(c *wire.Codec, f *htmldoc.Field) {
		wire.String(c, &f.Name)
		wire.String(c, &f.Value)
	})
	wire.Slice(c, &s.Unmatched, wire.String)
	wireSketch(c, &s.Sketch)
	wire.String(c, &s.Problem)
	wire.Int(c, &s.Reading)
	wireOptionalHash(c, &s.Rendered)
	wire.Slice(c, &s.Insecure, wire.String)
	wire.Int(c, &s.Scripts)
	wire.Int(c, &s.ImagesWithoutAlt)
	wire.Int(c, &s.Entries)
	wire.Int(c, &s.References)
	wire.Int(c, &s.IDs)
}

func wireSketch(c *wire.Codec, sketch *htmldoc.Sketch) {
	filled := *sketch != htmldoc.Sketch{}
	wire.Bool(c, &filled)
	if !filled {
		return
	}
	var raw [2 * len(htmldoc.Sketch{})]byte
	for i, bin := range sketch {
		binary.BigEndian.PutUint16(raw[2*i:], bin)
	}
	wire.Array(c, raw[:])
	if !c.Reading() {
		return
	}
	for i := range sketch {
		sketch[i] = binary.BigEndian.Uint16(raw[2*i:])
	}
}

// ShortHash returns 64 bits of a hash.
func ShortHash(h Hash) uint64 { return binary.BigEndian.Uint64(h[:]) }
