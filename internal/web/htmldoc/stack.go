package htmldoc

import (
	"bytes"

	"golang.org/x/net/html/atom"
)

// maxNesting is the depth at which browsers stop nesting too. It bounds every search of the stack.
const maxNesting = 512

// stack keeps the open elements, and tells a page of each as it opens and closes. It follows the
// HTML standard's tree construction, with scripting off, and departs from it in two ways:
//
//   - What has been read is never moved. Stray content of a table stays in source order, where a
//     browser puts it before the table.
//   - A frameset is an ordinary element, so a frame counts wherever it stands.
type stack struct {
	page   *page
	tokens tokens
	xhtml  bool

	open      []element // html, then head or body, then the rest
	active    []activeElement
	afterHead bool
	form      int // the serial of the form that has had no end tag yet
}

var (
	htmlTag, headTag, bodyTag = impliedTag(atom.Html), impliedTag(atom.Head), impliedTag(atom.Body)
	tbodyTag, trTag           = impliedTag(atom.Tbody), impliedTag(atom.Tr)
	pTag, brTag, preTag       = impliedTag(atom.P), impliedTag(atom.Br), impliedTag(atom.Pre)
)

func (s *stack) run(body []byte) {
	s.tokens.reset(body)
	s.open, s.active, s.afterHead, s.form = append(s.open[:0], element{tag: htmlTag}), s.active[:0], false, 0
	s.page.enter(s.top(), &element{})
	s.push(headTag)
	for {
		switch tag, text := s.tokens.next(s.xhtml || s.top().traits&foreign != 0); {
		case text != nil:
			s.characters(text)
		case tag == nil:
			s.closeDownTo(0)
			return
		case tag.isEnd:
			s.endTag(tag)
		default:
			s.startTag(tag)
		}
	}
}

func (s *stack) top() *element { return &s.open[len(s.open)-1] }

func (s *stack) inHead() bool { return s.top().atom == atom.Head }

func (s *stack) leaveHead() {
	if s.inHead() {
		s.closeDownTo(1)
		s.push(bodyTag)
	}
}

func (s *stack) characters(text []byte) {
	switch top := s.top(); {
	case top.traits&rawText != 0 && top.atom != atom.Plaintext, top.traits&foreign != 0 && top.traits&holdsHTML == 0:
	case (top.traits&tableFrame != 0 || top.atom == atom.Head) && len(bytes.TrimLeft(text, asciiSpace)) == 0:
		s.page.characters(text, top)
		return
	default:
		s.leaveHead()
		s.reopenFormatting()
	}
	s.page.characters(text, s.parent())
}

// parent returns the element that gets new content. A table passes stray content to its own parent.
func (s *stack) parent() *element { return s.parentAbove(len(s.open) - 1) }

func (s *stack) parentAbove(i int) *element {
	for s.open[i].traits&tableFrame != 0 {
		i--
	}
	return &s.open[i]
}

func (s *stack) push(t *tag) { s.pushElement(element{tag: t, own: t.traits}) }

func (s *stack) pushElement(e element) {
	if len(s.open) == maxNesting {
		s.closeDownTo(maxNesting - 1)
	}
	s.open = append(s.open, e)
	parent := &s.open[len(s.open)-2]
	if e.traits&tablePart == 0 && e.atom != atom.Form {
		parent = s.parentAbove(len(s.open) - 2)
	}
	s.page.enter(s.top(), parent)
	if e.traits&marker != 0 {
		s.active = append(s.active, activeElement{})
	}
}

// closeDownTo closes the element at an index and all above it. It does nothing for a negative index.
func (s *stack) closeDownTo(index int) {
	for index >= 0 && len(s.open) > 0 && (len(s.open) > index || s.top().ended) {
		e := s.top()
		if e.traits&(formatting|marker) != 0 {
			s.deactivate(e)
		}
		s.page.leave(e)
		s.open = s.open[:len(s.open)-1]
	}
}

func (s *stack) pop() { s.closeDownTo(len(s.open) - 1) }

// find returns the index of the innermost element that matches, or -1 if one with a trait in stop
// comes first.
func (s *stack) find(stop traits, matches func(*element) bool) int {
	for i := len(s.open) - 1; i >= 0; i-- {
		switch e := &s.open[i]; {
		case e.ended:
		case matches(e):
			return i
		case e.traits&stop != 0:
			return -1
		}
	}
	return -1
}

func (s *stack) findAtom(stop traits, a atom.Atom) int {
	return s.find(stop, func(e *element) bool { return e.atom == a })
}

// closeImplied closes the innermost elements whose end tags may be left out, but for one kind.
func (s *stack) closeImplied(except atom.Atom) {
	for s.top().traits&impliedEnd != 0 && s.top().atom != except {
		s.pop()
	}
}
