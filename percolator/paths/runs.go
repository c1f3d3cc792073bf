package paths

import (
	"bytes"
	"encoding/binary"
	"iter"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

const (
	// recentBytes is the most that a head holds itself. Each change to a target rewrites that much.
	recentBytes = 1500
	// pieceBytes is where a run is cut, a little under what a shared store keeps in one record.
	pieceBytes  = 15 << 10
	piecesAhead = 16
	// mergeBytes is how much one shard's batch may rewrite, which bounds its transaction.
	mergeBytes = 16 << 20
)

// head is the one cell that every target has. The edges into the target are
// the sum of its runs, oldest first, and then of the recent changes.
//
// A run is a list of changes in order of source. Most targets never have more
// than the recent one. When that outgrows the head it is stored in pieces, after
// merging with the runs before it that are under twice its size. So a hub has
// a logarithmic number of runs, an edge is rewritten a logarithmic number of times,
// and one change touches the head alone. A single sorted list would not do:
// sources arrive in no order, so each batch would rewrite all its pieces.
type head struct {
	edges  int
	runs   []run
	recent []byte
}

func (h *head) Wire(c *wire.Codec) {
	wire.Int(c, &h.edges)
	wire.Slice(c, &h.runs, wire.Nested)
	wire.String(c, &h.recent)
}

type run struct{ id, pieces, changes, bytes int }

func (r *run) Wire(c *wire.Codec) {
	wire.Int(c, &r.id)
	wire.Int(c, &r.pieces)
	wire.Int(c, &r.changes)
	wire.Int(c, &r.bytes)
}

func (g Graph) heads() percolator.Column { return percolator.Column{Table: g.Name + ".into"} }

const (
	runsSuffix       = ".runs"
	pieceColumnBytes = 8 + 4
)

func (g Graph) pieceCell(target string, r run, piece int) percolator.Cell {
	column := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(r.id)), uint32(piece))
	return percolator.Cell{Table: g.Name + runsSuffix, Row: target, Column: string(column)}
}

func (g Graph) head(s *percolator.Snapshot, target string) (h head) {
	if value := s.Get(g.heads().At(target)); value != nil {
		s.Fail(wire.DecodeExact(value, &h))
	}
	return h
}

// cursor walks through one run, holding one piece at a time.
type cursor struct {
	decoder
	change
	nextPiece func() []byte // returns nil after the last; nil if there is one piece
}

func cursorOver(data []byte, target string) *cursor {
	c := &cursor{}
	c.reset(data, target)
	return c
}

func (c *cursor) advance(s *percolator.Snapshot, target string) (ok bool) {
	if len(c.data) == 0 && c.nextPiece != nil {
		c.reset(c.nextPiece(), target)
	}
	c.change, ok = c.nextChange()
	s.Fail(c.err)
	return ok
}

func (g Graph) cursors(s *percolator.Snapshot, target string, runs []run) (cursors []*cursor) {
	for _, r := range runs {
		next := 0
		cursors = append(cursors, &cursor{nextPiece: func() []byte {
			if next == r.pieces {
				return nil
			}
			if s.Remote() && next%piecesAhead == 0 {
				var cells []percolator.Cell
				for piece := next; piece < min(next+piecesAhead, r.pieces); piece++ {
					cells = append(cells, g.pieceCell(target, r, piece))
				}
				s.Prefetch(cells...)
			}
			data := s.Get(g.pieceCell(target, r, next))
			if len(data) == 0 {
				s.Fail(g.damaged(target))
			}
			next++
			return data
		}})
	}
	return cursors
}

