package percolator

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// batchTime is when a transaction on an embedded store stops taking on rows.
const batchTime = 25 * time.Millisecond

// Run runs the observers until ctx is done or the DB closes, and then returns nil.
// It returns an error if a failure of the store has halted the DB.
func (db *DB) Run(ctx context.Context) error { return db.run(ctx, nil) }

// run is Run, or else the workers of a CatchUp.
func (db *DB) run(ctx context.Context, catchUp *workFilter) error {
	return db.whileOpen(func() error {
		ctx, cancel := db.untilClosed(ctx)
		defer cancel()
		if err := db.path.loadBacklog(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		defer context.AfterFunc(ctx, db.backlog.wake)()
		defer db.backlog.enter(catchUp)()
		runnable := anyObserver
		if catchUp != nil {
			runnable = catchUp.observer
		}
		var workers sync.WaitGroup
		defer db.peers.startWork(ctx, catchUp == nil)()
		if db.shared {
			workers.Go(func() { db.poll(ctx) })
		}
		workers.Go(func() { db.findSmallJobs(ctx, runnable) })
		for range db.options.Workers {
			workers.Go(func() { db.work(ctx, runnable, &workers) })
		}
		workers.Wait()
		if cause := context.Cause(db.closing); errors.Is(cause, errHalted) {
			return cause
		}
		return nil
	})
}

func (db *DB) untilClosed(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(db.closing, cancel)
	return ctx, func() { stop(); cancel() }
}

func (db *DB) work(ctx context.Context, runnable func(*observer) bool, workers *sync.WaitGroup) {
	for {
		switch taken, q := db.backlog.next(ctx, runnable); {
		case q != nil:
			db.scan(ctx, q)
		case taken == nil:
			return
		case taken.queue.Perform != nil:
			workers.Go(func() { db.process(ctx, taken) })
		default:
			db.process(ctx, taken)
		}
	}
}

// observerFailure is an error or a panic in the observer, on one task of a batch.
type observerFailure struct {
	task  int
	cause error
}

func (f *observerFailure) Error() string { return f.cause.Error() }

// process tries a batch until some of it is done. A row that fails is set aside
// and the others go on.
func (db *DB) process(ctx context.Context, taken *batch) {
	ctx = withTagSet(ctx, taken.tags)
	q, done := taken.queue, 0
	for tries, size := 0, len(taken.tasks); len(taken.tasks) > 0 && backOff(ctx, tries) == nil; {
		n, err := db.try(ctx, q.observer, taken.tasks[:min(size, len(taken.tasks))], tries == 0)
		var failure *observerFailure
		switch {
		case err == nil:
			done = n
		case ctx.Err() != nil || db.closing.Err() != nil:
		case errors.As(err, &failure):
			db.setAside(ctx, q, taken.tasks[failure.task], failure.cause)
			taken.tasks = slices.Delete(taken.tasks, failure.task, failure.task+1)
			continue
		default:
			// A smaller batch is less likely to conflict, or to time out.
			size = (size + 1) / 2
			tries++
			if errors.Is(err, ErrConflict) {
				continue
			}
			db.report("run observer "+q.Name, err)
			tries += 4
			for _, t := range taken.tasks {
				markUnsure(t.taken)
			}
			continue
		}
		break
	}
	db.backlog.finish(taken, done)
}

func (db *DB) try(ctx context.Context, o *observer, tasks []task, firstTry bool) (done int, err error) {
	if o.Perform != nil {
		return db.perform(ctx, o, tasks)
	}
	return db.observe(ctx, o, tasks, firstTry)
}

// markUnsure marks notes that a commit of unknown outcome may have cleared.
func markUnsure(notes []*note) {
	for _, n := range notes {
		n.scanned = true
	}
}

// observe runs an observer on the first of tasks, as many as suit one transaction.
func (db *DB) observe(ctx context.Context, o *observer, tasks []task, firstTry bool) (done int, err error) {
	runs := 0
	err = db.attempt(ctx, firstTry, func(tx *Tx) error {
		began := time.Now()
		tx.byWorker = true
		if !o.UncheckedReads {
			tx.reads = &readSet{observer: o}
		}
		o.prefetch(tx, tasks)
		anyParked := o.anyParked(tx.Snapshot)
		for i, t := range tasks {
			// A row that brings more tags gets a transaction to itself, or the other rows' work would carry them.
			pending, tags := o.inspectRow(tx, t), tx.tags
			if pending.tags != tags && i > 0 {
				break
			}
			ran, err := o.observeRow(tx, t, pending, anyParked)
			if tx.err != nil && (isStoreError(tx.err) || errors.Is(tx.err, ErrExpired)) {
				return tx.err
			}
			if err := errors.Join(tx.err, err); err != nil {
				tx.err = nil
				return &observerFailure{i, err}
			}
			done++
			if ran {
				runs++
			}
			if tx.tags != tags || tx.size() > batchBytes || !db.shared && time.Since(began) > batchTime {
				break
			}
		}
		return nil
	})
	if err == nil {
		o.runs.Add(uint64(runs))
	}
	return done, err
}

func (o *observer) prefetch(tx *Tx, tasks []task) {
	if !tx.Remote() {
		return
	}
	var keys []string
	for _, t := range tasks {
		keys = o.appendReads(appendKeys(keys, t.taken), t.name)
	}
	tx.fetch(keys)
}

// appendReads adds the keys that a run on row is known to read.
func (o *observer) appendReads(keys []string, row string) []string {
	for _, column := range slices.Concat(o.Watch, o.Reads) {
		keys = append(keys, column.At(row).key())
	}
	if o.ReadsCells != nil {
		for _, cell := range o.ReadsCells(row) {
			keys = append(keys, cell.key())
		}
	}
	if len(o.Watch) > 0 {
		keys = append(keys, o.ackCell(row).key())
	}
	return keys
}

// present returns the notes that the snapshot has.
func (s *Snapshot) present(notes []*note) []*note {
	gone := func(n *note) bool { return n.scanned && s.stored(cellKey{bytes: []byte(n.key)}, false).value == nil }
	if !slices.ContainsFunc(notes, func(n *note) bool { return n.scanned }) {
		return slices.Clip(notes)
	}
	return slices.DeleteFunc(slices.Clone(notes), gone)
}

func messagesOf(notes []*note) (messages [][]byte) {
	count := 0
	for _, n := range notes {
		count += n.messages
	}
	messages = slices.Grow(messages, count)
	for _, n := range notes {
		messages = slices.AppendSeq(messages, n.all)
	}
	return messages
}

// rowWork is what a run on a row would cover.
type rowWork struct {
	notes   []*note
	changed bool   // the watched cells differ from the ack
	ack     []byte // the new one
	tags    tagSet
}

func (o *observer) inspectRow(tx *Tx, t task) rowWork {
	w := rowWork{notes: tx.present(t.taken), tags: tx.tags}
	if len(w.notes) == 0 || len(o.Watch) == 0 {
		return w
	}
	var newest Timestamp
	w.ack, newest, w.changed = o.nextAck(tx, t.name)
	// The run may see changes whose notes it has not taken. The ack will turn
	// those notes away, so their jobs must wait for this run's work.
	if w.changed && (t.more || newest > t.taken[len(t.taken)-1].asOf) {
		for n := range tx.notes(Row(o.notifyTable, o.notifyRow(t.name))) {
			w.tags = w.tags.union(n.tags)
		}
	}
	return w
}

func (o *observer) observeRow(tx *Tx, t task, w rowWork, anyParked bool) (ran bool, err error) {
	notes, more := w.notes, t.more
	if len(notes) == 0 {
		return false, nil
	}
	tx.cleared = append(tx.cleared, notes...)
	tx.depth = slices.MinFunc(notes, func(a, b *note) int { return a.depth - b.depth }).depth
	if tx.reads != nil {
		tx.reads.row = t.name
	}
	if anyParked {
		notes, more = o.unpark(tx, t.name, notes, more)
		if len(notes) == 0 {
			return false, nil
		}
	}
	if o.Receive != nil {
		// The notes that remain may go to a run that commits first, so this one
		// must see to it that a last chunk follows.
		if more {
			tx.Notify(o.Name, t.name)
		}
		return true, catchPanic(tx.Snapshot, func() error { return o.Receive(tx, t.name, messagesOf(notes), more) })
	}
	if w.changed {
		tx.put(o.ackCell(t.name), w.ack)
		tx.tags = w.tags
	} else if !slices.ContainsFunc(notes, isWeak) {
		return false, nil
	}
	return true, catchPanic(tx.Snapshot, func() error { return o.Run(tx, t.name) })
}

func isWeak(n *note) bool { return n.weak }

// catchPanic turns an observer's panic into an error. A panic inside the store goes
// on, since the store's state is then unknown.
func catchPanic(s *Snapshot, call func() error) (err error) {
	defer func() {
		if s.inStore || s.db.storePanicked.Load() {
			return
		}
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return call()
}
