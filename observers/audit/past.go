package audit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// past is the world at an earlier time: the present, with the journal's changes undone.
type past struct {
	now     *present
	nanos   int64
	newest  int64 // the time of the last change
	changed map[string]*earlier
	groups  map[groupID]group

	// These name one node that has since lost an edge to the key, gained one, or joined the group.
	lostFrom, gainedFrom map[string]string
	joinedBy             map[groupID]string
	// gained counts the new links to each page that no seed led to.
	gained map[string]int
	// affected has every page whose findings may differ.
	affected map[string]bool
}

// earlier is what a node was.
type earlier struct {
	facts
	changedAt int64
	// references is read when it is first needed, and stays nil if they are as now.
	references *references
	read       bool
}

// newPast costs what has changed since a time. Without the groups, it serves only the error rules.
func newPast(s *percolator.Snapshot, since time.Time, withGroups bool) *past {
	p := &past{
		now: newPresent(s), nanos: since.UnixNano(), changed: map[string]*earlier{}, groups: map[groupID]group{},
		lostFrom: map[string]string{}, gainedFrom: map[string]string{}, joinedBy: map[groupID]string{}, gained: map[string]int{}, affected: map[string]bool{},
	}
	if since.Before(time.Unix(0, 0)) {
		p.nanos = 0
	}
	events, newest := firstEvents(s, p.nanos)
	p.newest = newest
	nodes := slices.Sorted(maps.Keys(events))
	for _, node := range nodes {
		p.changed[node] = &earlier{facts: replacedFacts(s, events[node]), changedAt: events[node].Nanos}
	}
	wake := func(key string) { p.affected[key] = true }
	for _, node := range nodes {
		s.Fail(s.Context().Err())
		before, after := p.facts(node), p.now.facts(node)
		wake(node)
		p.now.holders(node, before, after, func(link page.Link) bool { return p.markup(node).LacksAny(link.Anchors) }, wake)
		if withGroups && before.references != after.references {
			p.compareEdges(node)
		}
	}
	if withGroups {
		p.undoMoves(nodes)
	}
	return p
}

func (p *past) compareEdges(node string) {
	signs := map[string]int{}
	for sign, edges := range map[int][]reference{-1: p.edges(node), +1: p.now.edges(node)} {
		for _, edge := range edges {
			if key, isLink := page.LinkTarget(edge.Node); isLink {
				edge.Node = key
			}
			signs[edge.Node] += sign
		}
	}
	for target, sign := range signs {
		switch {
		case sign == 0:
			continue
		case sign < 0:
			p.lostFrom[target] = cmp.Or(p.lostFrom[target], node)
		case !page.IsPage(target):
			p.gainedFrom[target] = cmp.Or(p.gainedFrom[target], node)
		}
		if page.IsPage(target) && p.facts(target).is(unreached) {
			p.affected[target] = true
			p.gained[target] += max(sign, 0)
		}
	}
}

// undoMoves takes out of each group those that have joined, which leaves the members
// that were there all along, and then puts back those that have left.
func (p *past) undoMoves(nodes []string) {
	wake := func(key string) { p.affected[key] = true }
	for _, undone := range []int{+1, -1} {
		for _, node := range nodes {
			eachMove(node, p.facts(node), p.now.facts(node), func(kind groupKind, id groupID, sign int) {
				if sign != undone {
					return
				}
				before := p.group(id)
				after := before.with(node, -sign)
				p.groups[id] = after
				if sign > 0 {
					p.joinedBy[id] = cmp.Or(p.joinedBy[id], node)
				}
				p.now.othersAffected(node, kind, before, after, wake)
			})
		}
	}
}

// othersAffected calls wake with the pages that are concerned when a node's move changes a group.
func (w *present) othersAffected(node string, kind groupKind, before, after group, wake func(key string)) {
	if kind == sitemaps {
		if before.Members == 0 || after.Members == 0 {
			w.pagesOf(urlkey.Origin(page.KeyOf(node)), wake)
		}
		return
	}
	for _, g := range []group{before, after} {
		if other, ok := g.sole(); ok && other != node {
			wake(other)
		}
	}
}

func (p *past) facts(node string) *facts {
	if e := p.changed[node]; e != nil {
		return &e.facts
	}
	return p.now.facts(node)
}

func (p *past) references(node string) *references {
	e := p.changed[node]
	switch {
	case e == nil:
		return nil
	case !e.is(answered):
		return &references{}
	case !e.read:
		e.references, e.read = referencesAt(p.now.s, node, p.nanos), true
	}
	return e.references
}

func (p *past) edges(node string) []reference {
	if r := p.references(node); r != nil {
		return r.Edges
	}
	return p.now.edges(node)
}

func (p *past) markup(key string) broken.Markup {
	if r := p.references(key); r != nil {
		return r.Markup
	}
	return p.now.markup(key)
}

func (p *past) group(id groupID) group {
	if g, ok := p.groups[id]; ok {
		return g
	}
	return p.now.group(id)
}

func (p *past) hasInlinks(key string) bool {
	links := 0
	for range page.Inlinks(p.now.s, key) {
		links++
		if links > p.gained[key] {
			return true
		}
	}
	return p.lostFrom[key] != ""
}

// lostShortCut returns a page that has dropped its link to key, or to one on the way there.
func (p *past) lostShortCut(key string) string {
	if !p.facts(key).is(answered) {
		return key
	}
	path, _ := page.FromSeeds.Path(p.now.s, key) // with none, the page itself is the cause
	for _, at := range slices.Backward(path) {
		if from := p.lostFrom[at]; from != "" {
			return from
		}
	}
	return key
}

// causes returns a function that names the node whose change brought a new fault to a page.
//
// A fault that the page would have even if it had not been touched comes from the
// first other node on its way that was. Any other comes from the page itself.
func (p *past) causes(key string, rules []*Rule) func(fault) string {
	var ifUntouched []fault
	if e := p.changed[key]; e != nil {
		ifUntouched = evaluate(&past{now: p.now, nanos: p.nanos, changed: map[string]*earlier{key: e}}, key, rules)
	}
	return func(f fault) string {
		if f.rule.cause != nil {
			return cmp.Or(f.rule.cause(p, key), key)
		}
		if p.changed[key] != nil && !hasFault(ifUntouched, f) {
			return key
		}
		for _, node := range f.restsOn {
			before, after := p.facts(node), p.now.facts(node)
			if !after.leadsAsDid(before) || !after.hasAnchorsAsDid(before) || !after.relatesAsDid(before) {
				return node
			}
		}
		return key
	}
}

// differences emits the findings that are new or fixed, in order of page.
func (p *past) differences(in page.Selection, rules []*Rule, emit func(Finding)) {
	for _, key := range slices.Sorted(maps.Keys(p.affected)) {
		p.now.s.Fail(p.now.s.Context().Err())
		if !in.Contains(page.KeyOf(key)) || p.now.s.Err() != nil {
			continue
		}
		then, now := evaluate(p, key, rules), evaluate(p.now, key, rules)
		var causeOf func(fault) string
		for _, f := range now {
			if hasFault(then, f) {
				continue
			}
			if causeOf == nil {
				causeOf = p.causes(key, rules)
			}
			cause, finding := causeOf(f), f.finding(key)
			finding.Status, finding.Cause = New, page.KeyOf(cause)
			if e := p.changed[cause]; e != nil {
				finding.Since = new(time.Unix(0, e.changedAt).UTC())
			}
			emit(finding)
		}
		for _, f := range then {
			if !hasFault(now, f) {
				finding := f.finding(key)
				finding.Status = Fixed
				emit(finding)
			}
		}
	}
}
