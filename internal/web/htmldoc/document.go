// Package htmldoc derives links and text from a page. All of it is a pure function of the page, so
// what was derived from a stored body can be derived again and compared.
package htmldoc

import (
	"crypto/sha256"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// Document is what the index derives from a page's body. Its lists are sorted and distinct.
type Document struct {
	Title      string
	HasText    bool        // the body is HTML or plain text, though perhaps an empty one
	Text       digest.Hash // of the visible text
	Simhash    uint64      // of the main text
	Sketch     Sketch      // of the main text
	Links      []Link      // without the page itself
	Assets     []string    // keys of images, scripts, style sheets and media, if asked for
	IDs        []string    // what an anchor into this page may equal
	OwnAnchors []string    // the anchors of the page's links to itself
}

// Link stands for all the links on one page to one key.
type Link struct {
	URL     string
	Text    string   // of the first link that has any
	Rel     string   // of the first link, in lower case
	Anchors []string // decoded fragments, each of which should be among the target's IDs
}

// Parser turns bodies into Documents. It is safe for concurrent use.
type Parser struct {
	resolved *urlkey.Resolver
}

// NewParser returns a Parser, which remembers a few megabytes of resolved links.
func NewParser() *Parser {
	return &Parser{resolved: urlkey.NewResolver()}
}

// Parse derives a Document from the body of the page at key. Only HTML and XHTML have links, plain
// text has text, and all else gives an empty Document. It fails only on a page past a limit.
func (p *Parser) Parse(key, contentType string, body []byte, assets bool) (Document, error) {
	page := scan(contentType, body, assets)
	if page == nil {
		return Document{}, nil
	}
	defer page.release()
	doc := Document{Title: page.title, HasText: true, Text: sha256.Sum256(page.text.bytes())}
	if err := page.links.resolveInto(&doc, key, page.legacy, p.resolved); err != nil {
		return Document{}, err
	}
	doc.IDs = textutil.SortedSet(page.ids)
	doc.Simhash, doc.Sketch = page.text.similarityHashes()
	return doc, nil
}

// Text returns the title and visible text of a body, with white space collapsed. Its SHA-256 is
// Document.Text.
func Text(contentType string, body []byte) string {
	page := scan(contentType, body, false)
	if page == nil {
		return ""
	}
	defer page.release()
	return string(page.text.bytes())
}

const (
	typeHTML  = "text/html"
	typeXHTML = "application/xhtml+xml"
	typePlain = "text/plain"
)

// IsHTML reports whether a Content-Type is that of HTML or XHTML.
func IsHTML(contentType string) bool {
	media := textutil.MediaType(contentType)
	return media == typeHTML || media == typeXHTML
}
