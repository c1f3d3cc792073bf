package htmldoc

import (
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/encoding"

	"example.com/percolator/internal/web/internal/textutil"
)

// maxLabel bounds a title, a description and the like.
const maxLabel = 1000

// page gathers what the elements and text of one body mean.
type page struct {
	Options
	key, media string
	body       []byte            // in UTF-8
	legacy     encoding.Encoding // that of the source, unless it is Unicode
	keepMarkup bool
	tree       *tree     // being built, for selectors
	selection  selection // what they chose

	stack stack
	findings
	content
}

// findings are the result of one scan.
type findings struct {
	doc               *Document
	elements          int
	hasTitle, hasMain bool
	text              visibleText
	references        references
	alts              []string // of the images in links and headings
	hiddenLabel       []byte   // the hidden text of the latest link
	markup            []fragment
}

// element is an open element.
type element struct {
	*tag
	own    traits // the tag's, as its place amends them
	within traits // in force inside it
	serial int    // counts the page's elements

	reopened bool // it goes on with a formatting element that was closed early
	ended    bool // it has had its end tag, and closes with the elements that are open inside it
	inMarkup bool

	textStart, altStart, markupStart int // how much of each there was before it
	link                             openLink
	node                             *html.Node
}

var pages = sync.Pool{New: func() any { return new(page) }}

// newPage returns a page that the caller must release.
func newPage(src Source, o Options) *page {
	p := pages.Get().(*page)
	p.Options, p.key, p.media = o, src.Key, textutil.MediaType(src.ContentType)
	if p.media == typePlain || p.media == typeCSS || IsHTML(p.media) {
		p.body, p.legacy = toUTF8(src.ContentType, src.Body)
	}
	return p
}

// release returns the page's buffers and known tags to the pool, unless the page was a huge one.
func (p *page) release() {
	if len(p.body) > 8<<20 {
		return
	}
	p.stack.tokens.reset(nil)
	clear(p.stack.open[:cap(p.stack.open)])
	*p = page{stack: p.stack, findings: p.findings.emptied(), content: p.content.emptied()}
	pages.Put(p)
}

func (f *findings) emptied() findings {
	return findings{text: f.text.emptied(), references: f.references.emptied(), alts: f.alts[:0]}
}

// read scans the body, and does so twice if selectors have to see all of it first.
func (p *page) read() error {
	if !p.Selectors.needTree() || !IsHTML(p.media) {
		p.scan()
		return nil
	}
	p.tree = newTree()
	p.scan()
	if p.elements > maxElements {
		return errTooManyElements
	}
	p.selection, p.tree = p.Selectors.apply(p.tree), nil
	if len(p.selection.marks) > 0 {
		p.findings = p.findings.emptied()
		p.scan()
	}
	p.doc.Fields, p.doc.Unmatched = p.selection.fields, p.selection.unmatched
	return nil
}

func (p *page) scan() {
	p.doc = &Document{HasText: p.media == typePlain || IsHTML(p.media)}
	switch p.media {
	case typeHTML, typeXHTML:
		p.stack.page, p.stack.xhtml = p, p.media == typeXHTML
		p.stack.run(p.body)
	case typeCSS:
		p.readStyles(p.body, true)
	case typePlain:
		p.hasMain = true
		pre := element{tag: preTag, own: preTag.traits | mainContent}
		p.enter(&pre, &element{})
		p.characters(p.body, &pre)
		p.leave(&pre)
	}
}

// enter begins an element.
func (p *page) enter(e, parent *element) {
	p.elements++
	e.serial = p.elements
	if p.selection.marks != nil {
		e.own = p.selection.amend(e.serial, e.own)
	}
	switch {
	case e.atom == atom.Title && p.hasTitle:
		e.own = unseen
	case e.atom == atom.Title:
		e.own |= titleText
	}
	if parent.within&inert == 0 {
		if p.tree != nil && e.serial <= maxElements {
			p.tree.addElement(e, parent)
		}
		if e.own&(hasID|hasReference|hasImagery) != 0 && !e.reopened {
			p.readAttributes(e, parent.within)
		}
	}
	e.within = inside(e.own, parent.within)
	p.hasMain = p.hasMain || e.own&mainContent != 0 && e.within&undisplayed == 0
	p.separate(e.own, e.within)
	if e.atom == atom.Br && e.within&(preformatted|undisplayed) == preformatted {
		p.text.write([]byte("\n"), e.within, p.keepMarkup)
	}
	if e.own&linked != 0 {
		p.hiddenLabel = p.hiddenLabel[:0]
	}
	e.textStart, e.altStart = len(p.text.buf), len(p.alts)
	if p.keepMarkup {
		p.addStartTag(e)
	}
}

// move gives an open element another parent, for the content that is still to come.
func (p *page) move(e, parent *element) {
	wasUndisplayed := e.within&undisplayed != 0
	e.within = inside(e.own, parent.within)
	if wasUndisplayed {
		p.separate(e.own, e.within)
	}
}

// amend gives the html, head or body element the attributes of a tag that names it.
func (p *page) amend(e *element, t *tag) {
	if e.node != nil {
		e.node.Attr = append(e.node.Attr, t.attributes...)
	}
	p.readAttributes(&element{tag: t, own: t.traits}, 0)
}

// leave ends an element.
func (p *page) leave(e *element) {
	switch {
	case e.own&linked != 0:
		p.references.describe(e.link, p.labelOf(e))
	case e.own&titleText != 0 && e.within&undisplayed == 0:
		p.doc.Title, p.hasTitle = label(p.text.buf[e.textStart:], maxLabel), true
	case e.own&inH1 != 0 && p.doc.H1 == "" && e.within&undisplayed == 0:
		p.doc.H1 = label(p.labelOf(e), maxLabel)
	}
	p.separate(e.own, e.within)
	if p.keepMarkup {
		p.addEndTag(e)
	}
}

// labelOf returns the text of a link or heading. Failing that it takes the alt of an image inside,
// or the text of a link in a menu that is folded away.
func (p *page) labelOf(e *element) []byte {
	switch text := p.text.buf[e.textStart:]; {
	case !isBlank(text):
		return text
	case e.altStart < len(p.alts):
		return collapse(p.alts[e.altStart])
	case e.own&linked != 0:
		return p.hiddenLabel
	}
	return nil
}

// characters adds text to an element.
func (p *page) characters(text []byte, parent *element) {
	if parent.node != nil && parent.within&inert == 0 {
		p.tree.addText(text, parent)
	}
	switch within := parent.within; {
	case within&textless == 0:
		p.text.write(text, within, p.keepMarkup)
		if p.keepMarkup {
			p.addText(text, within)
		}
	case within&(linked|unseen) == linked:
		p.hiddenLabel = appendCollapsed(p.hiddenLabel, text)
	case parent.name == "style" && within&inert == 0:
		tokens, inPlace := &p.stack.tokens, parent.traits&rawText != 0
		if inPlace {
			text = p.body[tokens.start:tokens.end] // with its line ends as they were
		}
		p.references.offset = tokens.start
		p.readStyles(text, inPlace)
	}
}

// separate marks the edge of an element in the text.
func (p *page) separate(own, within traits) {
	if own&(block|spaced) != 0 && within&undisplayed == 0 {
		p.text.separate(gapAround(own))
	}
}
