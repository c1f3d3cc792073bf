package percolator

import (
	"context"
	"slices"
	"time"
)

const (
	// What one transaction takes of a row's notes, and of a batch's.
	chunkMessages = 8192
	batchBytes    = 4 << 20

	// Bounds on the calls of one observer's Perform: for a row, and in all.
	performsPerRow = 4
	performs       = 2048

	// One turn in so many starts with a later observer, so that none starves.
	fairTurn = 12
)

// How work is scheduled.
//
// A commit stores its notes and hands them to the [backlog]. There they gather by
// observer and row, and a row that can run waits in the [jobQueue] of its tags.
// A worker that calls [backlog.next] then goes through these steps:
//
//  1. If an observer has nothing in memory and may have notes in the store, it scans for them.
//  2. Otherwise it takes the job whose turn it is, so a small job passes a large one.
//  3. Within the job it takes the first observer, in the order given to Open, that has
//     rows and need not wait: for Serial, Last or Patience. Now and then it starts with a
//     later observer, so that none starves, and when memory is short with the heaviest.
//  4. It takes up to Batch of those rows, each with a chunk of its notes, and runs them in
//     one transaction, which also deletes the notes. What fails goes back to wait.
//
// A row is with one worker at a time, except for Perform, and its notes stay in order.
// A batch comes from one job, so the notes that it sends carry no other job's tags.
//
// For example, a crawl has 10,000 rows waiting for "extract" when an edit adds one.
// A worker takes 256 of the crawl's rows, and the next takes the edit's one. That run
// notifies "count", with the edit's tag. After one more batch of the crawl it is the
// edit's turn again, "count" runs, and a Wait for that tag returns. Had the edit been
// to one of the crawl's rows, that row would have moved to a third job, with both tags.

// jobQueue holds the waiting rows that have one set of tags.
type jobQueue struct {
	tags  tagSet
	ready [][]*rowState // by observer; a row whose job is another has moved on
	due   []time.Time   // by observer: when its patience runs out
	turn  int
}

// batch is rows that one worker has taken, for one observer.
type batch struct {
	queue *queue
	tags  tagSet
	tasks []task
}

// task is a row with the notes that a run on it will clear.
type task struct {
	*rowState
	taken []*note
	more  bool
}

// schedule puts a row in its job's queue if it can run, and forgets it if it is done.
func (b *backlog) schedule(q *queue, row *rowState) {
	switch {
	case row.resting:
	case len(row.notes) == 0 && row.running == 0:
		delete(q.rows, row.name)
		q.unseen = !q.complete
	case len(row.notes) == 0, row.running == performsPerRow, row.running > 0 && q.Perform == nil:
	case row.job == nil || row.job.tags != row.tags:
		row.job = b.jobs[row.tags]
		if row.job == nil {
			row.job = &jobQueue{tags: row.tags, ready: make([][]*rowState, len(b.queues)), due: make([]time.Time, len(b.queues))}
			b.jobs[row.tags], b.turns = row.job, append(b.turns, row.job)
		}
		if len(row.job.ready[q.index]) == 0 {
			row.job.due[q.index] = time.Time{}
		}
		row.job.ready[q.index] = append(row.job.ready[q.index], row)
	}
}

// next waits for a batch to run or else a queue to scan. It returns neither once ctx is done.
func (b *backlog) next(ctx context.Context, runnable func(*observer) bool) (*batch, *queue) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; ctx.Err() == nil; b.work.Wait() {
		// A queue that has run dry is scanned first, or a mirrored one could starve it.
		if q := b.toScan(runnable); q != nil {
			b.wakeIfMore()
			return nil, q
		}
		for range len(b.turns) {
			job := b.turns[0]
			taken := b.takeFrom(job, runnable)
			b.turns = b.turns[1:]
			if slices.ContainsFunc(job.ready, func(rows []*rowState) bool { return len(rows) > 0 }) {
				b.turns = append(b.turns, job)
			} else {
				delete(b.jobs, job.tags)
			}
			if taken != nil {
				b.wakeIfMore()
				return taken, nil
			}
		}
	}
	return nil, nil
}

// wakeIfMore is for a worker that has found something to do, and may leave more behind.
func (b *backlog) wakeIfMore() {
	if len(b.turns) > 0 || slices.ContainsFunc(b.queues, func(q *queue) bool { return q.unseen }) {
		b.work.Broadcast()
	}
}

func (b *backlog) toScan(runnable func(*observer) bool) *queue {
	for range b.queues {
		b.scans++
		if q := b.queues[b.scans%len(b.queues)]; q.unseen && runnable(q.observer) && !q.scanning && b.dry(q) && !q.saturated() {
			q.unseen, q.scanning = false, b.db.shared
			return q
		}
	}
	return nil
}

// dry reports whether q has nothing to run. Rows that rest, or wait on their own
// slow calls, must not hold up the others while there is room for more.
func (b *backlog) dry(q *queue) bool {
	return q.bytes == 0 || b.bytes < b.db.options.BacklogBytes &&
		!slices.ContainsFunc(b.turns, func(job *jobQueue) bool { return len(job.ready[q.index]) > 0 })
}

