package percolator

import (
	"context"
	"errors"
)

// perform calls an observer's Perform on one task, and then clears its notes.
func (db *DB) perform(ctx context.Context, o *observer, tasks []task) (done int, err error) {
	t := tasks[0]
	var notes []*note
	err = db.View(ctx, func(s *Snapshot) error {
		s.prefetchNotes(t.taken)
		notes = s.present(t.taken)
		return nil
	})
	if err != nil || len(notes) == 0 {
		return 1, err
	}

	held, release := db.peers.whileHolding(ctx, o.place(t.name))
	defer release()
	if held.Err() == nil {
		err = catchPanic(&Snapshot{db: db}, func() error { return o.Perform(held, t.name, messagesOf(notes)) })
	}
	// The end of ctx ends held too, so held is looked at first.
	switch lost := held.Err() != nil; {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case lost:
		// The notes stay in the store for whoever holds the row next.
		return 1, sleep(ctx, db.heartbeat()/4)
	case isStoreError(err) || errors.Is(err, ErrUnknownOutcome) || errors.Is(err, ErrExpired):
		return 0, err
	case err != nil:
		return 0, &observerFailure{cause: err}
	}
	o.runs.Add(1)
	return 1, db.UpdateNoSync(ctx, func(tx *Tx) error {
		tx.prefetchNotes(notes)
		tx.cleared = tx.present(notes)
		return nil
	})
}

func (s *Snapshot) prefetchNotes(notes []*note) {
	if s.Remote() {
		s.fetch(appendKeys(nil, notes))
	}
}

func appendKeys(keys []string, notes []*note) []string {
	for _, n := range notes {
		keys = append(keys, n.key)
	}
	return keys
}
