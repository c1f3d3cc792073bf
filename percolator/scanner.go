package percolator

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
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
	// restPerLook keeps looking for work to a small share of the time, so that a
	// store that has slowed is asked less often, and has room for the work itself.
	restPerLook = 4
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
	// rowsByJob is set in a survey, which claims only a few rows of each job and goes on to the end.
	rowsByJob map[tagSet]int
}

func newScanner(q *queue) *scanner {
	return &scanner{Snapshot: &Snapshot{}, queue: q, heldBack: map[tagSet]bool{}}
}

func (db *DB) scan(ctx context.Context, q *queue) {
	sc, began := newScanner(q), time.Now()
	lapped, err := sc.run(ctx, db)
	rest := min(restPerLook*time.Since(began), idlePoll)
	if err != nil {
		db.report("scan notifications", err)
		_ = sleep(ctx, idlePoll)
	}
	b := db.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	// Each transaction on a shared store costs round trips, so after a small batch
	// more notes are left to gather: the longer, the slower the store has become.
	few := sc.claimed > 0 && sc.claimed < scanRows && sc.weight < batchBytes/16
	q.scanning, q.lapped = q.scanning && few, q.lapped || lapped
	if q.scanning {
		time.AfterFunc(rest, func() { b.allowScan(q, began.Add(q.Patience)) })
	}
	if !q.heldBack && slices.Contains(slices.Collect(maps.Values(sc.heldBack)), true) {
		q.heldBack = true
		time.AfterFunc(max(busyPoll, rest), func() { b.markUnseen(q) })
	}
	if !lapped && !q.complete {
		q.unseen = true
	}
}

// run makes one lap of this process's share, and reports whether it got round. It needs
// no round trip to check the safe point, since whoever runs a note reads it again.
func (sc *scanner) run(ctx context.Context, db *DB) (lapped bool, err error) {
	lo, hi := db.peers.share()
	if lo == hi {
		return true, nil
	}
	if err := sc.begin(ctx, db); err != nil {
		return false, err
	}
	defer sc.end()
	share, start := sc.queue.notesAt(lo, hi), placeName(lo+rand.N(hi-lo))
	lapped = sc.claimResuming(share.From(start)) && sc.claimResuming(share.Before(start))
	return lapped && sc.err == nil, sc.err
}

// claimRange claims rows in r, and reports whether it got to the end.
func (sc *scanner) claimRange(r Range) bool {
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
			row = n.row
			if !c.full(n.observer) {
				n.scanned = true
				c.add(n)
				continue
			}
			passed++
			if passed == stepOver || len(n.packed) > noteBytes/2 {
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
	b, q, tags := sc.db.backlog, sc.queue, c.tags()
	survey := sc.rowsByJob != nil
	if sc.rowsByJob[tags] >= surveyRows || sc.holdsBack(tags) {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if q.complete {
		return false
	}
	if q.rows[c.notes[0].row] != nil {
		return sc.claimed == 0 || survey
	}
	if survey {
		sc.rowsByJob[tags]++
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
func (sc *scanner) holdsBack(tags tagSet) bool {
	if !sc.queue.Last || sc.db.backlog.counted.Load() {
		return false
	}
	held, known := sc.heldBack[tags]
	if !known {
		b := sc.db.backlog
		b.mu.Lock()
		ahead := b.ahead(tags)
		b.mu.Unlock()
		held = sc.anyNote(ahead)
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

// allowScan ends the pause after a small batch. A patient observer's lasts until the deadline, while the others are busy.
func (b *backlog) allowScan(q *queue, deadline time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	busy := slices.ContainsFunc(b.queues, func(other *queue) bool {
		return eager(other.observer) && (other.running > 0 || other.unseen && b.runs > 0)
	})
	if busy && time.Now().Before(deadline) {
		time.AfterFunc(busyPoll, func() { b.allowScan(q, deadline) })
		return
	}
	q.scanning = false
	b.work.Broadcast()
}

// poll looks for the notes that other processes write, more often while it finds some.
func (db *DB) poll(ctx context.Context) {
	for pause := busyPoll; sleep(ctx, pause) == nil; {
		began := time.Now()
		pause = min(2*pause, idlePoll)
		if db.lookAtShare(ctx) {
			pause = busyPoll
		}
		pause = max(pause, min(restPerLook*time.Since(began), db.heartbeat()))
	}
}

// lookAtShare has each queue scanned that has a note in this process's share,
// and reports whether any process has work.
func (db *DB) lookAtShare(ctx context.Context) (busy bool) {
	for from := notifyRange.lo; ; {
		records, _, err := db.store.Scan(ctx, from, notifyRange.hi, 1)
		db.report("look for notifications", err)
		if len(records) == 0 {
			return busy
		}
		key := records[0].Key
		cell := cellOf(key)
		o := db.observerOf(cell)
		from = Table(cell.Table).hi
		if o == nil {
			continue
		}
		busy = true
		if share := o.notesAt(db.peers.share()); key < share.lo {
			from = share.lo
		} else if key < share.hi {
			db.backlog.markUnseen(db.backlog.queues[o.index])
		}
	}
}

// notesAt covers the observer's notes at the places [lo, hi).
func (o *observer) notesAt(lo, hi int) Range {
	r := Table(o.notifyTable).From(placeName(lo))
	if hi < places {
		return r.Before(placeName(hi))
	}
	return r
}
