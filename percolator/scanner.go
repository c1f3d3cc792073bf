package percolator

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	// scanRows is how many rows a scan claims before it stops.
	scanRows = 512
	// stepOver is how many notes of an unwanted row are read before seeking past it is cheaper.
	stepOver = 64

	// On a shared store, other processes' notes are looked for this often.
	busyPoll = 20 * time.Millisecond
	idlePoll = 400 * time.Millisecond
)

// scanner claims rows from one observer's stored notify range.
//
// It starts at a random place, since scanners that went in step would queue
// behind one another. When it meets a row that another has claimed, it leaves
// with what it has, and its next scan starts somewhere else. Only a scanner that
// has found nothing steps over claimed rows, so that an empty lap means an empty range.
type scanner struct {
	*Snapshot
	queue    *queue
	claimed  int
	weight   int
	heldBack map[tagSet]bool
}

func (db *DB) scan(ctx context.Context, q *queue) {
	lapped, heldBack := false, false
	err := db.View(ctx, func(s *Snapshot) error {
		lo, hi := db.share()
		if lo == hi {
			lapped = true
			return nil
		}
		sc := scanner{Snapshot: s, queue: q, heldBack: map[tagSet]bool{}}
		share := Table(q.notifyTable).From(placeName(lo))
		if hi < places {
			share = share.Before(placeName(hi))
		}
		start := placeName(lo + rand.N(hi-lo))
		lapped = sc.lap(share.From(start)) && sc.lap(share.Before(start))
		for _, held := range sc.heldBack {
			heldBack = heldBack || held
		}
		return nil
	})
	if db.report("scan notifications", err); err != nil {
		_ = sleep(ctx, idlePoll)
	}
	b := db.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	if heldBack && !q.heldBack {
		q.heldBack = true
		time.AfterFunc(busyPoll, func() { b.markUnseen(q) })
	}
	if (err != nil || !lapped) && !q.complete {
		q.unseen = true
	}
}

// sweep claims rows in r, and reports whether it got to the end.
func (sc *scanner) sweep(r Range) bool {
	var c chunk
	row, passed := "", 0
	for again := true; again; {
		again = false
		for n := range sc.notes(r) {
			if len(c.notes) > 0 && n.row != row {
				if !sc.claim(c, passed > 0, sc.ts) {
					return false
				}
				c, passed = chunk{}, 0
			}
			if row = n.row; !c.full(n.observer) {
				n.scanned = true
				c.add(n)
			} else if passed++; passed == stepOver || n.bytes > noteBytes/2 {
				r, again = r.After(n.observer.notifyRow(row)), true
				break
			}
		}
	}
	return sc.err == nil && (len(c.notes) == 0 || sc.claim(c, passed > 0, sc.ts))
}

// claim puts one row's notes in the backlog, and reports whether to go on.
// None that had committed at asOf is left before them.
func (sc *scanner) claim(c chunk, truncated bool, asOf Timestamp) bool {
	b, q := sc.db.backlog, sc.queue
	if sc.holdsBack(c.notes) {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if q.complete {
		return false
	}
	if q.rows[c.notes[0].row] != nil {
		return sc.claimed == 0
	}
	for _, n := range c.notes {
		b.add(q, n).truncated = truncated
	}
	if first := c.notes[0]; truncated {
		q.bookmarks.set(bookmark{first.row, first.key, asOf})
	}
	b.work.Broadcast()
	sc.claimed++
	sc.weight += c.weight
	return sc.claimed < scanRows && sc.weight < batchBytes
}

// holdsBack does for Last observers on the two-phase path what counts do on the other.
func (sc *scanner) holdsBack(notes []*note) bool {
	if !sc.queue.Last || sc.db.local != nil {
		return false
	}
	var tags tagSet
	for _, n := range notes {
		tags = tags.union(n.tags)
	}
	held, known := sc.heldBack[tags]
	if !known {
		held = sc.anyNote(func(n *note) bool { return !n.observer.Last && n.tags.overlaps(tags) })
		sc.heldBack[tags] = held
	}
	return held || sc.err != nil
}

func (b *backlog) markUnseen(q *queue) {
	b.mu.Lock()
	defer b.mu.Unlock()
	q.unseen, q.heldBack = !q.complete, false
	b.work.Broadcast()
}

// poll looks for the notes that other processes write, more often while it finds some.
func (db *DB) poll(ctx context.Context) {
	for pause := busyPoll; sleep(ctx, pause) == nil; {
		pause = min(2*pause, idlePoll)
		for lo := notifyRange.lo; ; {
			records, _, err := db.store.Scan(ctx, lo, notifyRange.hi, 1)
			if db.report("look for notifications", err); len(records) == 0 {
				break
			}
			cell := cellOf(records[0].Key)
			if o := db.observerOf(cell); o != nil {
				db.backlog.markUnseen(db.backlog.queues[o.index])
				pause = busyPoll
			}
			lo = Table(cell.Table).hi
		}
	}
}
