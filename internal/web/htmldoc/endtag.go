package htmldoc

import "golang.org/x/net/html/atom"

// endTag closes the element that the tag names, if nothing stands in the way.
func (s *stack) endTag(t *tag) {
	if s.top().traits&foreign != 0 && s.endForeign(t) {
		return
	}
	switch {
	case t.atom == atom.Head:
		s.afterHead = true
	case t.atom == atom.Body, t.atom == atom.Html: // what follows is part of the body all the same
		s.leaveHead()
	case t.atom == atom.Br:
		s.startTag(brTag)
	case s.inHead():
	case t.atom == atom.P:
		if s.findAtom(scope|buttonScope, atom.P) < 0 {
			s.startTag(pTag)
		}
		s.closeDownTo(s.findAtom(scope|buttonScope, atom.P))
	case t.traits&formatting != 0:
		s.endFormatting(t)
	case t.atom == atom.Form && s.top().within&inert == 0:
		s.endForm()
	case t.traits&heading != 0:
		s.closeDownTo(s.find(scope, func(e *element) bool { return e.traits&heading != 0 }))
	default:
		s.endNamed(t)
	}
}

func (s *stack) endNamed(t *tag) {
	stop := special
	switch {
	case t.atom == atom.Template:
		stop = 0
	case t.traits&(tablePart|tableFrame) != 0:
		stop = tableScope
	case t.atom == atom.Li:
		stop = scope | listScope
	case t.traits&(special|closesP) != 0 && t.atom != atom.Noscript:
		stop = scope
	}
	s.closeDownTo(s.find(stop, func(e *element) bool { return e.name == t.name && e.traits&foreign == 0 }))
}

// endForeign closes an element of the innermost SVG or MathML, and reports whether there was one.
func (s *stack) endForeign(t *tag) bool {
	i := s.find(0, func(e *element) bool { return e.traits&foreign == 0 || e.name == t.name })
	if s.open[i].traits&foreign == 0 {
		return false
	}
	s.closeDownTo(i)
	return true
}

// endForm leaves open what is open inside the form.
func (s *stack) endForm() {
	i := s.findAtom(scope, atom.Form)
	if i >= 0 && s.open[i].serial == s.form {
		s.closeImplied(0)
		s.open[i].ended = true
		s.closeDownTo(len(s.open))
	}
	s.form = 0
}
