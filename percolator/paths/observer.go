package paths

import (
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// message tells the observer where to look: at a node's changed edges, or at a
// source that came or went. The graph itself is the truth, so order does not matter.
type message struct {
	node           string
	whole          bool // all its edges are new
	added, removed []string
	source         bool
	tree           string
}

func (m *message) Wire(c *wire.Codec) {
	wire.String(c, &m.node)
	wire.Bool(c, &m.whole)
	wire.Slice(c, &m.added, wire.String)
	wire.Slice(c, &m.removed, wire.String)
	wire.Bool(c, &m.source)
	wire.String(c, &m.tree)
}

// send files a message by job, so that one job's tags do not spread to another's nodes.
func (g Graph) send(tx *percolator.Tx, m message) { tx.Send(g.Name, tx.Tags(), wire.Encode(&m)) }

// Observer returns the observer that keeps the distances. Its companions store edges with their targets.
func (g Graph) Observer() percolator.Observer {
	m := newMemo()
	return percolator.Observer{
		Name: g.Name, Serial: true, Batch: 1,
		Receive: func(tx *percolator.Tx, job string, messages [][]byte, _ bool) error {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.begin(tx, g.turnCell())
			return g.receive(tx, m, job, messages)
		},
		ReadsCells: func(string) []percolator.Cell { return []percolator.Cell{g.turnCell(), g.phaseCell()} },
		// Whoever changes an edge or a source that a run has read also sends it a message.
		UncheckedReads: true,
		With:           []percolator.Observer{g.inverter(), g.finisher()},
		Migrations:     g.migrations(),
	}
}

// phaseCell names the job that is invalidating, if one is.
func (g Graph) phaseCell() percolator.Cell { return percolator.Cell{Table: g.Name + ".phase"} }

// trees has a cell for each tree that reaches any node.
func (g Graph) trees() percolator.Column { return percolator.Column{Table: g.Name + ".trees"} }

func (g Graph) receive(tx *percolator.Tx, known *memo, job string, messages [][]byte) error {
	holder := tx.Get(g.phaseCell())
	if holder != nil && string(holder) != job {
		// No one may derive until that job's invalidation ends. Waiting would spin
		// for ever if its row is parked, so help it along, and come back.
		for _, m := range messages {
			tx.Send(g.Name, job, m)
		}
		tx.Notify(g.Name, job)
		s := newSolver(g, tx, known, string(holder))
		s.solve(deriving)
		if _, suspects := s.agenda.save(); !suspects {
			tx.Delete(g.phaseCell())
		}
		return nil
	}
	s := newSolver(g, tx, known, job)
	if err := s.plan(messages); err != nil {
		return err
	}
	s.solve(finished)
	unfinished, suspects := s.agenda.save()
	if unfinished {
		tx.Notify(g.Name, job)
	} else {
		known.idleJob = &job
	}
	switch {
	case suspects:
		tx.Set(g.phaseCell(), []byte(job))
	case holder != nil:
		tx.Delete(g.phaseCell())
	}
	return nil
}

// plan turns messages into steps.
func (s *solver) plan(encoded [][]byte) error {
	trees := s.treeNames()
	messages := make([]message, len(encoded))
	var cells []percolator.Cell
	for i := range messages {
		m := &messages[i]
		if err := wire.Decode(encoded[i], m); err != nil {
			return err
		}
		if m.whole && s.tx.Remote() {
			cells = append(cells, s.OutColumn().At(m.node))
		}
		for _, name := range trees {
			cells = s.appendUnknown(s.appendUnknown(cells, name, m.node), name, m.added...)
			cells = s.appendPlaces(cells, name, m.removed...)
		}
	}
	s.tx.Prefetch(cells...)
	for _, m := range messages {
		if m.source {
			s.agenda.push(invalidating, step{suspect, m.tree, m.node})
			s.agenda.push(deriving, step{derive, m.tree, m.node})
			continue
		}
		for _, tree := range trees {
			s.planEdges(tree, m)
		}
	}
	return nil
}

func (s *solver) treeNames() []string {
	if s.memo.trees == nil {
		s.memo.trees = []string{}
		for cell := range s.tx.Scan(percolator.Table(s.trees().Table)) {
			s.memo.trees = append(s.memo.trees, cell.Row)
		}
	}
	return s.memo.trees
}

func (s *solver) planEdges(tree string, m message) {
	s.suspectChildren(tree, m.node, m.removed)
	distance, ok := s.distance(tree, m.node)
	if !ok {
		return // it is expanded when it gets a distance
	}
	if m.whole {
		s.agenda.push(deriving+priority(distance+1), step{expand, tree, m.node})
	}
	for _, to := range m.added {
		if s.improves(tree, to, distance+1) {
			s.agenda.push(deriving+priority(distance+1), step{derive, tree, to})
		}
	}
}
