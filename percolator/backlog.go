package percolator

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// backlog is the notifications that this process has in memory, by row. A row
// that is in it is claimed: no scanner loads it again.
//
// On the one-step path every commit passes through here, so a queue that fits is
// a complete mirror of its notify range, and workers never scan over the deleted
// keys that a busy range fills with. Otherwise, and on the two-phase path,
// scanners load rows from the store. Either way the store has every note.
type backlog struct {
	db *DB

	mu     sync.Mutex
	work   sync.Cond // there may be something to take or scan
	queues []*queue  // by observer
	jobs   map[tagSet]*jobQueue
	turns  []*jobQueue // the jobs in the order they are served
	bytes  int
	scans  int // rotates the queues to scan

	runs     int           // calls of Run in progress
	catchUps []*workFilter // what each call of CatchUp in progress waits for

	// counted is set once pending and each queue's stored are exact, which takes the one-step path.
	counted atomic.Bool
	asOf    Timestamp // the last commit that they include
	pending map[tagSet]*pendingCount
	// progress is closed, and replaced, when some work may have ended.
	progress chan struct{}
}

// pendingCount counts the stored notes that have one set of tags.
type pendingCount struct {
	all        int
	byObserver []int
}

type queue struct {
	*observer
	rows     map[string]*rowState
	bytes    int
	stored   int
	running  int
	complete bool // rows holds every stored note
	unseen   bool // the store may have notes that a scan would find
	scanning bool // bars another scan of a shared store, which would only wait on the same locks
	lapped   bool // a scan has got round since the last survey was considered
	heldBack bool // a scan passed over notes that must run last, and another is due
}

type rowState struct {
	name      string
	notes     []*note
	tags      tagSet
	truncated bool      // the store has more notes than these
	job       *jobQueue // where it waits, if it does
	running   int
	failures  int
	resting   bool
}

func newBacklog(db *DB) *backlog {
	b := &backlog{db: db, jobs: map[tagSet]*jobQueue{}, pending: map[tagSet]*pendingCount{}, progress: make(chan struct{})}
	b.work.L = &b.mu
	for _, o := range db.observers {
		b.queues = append(b.queues, &queue{observer: o, rows: map[string]*rowState{}, unseen: true})
	}
	return b
}

// load counts and mirrors the stored notes, while nothing commits. It is put off
// until something needs them, so that opening a DB to read costs nothing.
func (b *backlog) load(ctx context.Context) error {
	if b.counted.Load() {
		return nil
	}
	fresh := newBacklog(b.db)
	for _, q := range fresh.queues {
		q.complete, q.unseen = true, false
	}
	err := b.db.View(ctx, func(s *Snapshot) error {
		for n := range s.notes(notifyRange) {
			fresh.count(n, +1)
			fresh.mirror(n)
		}
		return nil
	})
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queues, b.jobs, b.turns, b.bytes, b.pending = fresh.queues, fresh.jobs, fresh.turns, fresh.bytes, fresh.pending
	b.counted.Store(true)
	return nil
}

// committed takes in the notes that tx sent and cleared.
func (b *backlog) committed(tx *Tx, commit Timestamp) {
	if len(tx.outbox.notes) == 0 && len(tx.cleared) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.asOf = commit
	counted := b.counted.Load()
	for _, n := range tx.outbox.notes {
		if counted {
			b.count(n, +1)
		}
		n.asOf = commit
		b.mirror(n)
	}
	if counted {
		for _, n := range tx.cleared {
			b.count(n, -1)
		}
	} else {
		b.announceProgress()
	}
	// Waking another worker for what this one is about to take would only add delay.
	if !tx.byWorker {
		b.work.Broadcast()
	}
}

// expect notes which observers a commit concerns, before any snapshot can see it.
func (b *backlog) expect(tx *Tx, commit Timestamp) {
	for _, notes := range [...][]*note{tx.outbox.notes, tx.cleared} {
		for _, n := range notes {
			if n.observer.notesChanged.Load() != uint64(commit) {
				n.observer.notesChanged.Store(uint64(commit))
			}
		}
	}
}

// idleAt reports whether the counts show that the observer had no notes at ts.
func (b *backlog) idleAt(o *observer, ts Timestamp) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	changed := Timestamp(o.notesChanged.Load())
	return b.counted.Load() && b.queues[o.index].stored == 0 && changed <= min(ts, b.asOf)
}

func (b *backlog) count(n *note, delta int) {
	q := b.queues[n.observer.index]
	q.stored += delta
	if q.stored == 0 {
		q.complete, q.unseen = true, false
	}
	p := b.pending[n.tags]
	if p == nil {
		p = &pendingCount{byObserver: make([]int, len(b.queues))}
		b.pending[n.tags] = p
	}
	p.all += delta
	p.byObserver[q.index] += delta
	if p.all == 0 {
		delete(b.pending, n.tags)
	}
	if p.all == 0 || p.byObserver[q.index] == 0 && len(b.catchUps) > 0 {
		b.announceProgress()
	}
}

// anyCounted reports whether a stored note is one that f selects.
func (b *backlog) anyCounted(f workFilter) bool {
	for tags, count := range b.pending {
		if f.tags(tags) && b.anyOf(count, f.observer) {
			return true
		}
	}
	return false
}

func (b *backlog) anyOf(count *pendingCount, selected func(*observer) bool) bool {
	return count != nil && slices.ContainsFunc(b.db.observers, func(o *observer) bool { return count.byObserver[o.index] > 0 && selected(o) })
}

// enter notes a call of Run, or else of CatchUp, until leave is called.
func (b *backlog) enter(catchUp *workFilter) (leave func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if catchUp == nil {
		b.runs++
	} else {
		b.catchUps = append(b.catchUps, catchUp)
	}
	for _, q := range b.queues {
		q.unseen = !q.complete
	}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if catchUp == nil {
			b.runs--
		}
		b.catchUps = slices.DeleteFunc(b.catchUps, func(f *workFilter) bool { return f == catchUp })
		b.work.Broadcast()
	}
}

func (b *backlog) announceProgress() {
	close(b.progress)
	b.progress = make(chan struct{})
}

func (b *backlog) mirror(n *note) {
	q := b.queues[n.observer.index]
	if !q.complete {
		q.unseen = true
		return
	}
	// The row may be left from a scan, but the store has no more of it now.
	b.add(q, n).truncated = false
	if b.bytes > b.db.options.BacklogBytes {
		b.spill(b.heaviest())
	}
}

func (b *backlog) add(q *queue, n *note) *rowState {
	row := q.rows[n.row]
	if row == nil {
		row = &rowState{name: n.row}
		q.rows[n.row] = row
	}
	row.notes, row.tags = append(row.notes, n), row.tags.union(n.tags)
	b.weigh(q, n.weight())
	b.schedule(q, row)
	return row
}

func (b *backlog) weigh(q *queue, bytes int) {
	q.bytes += bytes
	b.bytes += bytes
}

func (b *backlog) heaviest() *queue {
	return slices.MaxFunc(b.queues, func(p, q *queue) int { return p.bytes - q.bytes })
}

// spill forgets a queue's waiting notes. It is scanned until it has drained.
func (b *backlog) spill(q *queue) {
	q.complete, q.unseen = false, true
	b.weigh(q, -q.bytes)
	for _, row := range q.rows {
		row.notes, row.tags, row.job = nil, "", nil
		b.schedule(q, row)
	}
}
