package htmldoc

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxNesting is the depth at which browsers stop nesting too. It bounds every search of the stack.
const maxNesting = 512

// roots is how many elements are always open: html, and head or body.
const roots = 2

var htmlTag, bodyTag = impliedTag(atom.Html), impliedTag(atom.Body)

// stack keeps the open elements, and tells a page of each as it opens and closes.
type stack struct {
	page   *page
	tokens tokens
	xhtml  bool
	open   []element
}

func (s *stack) run(body []byte) {
	s.tokens.reset(body)
	s.open = append(s.open[:0], element{tag: htmlTag}, element{tag: bodyTag})
	s.page.enter(&s.open[0], &element{})
	s.page.enter(&s.open[1], &s.open[0])
	for {
		switch tag, text := s.tokens.next(s.xhtml || s.top().within&foreign != 0); {
		case text != nil:
			s.page.characters(text, s.top())
		case tag == nil:
			s.closeDownTo(0)
			return
		case tag.kind == html.EndTagToken:
			if !s.closeNamed(tag.name) {
				s.page.separate(tag.traits, s.top().within)
			}
		default:
			s.startTag(tag)
		}
	}
}

func (s *stack) top() *element { return &s.open[len(s.open)-1] }

func (s *stack) startTag(t *tag) {
	s.closeImplied(t)
	within := s.top().within
	empty := t.kind == html.SelfClosingTagToken && (s.xhtml || (within|t.traits)&foreign != 0)
	s.tokens.inRawText = t.traits&rawText != 0 && !empty && within&foreign == 0
	if t.atom == atom.Html || t.atom == atom.Body {
		s.page.amend(&s.open[map[bool]int{false: 0, true: 1}[t.atom == atom.Body]], t)
		s.page.separate(block, within)
		return
	}
	if len(s.open) == maxNesting {
		s.closeDownTo(maxNesting - 1)
	}
	s.open = append(s.open, element{tag: t, own: t.traits})
	s.page.enter(s.top(), &s.open[len(s.open)-2])
	if t.traits&void != 0 || empty {
		s.closeDownTo(len(s.open) - 1)
	}
}

// closeImplied closes the element, if any, that the start of t ends without an end tag.
func (s *stack) closeImplied(t *tag) {
	if t.atom == atom.A && s.top().within&linked != 0 {
		s.closeNamed(t.name)
	}
	for t.traits&(block|spaced) != 0 && t.atom != atom.Br {
		switch top := s.top(); {
		case top.atom == atom.P && t.traits&spaced == 0 && t.atom != atom.Textarea,
			top.traits&endsItself != 0 && top.name == t.name,
			top.traits&endsCell != 0 && (t.traits&endsCell != 0 || t.atom == atom.Tr):
			s.closeDownTo(len(s.open) - 1)
		default:
			return
		}
	}
}

// closeNamed closes the innermost open element of that name, and reports whether there was one.
func (s *stack) closeNamed(name string) bool {
	if (name == "body" || name == "html") && s.top().within&inert == 0 {
		s.closeDownTo(roots)
		return false
	}
	for i := len(s.open) - 1; i >= roots; i-- {
		if s.open[i].name == name {
			s.closeDownTo(i)
			return true
		}
		if s.open[i].traits&inert != 0 {
			break
		}
	}
	return false
}

func (s *stack) closeDownTo(depth int) {
	for len(s.open) > depth {
		s.page.leave(s.top())
		s.open = s.open[:len(s.open)-1]
	}
}