// merge yields each source with the sum of its changes in the cursors, which are
// oldest first. An edge that came and went is left out. The next source overwrites the last.
func merge(s *percolator.Snapshot, target string, cursors []*cursor) iter.Seq2[[]byte, change] {
	return func(yield func([]byte, change) bool) {
		open := cursors[:0]
		for _, c := range cursors {
			if c.advance(s, target) {
				open = append(open, c)
			}
		}
		var source []byte
		for len(open) > 0 && s.Err() == nil {
			least := open[0]
			for _, c := range open[1:] {
				if bytes.Compare(c.node, least.node) < 0 {
					least = c
				}
			}
			source = append(source[:0], least.node...)
			sum, still := least.change, open[:0]
			for _, c := range open {
				if bytes.Equal(c.node, source) {
					sum = sum.then(c.change)
					if !c.advance(s, target) {
						continue
					}
				}
				still = append(still, c)
			}
			open = still
			if (sum.had || sum.has) && s.Err() == nil && !yield(source, sum) {
				return
			}
		}
	}
}

// runWriter adds changes to the runs of one target after another.
type runWriter struct {
	Graph
	tx     *percolator.Tx
	budget int // bytes of stored runs that may still be merged

	// Kept for their buffers.
	fresh, merged encoder
	recent, added cursor
}

func (g Graph) newRunWriter(tx *percolator.Tx) *runWriter {
	return &runWriter{Graph: g, tx: tx, budget: g.scaled(mergeBytes)}
}

// add stores changes, which are in order of source.
func (w *runWriter) add(target string, changes []arrival) {
	h := w.head(w.tx.Snapshot, target)
	w.fresh.reset(target)
	for _, a := range changes {
		encodeChange(&w.fresh, a.source, change{had: a.had, has: a.has, label: a.label})
	}
	h.edges += growth(changes)
	kept := w.runsToKeep(h, len(h.recent)+len(w.fresh.data))
	old, next := h.runs[kept:], run{}
	if len(h.runs) > 0 {
		next.id = h.runs[len(h.runs)-1].id + 1
	}
	w.recent.reset(h.recent, target)
	w.added.reset(w.fresh.data, target)
	w.merged.reset(target)
	for source, c := range merge(w.tx.Snapshot, target, append(w.cursors(w.tx.Snapshot, target, old), &w.recent, &w.added)) {
		if len(w.merged.data) >= w.scaled(pieceBytes) {
			w.storePiece(target, &next)
		}
		encodeChange(&w.merged, source, c)
		next.changes++
	}
	for _, r := range old {
		for piece := range r.pieces {
			w.tx.Delete(w.pieceCell(target, r, piece))
		}
	}
	h.runs = h.runs[:kept]
	if next.pieces > 0 || len(w.merged.data) > w.scaled(recentBytes) {
		w.storePiece(target, &next)
		h.runs = append(h.runs, next)
	}
	h.recent = w.merged.data
	if len(h.runs) == 0 && len(h.recent) == 0 {
		w.tx.Delete(w.heads().At(target))
	} else {
		w.tx.Set(w.heads().At(target), wire.Encode(&h))
	}
}

func (w *runWriter) storePiece(target string, r *run) {
	w.tx.Set(w.pieceCell(target, *r, r.pieces), w.merged.data)
	r.pieces++
	r.bytes += len(w.merged.data)
	w.merged.reset(target)
}

// runsToKeep returns how many of the oldest runs stay out of the merge with size bytes of newer changes.
func (w *runWriter) runsToKeep(h head, size int) int {
	var all run
	for _, r := range h.runs {
		all.changes += r.changes
		all.bytes += r.bytes
	}
	// Once most of what is stored is out of date, a full merge gives the space back.
	if all.changes > 2*h.edges && w.spend(all.bytes/max(all.changes, 1)*h.edges) {
		return 0
	}
	kept := len(h.runs)
	for size > w.scaled(recentBytes) && kept > 0 && h.runs[kept-1].bytes < 2*size && w.spend(h.runs[kept-1].bytes) {
		kept--
		size += h.runs[kept].bytes
	}
	return kept
}

func (w *runWriter) spend(bytes int) bool {
	if bytes > w.budget {
		return false
	}
	w.budget -= bytes
	return true
}
