// Package htmldoc derives links, text and metadata from a page. All of it is a pure function of the
// page, so what was derived from a stored body can be derived again and compared.
//
// One pass reads a page, in three layers:
//
//  1. tokens gets tags and text from the x/net/html tokenizer.
//  2. stack decides which elements are open, as a browser's tree builder does, but keeps no tree.
//  3. page is told of each element and text, and gathers what they mean.
package htmldoc

import (
	"crypto/sha256"
	"net/http"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// Source is a page as its server sent it.
type Source struct {
	Key         string
	ContentType string      // well-formed, as the fetch package gives it
	Header      http.Header // may be nil
	Body        []byte
}

// Options say what to derive from a Source.
type Options struct {
	Assets      bool     // fill in Document.Assets
	Occurrences bool     // fill in Document.Occurrences
	KeepParams  bool     // drop no parameter from links
	DropParams  []string // parameters to drop besides the well-known ones
	Selectors   *Selectors
}

// Document is what the index derives from a page. It shares no memory with the page's body. Its
// lists are sorted and distinct, unless they say otherwise.
type Document struct {
	HasText  bool        // the body is HTML or plain text, though perhaps an empty one
	Text     digest.Hash // of the title and the visible text
	Main     digest.Hash // of the main content's [Blocks]
	Template digest.Hash // of the other visible text, without the title
	Words    int         // in the main content
	Simhash  uint64      // of the main content
	Sketch   Sketch      // of the main content

	Title, Description, H1, Lang string
	Canonical                    string // a key
	Hreflang                     []Alternate
	NoIndex, NoFollow            bool // asked of all robots, or of this one
	Scripts                      int  // that a browser would run
	ImagesWithoutAlt             int

	Links       []Link       // without the page itself
	Assets      []string     // keys of images, scripts, style sheets and media
	Insecure    []string     // keys of what an https page loads over http
	Malformed   []string     // references that are no URL at all, as written
	IDs         []string     // what an anchor into this page may equal
	OwnAnchors  []string     // the anchors of the page's links to itself
	Occurrences []Occurrence // in source order

	Fields    []Field  // those that matched, in the order of the Selectors
	Unmatched []string // the selectors, patterns and fields that matched nothing, as given
}

// Link stands for all the links on one page to one key.
type Link struct {
	URL      string
	Text     string   // of the first link that has any
	Rel      string   // of the first link, in lower case
	Anchors  []string // decoded fragments, each of which should be among the target's IDs
	NoFollow bool     // every one of them has rel=nofollow
}

// Alternate is the key of the page in another language.
type Alternate struct{ Lang, URL string }

// Parser turns pages into Documents. It is safe for concurrent use.
type Parser struct {
	resolver *urlkey.Resolver
}

// NewParser returns a Parser, which remembers a few megabytes of resolved links.
func NewParser() *Parser { return &Parser{urlkey.NewResolver()} }

// Parse derives a Document. HTML and XHTML have all of it, plain text has text, and a style sheet
// has assets. Any body has what its header says. Parse fails only on a page past a limit.
func (p *Parser) Parse(src Source, o Options) (*Document, error) {
	page := newPage(src, o)
	defer page.release()
	if err := page.read(); err != nil {
		return nil, err
	}
	page.readHeader(src.Header)
	if err := page.resolveReferences(p.resolver); err != nil {
		return nil, err
	}
	doc := page.doc
	if doc.HasText {
		page.divide()
		doc.Text = sha256.Sum256(page.text.bytes())
		doc.Main, doc.Template = sha256.Sum256(page.main.buf), sha256.Sum256(page.template.buf)
		doc.Words = countWords(page.main.buf)
		doc.Simhash, doc.Sketch = page.similarityHashes()
	}
	doc.IDs, doc.Unmatched = textutil.SortedSet(doc.IDs), textutil.SortedSet(doc.Unmatched)
	return doc, nil
}

// Text returns the title and visible text of a body, with white space collapsed. Its SHA-256 is
// Document.Text.
func Text(contentType string, body []byte) string {
	page := newPage(Source{ContentType: contentType, Body: body}, Options{})
	defer page.release()
	page.scan()
	return string(page.text.bytes())
}

// Blocks returns the main content and the other visible text, with one item for each paragraph,
// heading, list item, table row or line of code. Tabs separate the cells of a row. Joined by
// newlines, they are what Document.Main and Document.Template hash.
func Blocks(src Source, sel *Selectors) (main, template []string) {
	page := newPage(src, Options{Selectors: sel})
	defer page.release()
	if page.read() != nil {
		return nil, nil
	}
	page.divide()
	return page.main.list(), page.template.list()
}

// MainHTML returns the main content as a fragment of HTML in UTF-8, or nil if there is none. Its
// links are as the page wrote them, so if the page has a base element, the fragment begins with one.
func MainHTML(src Source, sel *Selectors) []byte {
	page := newPage(src, Options{Selectors: sel})
	defer page.release()
	page.keepMarkup = true
	if page.read() != nil {
		return nil
	}
	return page.mainHTML()
}

const (
	typeHTML  = "text/html"
	typeXHTML = "application/xhtml+xml"
	typePlain = "text/plain"
	typeCSS   = "text/css"
)

// IsHTML reports whether a Content-Type is that of HTML or XHTML.
func IsHTML(contentType string) bool {
	media := textutil.MediaType(contentType)
	return media == typeHTML || media == typeXHTML
}
