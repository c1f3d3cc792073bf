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

// Observer returns the observer that keeps the distances.
func (g Graph) Observer() percolator.Observer {
	return percolator.Observer{Name: g.Name, Receive: g.receive, Serial: true, Batch: 1}
}

// phaseCell names the job that is invalidating, if one is. Every run writes or
// locks it, so runs are serial across processes too.
func (g Graph) phaseCell() percolator.Cell { return percolator.Cell{Table: g.Name + ".phase"} }

// trees has a cell for each tree that reaches any node.
func (g Graph) trees() percolator.Column { return percolator.Column{Table: g.Name + ".trees"} }

func (g Graph) receive(tx *percolator.Tx, job string, messages [][]byte, _ bool) error {
	holder := tx.Get(g.phaseCell())
	if holder != nil && string(holder) != job {
		// No one may derive until that job's invalidation ends. Waiting would spin
		// for ever if its row is parked, so help it along, and come back.
		for _, m := range messages {
			tx.Send(g.Name, job, m)
		}
		tx.Notify(g.Name, job)
		s := newSolver(g, tx, string(holder))
		s.solve(deriving)
		if _, suspects := s.agenda.save(); suspects {
			tx.Lock(g.phaseCell())
		} else {
			tx.Delete(g.phaseCell())
		}
		return nil
	}
	s := newSolver(g, tx, job)
	if err := s.plan(messages); err != nil {
		return err
	}
	s.solve(finished)
	unfinished, suspects := s.agenda.save()
	if unfinished {
		tx.Notify(g.Name, job)
	}
	switch {
	case suspects:
		tx.Set(g.phaseCell(), []byte(job))
	case holder != nil:
		tx.Delete(g.phaseCell())
	default:
		tx.Lock(g.phaseCell())
	}
	return nil
}

// plan turns messages into steps.
func (s *solver) plan(encoded [][]byte) error {
	var trees []string
	for cell := range s.tx.Scan(percolator.Table(s.trees().Table)) {
		trees = append(trees, cell.Row)
	}
	messages := make([]message, len(encoded))
	var cells []percolator.Cell
	for i := range messages {
		m := &messages[i]
		if err := wire.Decode(encoded[i], m); err != nil {
			return err
		}
		for _, name := range trees {
			for _, nodes := range [][]string{{m.node}, m.added, m.removed} {
				cells = s.appendPlaces(cells, name, nodes...)
			}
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

func (s *solver) planEdges(tree string, m message) {
	s.suspectChildren(tree, m.node, m.removed)
	from, ok := s.settled(tree, m.node)
	if !ok {
		return // it is expanded when it gets a distance
	}
	if m.whole {
		s.agenda.push(deriving+priority(from.Distance+1), step{expand, tree, m.node})
	}
	for _, to := range m.added {
		if s.improves(tree, to, from.Distance+1) {
			s.agenda.push(deriving+priority(from.Distance+1), step{derive, tree, to})
		}
	}
}
