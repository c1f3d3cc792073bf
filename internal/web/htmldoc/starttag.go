package htmldoc

import "golang.org/x/net/html/atom"

// startTag closes what the tag ends, and opens its element.
func (s *stack) startTag(t *tag) {
	if s.takesAsForeign(t) {
		s.openForeign(t, s.top().traits&foreign)
		return
	}
	for s.top().traits&foreign != 0 && s.top().traits&holdsHTML == 0 && t.traits&leavesForeign != 0 {
		s.pop()
	}
	if t.atom == atom.Image {
		t = t.renamed(atom.Img)
	}
	switch {
	case t.atom == atom.Html, t.atom == atom.Head, t.atom == atom.Body:
		s.amendRoot(t)
		return
	case t.atom == atom.Noscript && s.inHead() && !s.afterHead: // any content of the body ends it
		s.push(t)
		s.pop()
		return
	case t.traits&headContent == 0:
		s.leaveHead()
	}
	if !s.makeWayFor(t) {
		return
	}
	if t.traits&(closesP|headContent|tablePart|tableFrame|rawText|impliedEnd) == 0 && t.atom != atom.Source ||
		t.atom == atom.Xmp || t.atom == atom.Option || t.atom == atom.Optgroup {
		s.reopenFormatting()
	}
	s.openElement(t)
}

func (s *stack) openElement(t *tag) {
	switch t.atom {
	case atom.Svg:
		s.openForeign(t, svg)
		return
	case atom.Math:
		s.openForeign(t, mathML)
		return
	}
	strayForm := t.atom == atom.Form && s.inTableFrame()
	s.push(t)
	if t.atom == atom.Form && s.top().within&inert == 0 {
		s.form = s.top().serial
	}
	switch {
	case t.traits&void != 0, t.selfClosing && s.xhtml, strayForm:
		s.pop()
	case t.traits&formatting != 0:
		s.activate(s.top())
	case t.traits&rawText != 0:
		s.tokens.inRawText = true
	}
}

func (s *stack) takesAsForeign(t *tag) bool {
	top := s.top()
	return top.traits&foreign != 0 && top.traits&holdsHTML == 0 && t.traits&leavesForeign == 0 &&
		(t.atom != atom.Svg || top.name != "annotation-xml")
}

func (s *stack) openForeign(t *tag, namespace traits) {
	s.push(t.inNamespace(namespace))
	if t.selfClosing {
		s.pop()
	}
}

// amendRoot takes the attributes of an element that is there with or without its tag.
func (s *stack) amendRoot(t *tag) {
	if t.atom == atom.Body {
		s.leaveHead()
	}
	for i := range s.open[:2] {
		if s.open[i].atom == t.atom && s.top().within&inert == 0 {
			s.page.amend(&s.open[i], t)
		}
	}
}

// makeWayFor closes the elements that a start tag ends. It reports false if the tag is to be ignored.
func (s *stack) makeWayFor(t *tag) bool {
	if t.traits&tablePart != 0 {
		return s.makeWayInTable(t)
	}
	switch t.atom {
	case atom.A, atom.Nobr:
		s.endUnclosed(t)
	case atom.Li:
		s.closeItem(atom.Li, atom.Li)
	case atom.Dd, atom.Dt:
		s.closeItem(atom.Dd, atom.Dt)
	case atom.Button:
		s.closeDownTo(s.findAtom(scope, atom.Button))
	case atom.Input, atom.Select:
		i := s.findAtom(scope, atom.Select)
		s.closeDownTo(i)
		return i < 0 || t.atom == atom.Input
	case atom.Option, atom.Optgroup:
		s.closeOption(t)
	case atom.Rb, atom.Rp, atom.Rt, atom.Rtc:
		if s.findAtom(scope, atom.Ruby) >= 0 {
			s.closeImplied(0)
		}
	case atom.Form:
		if isNested := s.form != 0 && s.top().within&inert == 0; isNested || s.inTableFrame() {
			return !isNested
		}
	case atom.Table:
		if s.inTableFrame() {
			s.closeDownTo(s.findAtom(tableScope, atom.Table))
		}
	}
	if t.traits&closesP != 0 || t.atom == atom.Table && s.tokens.hasDoctype {
		s.closeDownTo(s.findAtom(scope|buttonScope, atom.P))
	}
	if t.traits&s.top().traits&heading != 0 {
		s.pop()
	}
	if t.atom == atom.Hr && s.findAtom(scope, atom.Select) >= 0 {
		s.closeImplied(0)
	}
	return true
}

// closeItem closes an open item of the same list.
func (s *stack) closeItem(one, other atom.Atom) {
	i := s.find(0, func(e *element) bool {
		return e.traits&special != 0 && e.atom != atom.Address && e.atom != atom.Div && e.atom != atom.P
	})
	if s.open[i].atom == one || s.open[i].atom == other {
		s.closeDownTo(i)
	}
}

func (s *stack) closeOption(t *tag) {
	switch inSelect := s.findAtom(scope, atom.Select) >= 0; {
	case inSelect && t.atom == atom.Option:
		s.closeImplied(atom.Optgroup)
	case inSelect:
		s.closeImplied(0)
	case s.top().atom == atom.Option:
		s.pop()
	}
}

// inTableFrame reports whether this is inside a table, and outside its cells.
func (s *stack) inTableFrame() bool {
	return s.find(tablePart|tableScope, func(e *element) bool { return e.traits&tableFrame != 0 }) >= 0
}

// makeWayInTable goes to the row, section or table in which a part belongs, opening any that is missing.
func (s *stack) makeWayInTable(t *tag) bool {
	i := s.findAtom(tableScope, atom.Table)
	if i < 0 {
		return false
	}
	if t.atom == atom.Tr || t.traits&cell != 0 {
		i++
		if i >= len(s.open) || s.open[i].traits&tableSection == 0 {
			s.closeDownTo(i)
			s.push(tbodyTag)
		}
	}
	if t.traits&cell != 0 {
		i++
		if i >= len(s.open) || s.open[i].atom != atom.Tr {
			s.closeDownTo(i)
			s.push(trTag)
		}
	}
	s.closeDownTo(i + 1)
	return true
}