func (q *queue) saturated() bool { return q.running >= performs || q.Serial && q.running > 0 }

func (b *backlog) takeFrom(job *jobQueue, runnable func(*observer) bool) *batch {
	first := 0
	job.turn++
	if b.bytes > b.db.options.BacklogBytes/2 {
		first = b.heaviest().index
	} else if job.turn%fairTurn == 0 {
		first = job.turn / fairTurn
	}
	for i := range b.queues {
		q := b.queues[(first+i)%len(b.queues)]
		if len(job.ready[q.index]) == 0 || q.saturated() || !runnable(q.observer) {
			continue
		}
		if q.Last && b.anyCounted(b.ahead(job.tags)) || b.canWait(job, q, runnable) {
			continue
		}
		if taken := b.take(job, q); len(taken.tasks) > 0 {
			q.running++
			return taken
		}
	}
	return nil
}

// canWait reports whether a patient observer's rows should give way. Only their own weight cuts that
// short: another queue may fill the memory for most of a large job, which is when waiting gains most.
func (b *backlog) canWait(job *jobQueue, q *queue, runnable func(*observer) bool) bool {
	if q.Patience == 0 || !q.complete || q.bytes > b.db.options.BacklogBytes/4 {
		return false
	}
	if !b.anyOf(b.pending[job.tags], func(o *observer) bool { return eager(o) && runnable(o) }) {
		return false
	}
	if job.due[q.index].IsZero() {
		job.due[q.index] = time.Now().Add(q.Patience)
		time.AfterFunc(q.Patience, b.wake)
	}
	return time.Now().Before(job.due[q.index])
}

// ahead selects the work that a Last row with these tags waits for. It needs b.mu.
func (b *backlog) ahead(tags tagSet) workFilter {
	awaited := slices.ContainsFunc(b.catchUps, func(f *workFilter) bool { return f.tags(tags) })
	if awaited && b.runs == 0 && !b.db.peers.othersWork() {
		return workFilter{func(o *observer) bool { return !o.Last && transactional(o) }, tags.overlaps}
	}
	return workFilter{func(o *observer) bool { return !o.Last }, tags.overlaps}
}

func eager(o *observer) bool { return !o.Last && o.Patience == 0 }

func (b *backlog) take(job *jobQueue, q *queue) *batch {
	taken, ready := &batch{queue: q, tags: job.tags}, &job.ready[q.index]
	for size := 0; len(*ready) > 0 && len(taken.tasks) < q.Batch && size < batchBytes; {
		row := (*ready)[0]
		(*ready)[0], *ready = nil, (*ready)[1:]
		if row.job != job {
			continue
		}
		var c chunk
		for len(c.notes) < len(row.notes) && !c.full(q.observer) {
			c.add(row.notes[len(c.notes)])
		}
		size += c.weight
		b.weigh(q, -c.weight)
		clear(row.notes[:len(c.notes)])
		row.notes = row.notes[len(c.notes):]
		if len(row.notes) == 0 {
			row.tags = ""
		}
		row.job = nil
		row.running++
		taken.tasks = append(taken.tasks, task{row, c.notes, len(row.notes) > 0 || row.truncated})
		b.schedule(q, row)
	}
	return taken
}

// chunk is as many of a row's notes as one run should take.
type chunk struct {
	notes            []*note
	weight, messages int
}

func (c *chunk) add(n *note) {
	c.notes = append(c.notes, n)
	c.weight += n.weight()
	c.messages += n.messages
}

func (c *chunk) tags() (tags tagSet) {
	for _, n := range c.notes {
		tags = tags.union(n.tags)
	}
	return tags
}

func (c *chunk) full(o *observer) bool {
	return c.weight >= batchBytes || c.messages >= chunkMessages || o.Perform != nil && c.messages >= noteMessages
}

// finish ends a batch whose first done tasks have cleared their notes, and puts the others back.
func (b *backlog) finish(taken *batch, done int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := taken.queue
	q.running--
	for i, t := range taken.tasks {
		if i < done {
			t.failures = 0
			t.taken = nil
		}
		b.putBack(q, t)
	}
	// A worker looks for more by itself, unless it is one that cannot take all kinds.
	if q.Perform != nil || len(b.catchUps) > 0 {
		b.work.Broadcast()
	}
}

func (b *backlog) putBack(q *queue, t task) {
	for _, n := range t.taken {
		t.tags = t.tags.union(n.tags)
		b.weigh(q, n.weight())
	}
	if len(t.taken) > 0 {
		t.notes = append(t.taken, t.notes...)
	}
	t.running--
	b.schedule(q, t.rowState)
}

// rest puts a failed task back after a pause, unless it has had all its attempts.
func (b *backlog) rest(q *queue, t task) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	t.failures++
	if t.failures >= b.db.options.Attempts {
		return false
	}
	t.resting, t.job = true, nil
	b.putBack(q, t)
	time.AfterFunc(50*time.Millisecond<<min(2*(t.failures-1), 12), func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if t.resting {
			t.resting = false
			b.schedule(q, t.rowState)
			b.work.Broadcast()
		}
	})
	return true
}

func (b *backlog) wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.work.Broadcast()
}
