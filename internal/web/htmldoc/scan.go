package htmldoc

import (
	"bytes"
	"io"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/encoding"

	"example.com/percolator/internal/web/internal/textutil"
)

const (
	maxTitle = 1000
	hugeTag  = 1024 // bytes
	// maxNesting is the depth at which browsers stop nesting too. It bounds the search for an end tag's element.
	maxNesting = 512
)

// page is one pass of the tokenizer over a body. In place of a tree it keeps the open elements,
// which is enough to know what is displayed and what belongs to a link or a menu.
type page struct {
	source     *bytes.Reader
	tokens     *html.Tokenizer
	bloated    bool // the tokenizer has read a huge tag
	xhtml      bool
	wantAssets bool
	legacy     encoding.Encoding

	open     []openElement
	within   traits // the inheritable traits in force
	hasTitle bool

	title string
	text  visibleText
	links linkSet
	ids   []string
}

type openElement struct {
	element
	name    uint64
	outside traits // what was in force before it
	start   int    // where its text begins
}

var pages = sync.Pool{New: func() any { return &page{links: linkSet{index: map[string]int{}}} }}

// scan reads a body that has text, and returns nil for any other. The caller releases the page.
func scan(contentType string, body []byte, assets bool) *page {
	media := textutil.MediaType(contentType)
	if media != typePlain && !IsHTML(media) {
		return nil
	}
	p := pages.Get().(*page)
	body, p.legacy = toUTF8(contentType, body)
	if media == typePlain {
		p.text.write(body, prose)
		return p
	}
	p.source, p.xhtml, p.wantAssets = bytes.NewReader(body), media == typeXHTML, assets
	p.restartTokenizer()
	for {
		switch token := p.tokens.Next(); token {
		case html.TextToken:
			p.characters()
		case html.StartTagToken, html.SelfClosingTagToken:
			p.startTag(token == html.SelfClosingTagToken)
		case html.EndTagToken:
			if p.endTag(); p.bloated {
				p.restartTokenizer()
			}
		case html.ErrorToken:
			p.closeDownTo(0)
			return p
		}
	}
}

// restartTokenizer goes on from the end of the current token with a new tokenizer. One that has seen
// a tag with very many attributes clears a table of that size at every later tag.
func (p *page) restartTokenizer() {
	if p.tokens != nil {
		_, _ = p.source.Seek(-int64(len(p.tokens.Buffered())), io.SeekCurrent) // back within what was read
	}
	p.tokens, p.bloated = html.NewTokenizer(p.source), false
	p.setWithin(p.within)
}

// release returns the page's buffers to the pool, unless they grew so large that clearing them
// would slow the small pages after it.
func (p *page) release() {
	if len(p.links.index) > 4096 || cap(p.text.buf) > 4<<20 {
		return
	}
	clear(p.links.index)
	clear(p.links.targets)
	*p = page{
		open:  p.open[:0],
		text:  visibleText{buf: p.text.buf[:0], runs: p.text.runs[:0]},
		links: linkSet{index: p.links.index, targets: p.links.targets[:0]},
	}
	pages.Put(p)
}

func (p *page) characters() {
	if p.within&unseen != 0 {
		return
	}
	text := p.tokens.Raw()
	if len(text) > 2 && (text[0] == '<' || bytes.IndexByte(text, '&') >= 0) { // CDATA or entities
		text = p.tokens.Text()
	}
	p.text.write(text, weightOf(p.within))
}

func (p *page) startTag(selfClosing bool) {
	name, source := tagName(p.tokens.Raw()[len("<"):])
	e := elements[name]
	p.closeImplied(name, e)

	// The tokenizer assumes HTML with scripting on.
	xml := p.xhtml || (p.within|e.traits)&foreign != 0
	if e.atom == atom.Noscript || xml && selfClosing || p.within&foreign != 0 {
		p.tokens.NextIsNotRawText()
		e.traits &^= rawText
	}
	if p.within&inert == 0 && p.needsAttributes(e, source) {
		e.traits = p.readAttributes(e)
	}
	if p.bloated = p.bloated || len(source) > hugeTag; p.bloated && e.traits&rawText == 0 {
		p.restartTokenizer()
	}
	switch {
	case e.atom == atom.Title && (p.hasTitle || p.within&foreign != 0):
		e.traits = unseen
	case e.atom == atom.Header && p.within&mainContent != 0, e.atom == atom.Body, e.atom == atom.Html:
		e.traits = block
	}
	if e.traits&block != 0 && (p.within|e.traits)&unseen == 0 {
		p.text.separate()
	}
	if e.traits&void != 0 || xml && selfClosing {
		return
	}
	if len(p.open) == maxNesting {
		p.closeDownTo(maxNesting - 1)
	}
	p.open = append(p.open, openElement{e, name, p.within, len(p.text.buf)})
	if e.traits&mainContent != 0 {
		p.within &^= boilerplate
	}
	p.setWithin(p.within | e.traits&inheritable)
}

func (p *page) setWithin(within traits) {
	p.within = within
	p.tokens.AllowCDATA(p.xhtml || within&foreign != 0)
}

func (p *page) needsAttributes(e element, source []byte) bool {
	return len(source) > len(">") && (e.traits&hasLinks != 0 ||
		e.traits&hasAssets != 0 && p.wantAssets ||
		e.atom == atom.Img && p.within&linked != 0 ||
		mayMatter(source))
}

// closeImplied closes the element, if any, that the start of e ends without an end tag.
func (p *page) closeImplied(name uint64, e element) {
	if e.atom == atom.A && p.within&linked != 0 {
		p.closeNamed(name)
	}
	for e.traits&block != 0 && e.atom != atom.Br && len(p.open) > 0 {
		top := p.open[len(p.open)-1]
		switch {
		case top.atom == atom.P && e.traits&phrasing == 0,
			top.traits&endsItself != 0 && top.name == name,
			top.traits&cell != 0 && (e.traits&cell != 0 || e.atom == atom.Tr):
			p.closeDownTo(len(p.open) - 1)
		default:
			return
		}
	}
}

func (p *page) endTag() {
	name, _ := tagName(p.tokens.Raw()[len("</"):])
	if !p.closeNamed(name) && elements[name].traits&block != 0 && p.within&unseen == 0 {
		p.text.separate()
	}
}

// closeNamed closes the innermost open element of that name, and reports whether there was one.
func (p *page) closeNamed(name uint64) bool {
	for i := len(p.open) - 1; i >= 0; i-- {
		if p.open[i].name == name {
			p.closeDownTo(i)
			return true
		}
		if p.open[i].traits&inert != 0 {
			break
		}
	}
	return false
}

func (p *page) closeDownTo(depth int) {
	for len(p.open) > depth {
		e := &p.open[len(p.open)-1]
		switch {
		case e.traits&linked != 0:
			p.links.endLink(p.text.buf[e.start:])
		case e.atom == atom.Title && p.within&unseen == 0:
			p.title, p.hasTitle = label(p.text.buf[e.start:], maxTitle), true
		}
		if e.traits&block != 0 && p.within&unseen == 0 {
			p.text.separate()
		}
		p.setWithin(e.outside)
		p.open = p.open[:len(p.open)-1]
	}
}

// label copies collapsed text, cut to a limit.
func label(text []byte, limit int) string {
	text = bytes.TrimSpace(text)
	return strings.TrimSpace(textutil.Truncate(string(text[:min(len(text), limit+1)]), limit))
}
