package htmldoc

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// fragment is a displayed tag or text, kept for MainHTML. End tags are those of the elements as
// they closed, so leaving an element out never changes where another ends.
type fragment struct {
	kind   html.TokenType
	html   string
	own    traits
	within traits
	index  int // of a text's run, or of an end tag's start tag
}

// markupName returns the name under which an element is written, or "" if only its content is.
func markupName(e *element) string {
	switch {
	case e.within&undisplayed != 0, e.reopened:
		return ""
	case e.own&preformatted != 0:
		return "pre"
	}
	switch e.atom {
	case atom.Html, atom.Head, atom.Body, atom.Base, atom.Link, atom.Meta, atom.Noscript, atom.Template:
		return ""
	}
	return e.name
}

func (p *page) addStartTag(e *element) {
	if name := markupName(e); name != "" {
		e.markupStart, e.inMarkup = len(p.markup), true
		token := html.Token{Type: html.StartTagToken, Data: name, Attr: e.attributes}
		p.markup = append(p.markup, fragment{token.Type, token.String(), e.own, e.within, 0})
	}
}

func (p *page) addEndTag(e *element) {
	if name := markupName(e); name != "" && e.inMarkup && e.own&void == 0 {
		p.markup = append(p.markup, fragment{html.EndTagToken, "</" + name + ">", e.own, e.within, e.markupStart})
	}
}

var escapeText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r\n", "\n", "\r", "\n", "\x00", "")

func (p *page) addText(text []byte, within traits) {
	p.markup = append(p.markup, fragment{html.TextToken, escapeText.Replace(string(text)), 0, within, len(p.text.runs) - 1})
}

func (p *page) mainHTML() []byte {
	p.divide()
	var out []byte
	offsets := make([]int, len(p.markup))
	lastKept, lastCut := -1, -1 // fragments with something to show, and with something cut out
	for i, f := range p.markup {
		offsets[i] = len(out)
		switch {
		case !p.isMain(f.within):
			if f.within&(preformatted|titleText) == 0 && len(out) > 0 && out[len(out)-1] != ' ' {
				out = append(out, ' ')
			}
		case f.kind == html.TextToken:
			text, cut := p.withoutCuts(f)
			if cut {
				lastCut = i
			}
			if strings.TrimSpace(text) != "" {
				lastKept = i
			}
			out = append(out, text...)
		case f.kind == html.EndTagToken && lastKept < f.index && f.index < lastCut && f.own&cell == 0:
			out = out[:min(offsets[f.index], len(out))] // the cuts have emptied the element
		default:
			if f.own&void != 0 {
				lastKept = i
			}
			out = append(out, f.html...)
		}
	}
	if lastKept < 0 {
		return nil
	}
	if base := p.references.baseURL(p.key); base != p.key {
		return append([]byte(`<base href="`+html.EscapeString(base)+`">`), bytes.TrimSpace(out)...)
	}
	return bytes.TrimSpace(out)
}

// withoutCuts returns the HTML of a text, and whether any of it was cut. It is called in order.
func (p *page) withoutCuts(f fragment) (string, bool) {
	placed := p.placed[f.index]
	for len(p.cuts) > 0 && p.cuts[0].end <= placed.start {
		p.cuts = p.cuts[1:]
	}
	if len(p.cuts) == 0 || p.cuts[0].start >= placed.end {
		return f.html, false
	}
	var kept []byte
	from := placed.start
	for _, cut := range p.cuts {
		if cut.start >= placed.end {
			break
		}
		kept, from = append(kept, p.main.buf[from:max(from, cut.start)]...), min(cut.end, placed.end)
	}
	text := escapeText.Replace(string(append(kept, p.main.buf[from:placed.end]...)))
	if f.within&preformatted != 0 {
		return text, true
	}
	before, after, _ := strings.Cut(f.html, strings.TrimSpace(f.html))
	return before + text + after, true
}
