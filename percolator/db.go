package percolator

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/store"
)

const (
	// syncDelay is how long a commit that nobody waits on may stay volatile.
	syncDelay = 500 * time.Millisecond
	// storeAttempts is how often Update tries while the store itself fails.
	storeAttempts = 8
)

// DB is a repository of tables, with the observers that watch them.
// It is safe for concurrent use.
type DB struct {
	store     store.Store
	options   Options
	owner     uuid.UUID
	oracle    oracle
	open      openSet
	shared    bool // other processes may own the store too, and each call to it is a round trip
	path      commitPath
	peers     peers
	observers []*observer
	byTable   []*observer // in the order of their notes
	named     map[string]*observer
	watchers  map[Column][]*observer
	backlog   *backlog

	commits, conflicts atomic.Uint64
	storePanicked      atomic.Bool // so that no caller of View or Update is taken for the cause
	unsynced           atomic.Bool
	syncTimer          *time.Timer

	closing    context.Context
	beginClose context.CancelCauseFunc
	closeOnce  sync.Once
	// inUse is read-held by each operation; Close takes it for good.
	inUse sync.RWMutex
}

// Open starts a DB on st with default options. An exclusive store takes one DB
// at a time. Every process on a shared store must name the same observers.
func Open(ctx context.Context, st store.Store, observers ...Observer) (*DB, error) {
	return Options{}.Open(ctx, st, observers...)
}

// Open is like the function [Open], with these options.
func (o Options) Open(ctx context.Context, st store.Store, observers ...Observer) (*DB, error) {
	sole, exclusive := st.(store.Exclusive)
	db := &DB{
		store:   st,
		shared:  !exclusive,
		options: o.withDefaults(exclusive),
		owner:   uuid.New(),
		oracle:  oracle{store: st, exclusive: exclusive},
	}
	if err := db.register(observers); err != nil {
		return nil, err
	}
	migrations, err := db.migrations()
	if err != nil {
		return nil, err
	}
	if err := checkRestored(ctx, st); err != nil {
		return nil, err
	}
	if err := db.shutOutOlder(ctx); err != nil {
		return nil, err
	}
	now, err := db.oracle.timestamp(ctx)
	if err != nil {
		return nil, err
	}
	db.backlog = newBacklog(db)
	db.closing, db.beginClose = context.WithCancelCause(context.Background())
	db.syncTimer = time.AfterFunc(time.Hour, db.syncInBackground)
	db.syncTimer.Stop()
	db.path, db.peers = twoPhasePath{db}, alone{}
	if db.shared {
		db.peers = &membership{db: db}
	} else if !o.TwoPhase {
		db.path = newOneStepPath(db, sole, now)
	}
	err = db.peers.join(ctx)
	if err == nil {
		err = db.migrate(ctx, migrations)
	}
	if err == nil {
		err = db.startBackfills(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	db.repeat("collect garbage", db.options.CollectEvery, db.Collect)
	return db, nil
}

// Close stops the workers, waits for open transactions, and makes all commits
// durable. The caller then closes the store.
func (db *DB) Close() (err error) {
	db.closeOnce.Do(func() {
		db.beginClose(ErrClosed)
		db.inUse.Lock()
		db.syncTimer.Stop()
		ctx, cancel := context.WithTimeout(context.Background(), db.options.Lease)
		defer cancel()
		db.path.close()
		db.peers.leave(ctx)
		err = db.store.Sync(ctx)
	})
	return err
}

// Remote is [Snapshot.Remote] for all of the DB's snapshots.
func (db *DB) Remote() bool { return db.shared }

// View calls read with a snapshot of all that has committed. It returns the
// first failure of a read, or else read's own error.
func (db *DB) View(ctx context.Context, read func(*Snapshot) error) error {
	s := &Snapshot{}
	if err := s.begin(ctx, db); err != nil {
		return err
	}
	defer s.end()
	return s.verdict(read(s))
}

// Update runs change in a transaction and commits it, durably, unless change
// returns an error or panics. On a conflict it starts over, so change must have
// no effect outside the transaction.
func (db *DB) Update(ctx context.Context, change func(*Tx) error) error {
	return db.durable(ctx, db.UpdateNoSync(ctx, change))
}

// UpdateNoSync is like [DB.Update] but does not wait for the disk. The commit
// becomes durable within a second, or with any later one that is.
func (db *DB) UpdateNoSync(ctx context.Context, change func(*Tx) error) error {
	for tries, faults := 0, 0; ; tries++ {
		err := db.attempt(ctx, tries == 0, change)
		switch {
		case err == nil || errors.Is(err, ErrUnknownOutcome):
			return err
		case isStoreError(err) && faults < storeAttempts:
			faults++
		case !errors.Is(err, ErrConflict):
			return err
		}
		if err := backOff(ctx, tries+4*faults); err != nil {
			return err
		}
	}
}

// Try is like [DB.Update] but makes one attempt, and returns a [ConflictError].
func (db *DB) Try(ctx context.Context, change func(*Tx) error) error {
	return db.durable(ctx, db.attempt(ctx, false, change))
}

func (db *DB) attempt(ctx context.Context, firstTry bool, change func(*Tx) error) error {
	tx := newTx(ctx)
	tx.firstTry = firstTry
	if err := tx.begin(ctx, db); err != nil {
		return err
	}
	defer tx.end()
	if err := change(tx); err != nil || tx.err != nil || tx.empty() {
		return tx.verdict(err)
	}
	err := tx.commit()
	tx.inStore = false
	if err == nil {
		db.commits.Add(1)
		for _, o := range tx.served {
			o.runs.Add(1)
		}
		if !db.shared && !db.unsynced.Load() && !db.unsynced.Swap(true) {
			db.syncTimer.Reset(syncDelay)
		}
	} else if errors.Is(err, ErrConflict) {
		db.conflicts.Add(1)
	}
	return err
}

func (db *DB) durable(ctx context.Context, commitErr error) error {
	if commitErr != nil {
		return commitErr
	}
	// Close syncs too, so ErrClosed leaves only the moment in doubt.
	if err := db.Sync(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	return nil
}

// Sync makes durable all that any snapshot has seen. Call it before acting,
// outside the DB, on what observers wrote.
func (db *DB) Sync(ctx context.Context) error {
	return db.whileOpen(func() error { return db.store.Sync(ctx) })
}

func (db *DB) syncInBackground() {
	db.unsynced.Store(false)
	db.report("sync", db.Sync(db.closing))
}

func (db *DB) whileOpen(do func() error) error {
	if !db.inUse.TryRLock() {
		return ErrClosed
	}
	defer db.inUse.RUnlock()
	return do()
}

// repeat runs a chore in the background until the DB closes.
func (db *DB) repeat(name string, pause time.Duration, chore func(context.Context) error) {
	go func() {
		for sleep(db.closing, pause) == nil {
			db.report(name, db.whileOpen(func() error { return chore(db.closing) }))
		}
	}()
}

func (db *DB) report(chore string, err error) {
	if err != nil && db.closing.Err() == nil && !errors.Is(err, context.Canceled) {
		db.options.Log.Warn("could not "+chore, "error", err)
	}
}

// backOff pauses for a random time that doubles with each try, up to 200 ms.
// The first retry is at once.
func backOff(ctx context.Context, tries int) error {
	if tries == 0 {
		return ctx.Err()
	}
	return sleep(ctx, rand.N(50*time.Microsecond<<min(tries, 12)))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
