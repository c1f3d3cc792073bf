package percolator

import (
	"context"

	"example.com/percolator/store"
)

// lockPolicy is what to do about a lock whose owner is alive and undecided.
type lockPolicy int

const (
	waitForOwner lockPolicy = iota // readers: it may yet commit below their snapshot
	leaveToOwner                   // writers: it is a conflict
	overrule                       // the collector: nothing below the safe point may commit
)

// cleanUp removes from records, and from the store, the locks of transactions
// that began at or before limit, rolling each forward or back as its primary says.
//
// A record is only ever replaced by a conditional write that succeeded or by
// reading it again. Trusting the primary alone would be wrong: once the collector
// has rolled every lock forward it deletes the primary, which then reads as a rollback.
func (db *DB) cleanUp(ctx context.Context, records []cellRecord, limit Timestamp, p lockPolicy) error {
	for tries := 0; ; tries++ {
		var locked []*cellRecord
		var dead map[Timestamp]bool
		for i := range records {
			r := &records[i]
			if !r.locked() || r.lock.Primary > limit {
				continue
			}
			locked = append(locked, r)
			if dead == nil {
				dead = map[Timestamp]bool{}
			}
			if _, judged := dead[r.lock.Primary]; !judged {
				dead[r.lock.Primary] = p == overrule || !db.alive(ctx, r.lock)
			}
		}
		if len(locked) == 0 {
			return nil
		}
		outcomes, err := db.decide(ctx, dead)
		if err != nil {
			return err
		}
		undecided, err := db.unlock(ctx, locked, outcomes)
		if err != nil {
			return err
		}
		if len(undecided) == 0 {
			continue
		}
		if p == leaveToOwner {
			return nil
		}
		if err := db.awaitOwner(ctx, undecided[0].lock, tries); err != nil {
			return err
		}
		if err := db.reread(ctx, undecided); err != nil {
			return err
		}
	}
}

// alive reports whether a lock's owner may still be working on its transaction.
func (db *DB) alive(ctx context.Context, lock Lock) bool {
	if lock.Owner == db.owner {
		return db.open.find(lock.Primary) != nil
	}
	return db.peers.alive(ctx, lock)
}

func (db *DB) awaitOwner(ctx context.Context, lock Lock, tries int) error {
	if lock.Owner != db.owner {
		// A closing DB no longer follows leases, so it would wait for ever on a dead owner.
		if db.closing.Err() != nil {
			return ErrClosed
		}
		return backOff(ctx, tries+6)
	}
	if a := db.open.find(lock.Primary); a != nil {
		select {
		case <-a.ended:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// decide returns the commit timestamp of each transaction that has ended, or 0
// if it was rolled back. It rolls back those that are dead and undecided, leaving
// a mark even where the primary is absent, since its prewrite may be on its way.
func (db *DB) decide(ctx context.Context, dead map[Timestamp]bool) (map[Timestamp]Timestamp, error) {
	outcomes := make(map[Timestamp]Timestamp, len(dead))
	var keys []string
	for start := range dead {
		keys = append(keys, primaryKey(start))
	}
	for len(keys) > 0 {
		primaries, err := getRecords(ctx, db.store, keys)
		if err != nil {
			return nil, err
		}
		var marks []store.Write
		for _, primary := range primaries {
			if start := startOf(primary.key); primary.rolledBack || primary.write.Commit != 0 {
				outcomes[start] = primary.write.Commit
			} else if dead[start] {
				marks = append(marks, primary.replaceWith(head{rolledBack: true}))
			}
		}
		results, err := apply(ctx, db.store, marks)
		if err != nil {
			return nil, err
		}
		keys = keys[:0]
		for i, mark := range marks {
			if results[i] == store.Applied {
				outcomes[startOf(mark.Key)] = 0
			} else {
				keys = append(keys, mark.Key)
			}
		}
	}
	return outcomes, nil
}

// unlock replaces the locks that have an outcome, and returns the others.
func (db *DB) unlock(ctx context.Context, locked []*cellRecord, outcomes map[Timestamp]Timestamp) (undecided []*cellRecord, err error) {
	var decided []*cellRecord
	var writes []store.Write
	for _, r := range locked {
		if commit, ok := outcomes[r.lock.Primary]; ok {
			r.head = r.unlock(commit)
			decided, writes = append(decided, r), append(writes, r.replaceWith(r.head))
		} else {
			undecided = append(undecided, r)
		}
	}
	results, err := apply(ctx, db.store, writes)
	if err != nil {
		return nil, err
	}
	var overtaken []*cellRecord
	for i, r := range decided {
		r.raw = writes[i].Value
		if results[i] != store.Applied {
			overtaken = append(overtaken, r)
		}
	}
	return undecided, db.reread(ctx, overtaken)
}

func (db *DB) reread(ctx context.Context, records []*cellRecord) error {
	keys := make([]string, len(records))
	for i, r := range records {
		keys[i] = r.key
	}
	fresh, err := getRecords(ctx, db.store, keys)
	for i := range fresh {
		*records[i] = fresh[i]
	}
	return err
}
