package paths

import (
	"cmp"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const (
	// defaultBudget is roughly how many edges one transaction looks at.
	defaultBudget = 1 << 15
	// scanCost is what starting a scan counts for, in edges.
	scanCost = 16
)

// solver does one transaction's worth of an incremental shortest-path search.
//
// Plain relaxation cannot handle removal: the nodes of a detached cycle would
// count to infinity from one another. So a node that loses its parent first tries
// another that is as near, and otherwise is marked lost, along with all that hung
// from it. Only when no suspect is left does any node derive a distance, or it
// could derive from its own stale descendant. What is still lost after that is unreachable.
//
// Outside invalidation, every node that is not lost has a parent that is nearer and not lost.
type solver struct {
	Graph
	tx      *percolator.Tx
	agenda  *agenda
	memo    *memo
	edges   inReader
	places  map[treeNode]*Place // nil for a node that is not reached
	emptied map[string]bool     // trees that lost nodes
	spent   int
}

type treeNode struct{ tree, node string }

func newSolver(g Graph, tx *percolator.Tx, known *memo, job string) *solver {
	g.budget = cmp.Or(g.budget, defaultBudget)
	s := &solver{
		Graph: g, tx: tx, agenda: newAgenda(tx, g.Name+".agenda", job), memo: known, edges: inReader{graph: g, s: tx.Snapshot},
		places: map[treeNode]*Place{}, emptied: map[string]bool{},
	}
	if known.idleJob == nil || *known.idleJob != job {
		s.agenda.load()
	}
	known.idleJob = nil
	return s
}

// solve takes the steps before end, until the budget is spent.
func (s *solver) solve(end priority) {
	for s.spent < s.budget && s.tx.Err() == nil {
		p, steps := s.agenda.pop(end)
		if len(steps) == 0 {
			break
		}
		s.readAhead(steps, p.distance())
		for _, st := range steps {
			if s.spent < s.budget {
				s.take(st, p.distance())
			} else {
				s.agenda.push(p, st)
			}
		}
	}
	for tree := range s.emptied {
		s.forgetIfEmpty(tree)
	}
}

func (s *solver) take(st step, distance int) {
	s.spent++
	switch st.action {
	case suspect:
		s.suspect(st.tree, st.node)
	case derive:
		s.derive(st.tree, st.node, distance)
	case expand:
		s.expand(st.tree, st.node, distance)
	case drop:
		s.drop(st.tree, st.node)
	}
}

// readAhead fetches what steps will read from a shared store, in two round trips.
func (s *solver) readAhead(steps []step, distance int) {
	if !s.tx.Remote() {
		return
	}
	var cells []percolator.Cell
	for _, st := range steps {
		cells = append(cells, s.OutColumn().At(st.node))
		if st.action == expand {
			cells = s.appendUnknown(cells, st.tree, st.node)
		} else {
			cells = append(s.appendPlaces(cells, st.tree, st.node), s.Tree(st.tree).SourceCell(st.node), s.heads().At(st.node), s.bucketCell(bucketOf(st.node)))
		}
	}
	s.tx.Prefetch(cells...)
	cells = cells[:0]
	spent := s.spent
	for _, st := range steps {
		if st.action != expand || spent >= s.budget {
			continue
		}
		for target := range s.targets(s.tx.Snapshot, st.node) {
			spent++
			if !s.memo.within(s.memo.keyOfBytes(st.tree, target), distance) {
				// The node may be placed, and then expanded in its turn.
				cells = append(cells, s.Tree(st.tree).PlaceCell(string(target)), s.OutColumn().At(string(target)))
			}
		}
	}
	s.tx.Prefetch(cells...)
}

func (s *solver) appendPlaces(cells []percolator.Cell, tree string, nodes ...string) []percolator.Cell {
	if !s.tx.Remote() {
		return cells
	}
	for _, node := range nodes {
		cells = append(cells, s.Tree(tree).PlaceCell(node))
	}
	return cells
}

// appendUnknown is like appendPlaces, for nodes whose distance is all that matters.
func (s *solver) appendUnknown(cells []percolator.Cell, tree string, nodes ...string) []percolator.Cell {
	if !s.tx.Remote() {
		return cells
	}
	for _, node := range nodes {
		if _, known := s.memo.distances[s.memo.key(tree, node)]; !known {
			cells = s.appendPlaces(cells, tree, node)
		}
	}
	return cells
}

func (s *solver) successors(node string) (nodes []string) {
	for to := range s.targets(s.tx.Snapshot, node) {
		nodes = append(nodes, string(to))
	}
	return nodes
}

func (s *solver) place(tree, node string) *Place {
	place, known := s.places[treeNode{tree, node}]
	if !known {
		if p, reached := s.Tree(tree).Place(s.tx.Snapshot, node); reached {
			place = &p
		}
		s.memo.learn(s.memo.key(tree, node), place)
		if len(s.places) < 4*defaultBudget {
			s.places[treeNode{tree, node}] = place
		}
	}
	return place
}

// settled returns a node's place if others may derive from it.
func (s *solver) settled(tree, node string) (Place, bool) {
	if p := s.place(tree, node); p != nil && !p.lost {
		return *p, true
	}
	return Place{}, false
}

// distance is like settled, and needs no look-up for a node in the memo.
func (s *solver) distance(tree, node string) (int, bool) {
	if distance, known := s.memo.distances[s.memo.key(tree, node)]; known {
		return int(distance), true
	}
	p, ok := s.settled(tree, node)
	return p.Distance, ok
}

func (s *solver) improves(tree, node string, distance int) bool {
	present, ok := s.distance(tree, node)
	return !ok || distance < present
}

// store writes a node's place, or nil for none.
func (s *solver) store(tree, node string, p *Place) {
	s.places[treeNode{tree, node}] = p
	s.memo.change(s.memo.key(tree, node), p)
	if cell := s.Tree(tree).PlaceCell(node); p == nil {
		s.tx.Delete(cell)
	} else {
		s.tx.Set(cell, wire.Encode(p))
	}
}

// settle gives a node a derived place, and passes it on.
func (s *solver) settle(tree, node string, p Place) {
	old := s.place(tree, node)
	s.store(tree, node, &p)
	if p.Distance == 0 && s.tx.Get(s.trees().At(tree)) == nil {
		s.tx.Set(s.trees().At(tree), nil)
		s.memo.trees = nil
	}
	if old == nil || old.lost || old.Distance != p.Distance {
		s.agenda.push(deriving+priority(p.Distance+1), step{expand, tree, node})
	}
	if s.Changed != nil && (old == nil || old.Distance != p.Distance) {
		s.Changed(s.tx, tree, node)
	}
}

// best returns the nearest place open to a node. It stops looking at one that is near enough.
func (s *solver) best(tree, node string, enough int) (best Place, found bool) {
	if s.Tree(tree).IsSource(s.tx.Snapshot, node) {
		return Place{}, true
	}
	s.spent += scanCost
	for edge := range s.edges.in(node) {
		s.spent++
		distance, ok := s.distance(tree, edge.Node)
		if !ok || found && distance+1 >= best.Distance {
			continue
		}
		best, found = Place{Distance: distance + 1, Parent: edge.Node}, true
		if best.Distance <= enough {
			break
		}
	}
	if s.edges.swamped() {
		s.spent = s.budget // the inverter had better have a turn first
	}
	return best, found
}

func (s *solver) suspect(tree, node string) {
	p, ok := s.settled(tree, node)
	if !ok {
		return
	}
	// The new parent may itself turn out lost; this node is then suspected again.
	if other, found := s.best(tree, node, p.Distance); found && other.Distance <= p.Distance {
		s.settle(tree, node, other)
		return
	}
	p.lost = true
	s.store(tree, node, &p)
	s.agenda.push(deriving, step{derive, tree, node})
	s.agenda.push(dropping, step{drop, tree, node})
	children := s.successors(node)
	s.spent += len(children)
	s.tx.Prefetch(s.appendPlaces(nil, tree, children...)...)
	s.suspectChildren(tree, node, children)
}

func (s *solver) suspectChildren(tree, parent string, nodes []string) {
	for _, node := range nodes {
		if p, ok := s.settled(tree, node); ok && p.Distance > 0 && p.Parent == parent {
			s.agenda.push(invalidating+priority(p.Distance), step{suspect, tree, node})
		}
	}
}

// derive settles a node if its best place is no further than the search has got, and otherwise puts it off until then.
func (s *solver) derive(tree, node string, reached int) {
	if !s.improves(tree, node, reached) {
		return
	}
	switch best, found := s.best(tree, node, reached); {
	case !found || !s.improves(tree, node, best.Distance):
	case best.Distance <= reached:
		s.settle(tree, node, best)
	default:
		s.agenda.push(deriving+priority(best.Distance), step{derive, tree, node})
	}
}

func (s *solver) expand(tree, node string, distance int) {
	if present, ok := s.distance(tree, node); !ok || present+1 != distance {
		return // a later step stands for its new place
	}
	for target := range s.targets(s.tx.Snapshot, node) {
		s.spent++
		if s.memo.within(s.memo.keyOfBytes(tree, target), distance) {
			continue
		}
		if to := string(target); s.improves(tree, to, distance) {
			s.settle(tree, to, Place{Distance: distance, Parent: node})
		}
	}
}

func (s *solver) drop(tree, node string) {
	if p := s.place(tree, node); p == nil || !p.lost {
		return
	}
	s.store(tree, node, nil)
	s.emptied[tree] = true
	if s.Changed != nil {
		s.Changed(s.tx, tree, node)
	}
}

// forgetIfEmpty spares later changes the work of a tree that has no nodes.
func (s *solver) forgetIfEmpty(tree string) {
	for range s.Tree(tree).Reached(s.tx.Snapshot, "") {
		return
	}
	s.tx.Delete(s.trees().At(tree))
	s.memo.trees = nil
}
