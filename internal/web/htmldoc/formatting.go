package htmldoc

import (
	"slices"

	"golang.org/x/net/html/atom"
)

// A formatting element, such as a link, lasts until its own end tag. If another tag closes it
// first, it is opened again for the next text: in <p><a href=x>one<p>two</a> both words are linked.

// maxActive bounds how many elements one text can reopen.
const maxActive = 16

// activeElement is a formatting element that has had no end tag yet, or with no tag a marker.
type activeElement struct {
	*tag
	own    traits
	link   openLink
	serial int // of the element while it is open, and 0 after
}

// sinceMarker returns the index of the first active element that is in force.
func (s *stack) sinceMarker() int {
	i := len(s.active)
	for i > 0 && s.active[i-1].tag != nil {
		i--
	}
	return i
}

// activate adds an element. As the standard asks, no more than three of the same tag stay active.
func (s *stack) activate(e *element) {
	same := 0
	a := s.findActive(func(a *activeElement) bool {
		if a.atom == e.atom && slices.Equal(a.attributes, e.attributes) {
			same++
		}
		return same == 3
	})
	if first := s.sinceMarker(); a < 0 && len(s.active)-first == maxActive {
		a = first
	}
	if a >= 0 {
		s.active = slices.Delete(s.active, a, a+1)
	}
	s.active = append(s.active, activeElement{e.tag, e.own, e.link, e.serial})
}

// deactivate notes that a formatting element or a marker has closed.
func (s *stack) deactivate(e *element) {
	if e.traits&marker != 0 {
		s.active = s.active[:s.sinceMarker()-1]
	} else if a := s.activeIndex(e); a >= 0 {
		s.active[a].serial = 0
	}
}

func (s *stack) findActive(matches func(*activeElement) bool) int {
	for i := len(s.active) - 1; i >= 0 && s.active[i].tag != nil; i-- {
		if matches(&s.active[i]) {
			return i
		}
	}
	return -1
}

func (s *stack) activeIndex(e *element) int {
	return s.findActive(func(a *activeElement) bool { return a.serial == e.serial })
}

func (s *stack) reopenFormatting() {
	i := len(s.active)
	for i > 0 && s.active[i-1].tag != nil && s.active[i-1].serial == 0 {
		i--
	}
	for ; i < len(s.active) && len(s.open) < maxNesting; i++ {
		a := &s.active[i]
		s.pushElement(element{tag: a.tag, own: a.own, link: a.link, reopened: true})
		a.serial = s.top().serial
	}
}

// endUnclosed ends the a or nobr element before the one that t starts, since these do not nest.
func (s *stack) endUnclosed(t *tag) {
	a := s.findActive(func(a *activeElement) bool { return a.atom == t.atom })
	if a < 0 {
		return
	}
	serial := s.active[a].serial
	s.endFormatting(t)
	if t.atom == atom.A && a < len(s.active) && serial != 0 && s.active[a].serial == serial { // it is out of scope
		s.active = slices.Delete(s.active, a, a+1)
		s.open[s.find(0, func(e *element) bool { return e.serial == serial })].ended = true
	}
}

// endFormatting has the effect on what follows of the standard's adoption agency algorithm.
func (s *stack) endFormatting(t *tag) {
	a := s.findActive(func(a *activeElement) bool { return a.atom == t.atom })
	if a < 0 || s.top().atom == t.atom && s.activeIndex(s.top()) < 0 {
		s.endNamed(t)
		return
	}
	serial := s.active[a].serial
	i := s.find(scope, func(e *element) bool { return e.serial == serial })
	if i < 0 && serial != 0 {
		return
	}
	s.active = slices.Delete(s.active, a, a+1)
	if i < 0 {
		return
	}
	lastBlock := s.find(0, func(e *element) bool { return e.traits&special != 0 || e.serial == serial })
	if lastBlock == i {
		s.closeDownTo(i)
		return
	}
	s.closeDownTo(lastBlock + 1)
	s.liftBlocks(i)
}

// liftBlocks closes the inline elements from an index up, and leaves open the blocks inside them.
func (s *stack) liftBlocks(from int) {
	for s.open[from-1].ended {
		from--
	}
	kept := from
	for i := from; i < len(s.open); i++ {
		e := &s.open[i]
		a := s.activeIndex(e)
		if a >= 0 && slices.IndexFunc(s.open[i:], func(e element) bool { return e.traits&special != 0 }) > 3 {
			s.active, a = slices.Delete(s.active, a, a+1), -1 // the standard keeps three around a block
		}
		if e.ended || e.traits&special == 0 && a < 0 {
			if s.top().own&(block|spaced) != 0 && s.top().within&undisplayed == 0 {
				e.own &^= block | spaced // it ended before the block began
			}
			s.page.leave(e)
			continue
		}
		s.page.move(e, s.parentAbove(kept-1))
		s.open[kept] = *e
		kept++
	}
	s.open = s.open[:kept]
}
