package percolator

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"example.com/percolator/percolator/wire"
	"example.com/percolator/store"
)

// safePointKey holds the timestamp below which nothing may read or commit.
const safePointKey = "s"

// Collect expires stalled snapshots, and removes the old versions, deletion
// records and rollback marks that no snapshot can need. It runs by itself every
// [Options.CollectEvery]. It reads the journals of two-phase commits, so its
// cost follows what they wrote; one-step commits leave it nothing to do.
func (db *DB) Collect(ctx context.Context) error {
	db.path.expire(db.options.SnapshotAge)
	if !db.peers.collector() {
		return nil
	}
	oldest, _, err := db.store.Scan(ctx, journalPrefix, successor(journalPrefix), 1)
	if err != nil || len(oldest) == 0 {
		return err
	}
	safe, err := db.raiseSafePoint(ctx)
	if err != nil {
		return err
	}
	return scanAll(ctx, db.store, oldest[0].Key, journalKey(safe, 0), func(records []store.Record) error {
		return db.collectJournal(ctx, records, safe)
	})
}

func (db *DB) safePoint(ctx context.Context) (safe Timestamp, raw []byte, err error) {
	records, err := get(ctx, db.store, []string{safePointKey})
	if err != nil {
		return 0, nil, err
	}
	value, _ := binary.Uvarint(records[0].Value)
	return Timestamp(value), records[0].Value, nil
}

func (db *DB) checkSafePoint(ctx context.Context, ts Timestamp) error {
	safe, _, err := db.safePoint(ctx)
	if err == nil && ts < safe {
		return ErrExpired
	}
	return err
}

// raiseSafePoint publishes the lowest floor of all live owners, and returns the safe point in force.
func (db *DB) raiseSafePoint(ctx context.Context) (Timestamp, error) {
	floor, err := db.open.floor(ctx, &db.oracle)
	if err == nil {
		floor, err = db.peers.lowestFloor(ctx, floor)
	}
	if err != nil {
		return 0, err
	}
	safe, raw, err := db.safePoint(ctx)
	if err != nil || floor <= safe {
		return safe, err
	}
	outcomes, err := apply(ctx, db.store, []store.Write{{Key: safePointKey, Expect: raw, Value: binary.AppendUvarint(nil, uint64(floor))}})
	if outcomes[0] == store.Applied {
		safe = floor
	}
	return safe, err
}

// collectJournal removes the garbage of the transactions in one page of the
// journal. A primary sorts after its parts and is deleted after them, so it
// outlives every lock that names it.
func (db *DB) collectJournal(ctx context.Context, records []store.Record, safe Timestamp) error {
	starts := map[Timestamp]bool{}
	for _, r := range records {
		starts[startOf(r.Key)] = true
	}
	outcomes, err := db.decide(ctx, starts)
	if err != nil {
		return err
	}
	var parts, primaries, chunks []string
	cells := map[string]bool{}
	for _, r := range records {
		start := startOf(r.Key)
		if outcomes[start] > safe {
			continue
		}
		if r.Key == primaryKey(start) {
			primaries = append(primaries, r.Key)
			continue
		}
		part, err := db.confirmedPart(ctx, r, outcomes[start])
		if err != nil {
			return err
		}
		parts = append(parts, r.Key)
		for _, entry := range part {
			cells[entry.key] = true
			if outcomes[start] == 0 {
				chunks = append(chunks, chunkKeys(start, entry.chunks)...)
			} else {
				chunks = append(chunks, chunkKeys(entry.replaced.Start, entry.replaced.Data)...)
			}
		}
	}
	if err := db.collectCells(ctx, slices.Sorted(maps.Keys(cells)), safe); err != nil {
		return err
	}
	for _, keys := range [][]string{chunks, parts, primaries} {
		if err := deleteAll(ctx, db.store, keys); err != nil {
			return err
		}
	}
	return nil
}

// confirmedPart decodes a journal part. A commit that another collector has just
// removed looks like a rollback, and its chunks are live; but then the part is gone too.
func (db *DB) confirmedPart(ctx context.Context, r store.Record, commit Timestamp) (part journalPart, err error) {
	if commit == 0 {
		again, err := get(ctx, db.store, []string{r.Key})
		if err != nil || again[0].Value == nil {
			return nil, err
		}
	}
	return part, wire.DecodeExact(r.Value, &part)
}

// collectCells resolves the old locks on cells, and deletes the heads that hold no value.
func (db *DB) collectCells(ctx context.Context, keys []string, safe Timestamp) error {
	records, err := getRecords(ctx, db.store, keys)
	if err != nil {
		return err
	}
	if err := db.cleanUp(ctx, records, safe-1, overrule); err != nil {
		return err
	}
	var removals []store.Write
	for _, r := range records {
		// A cell that is locked or newer is in a later journal.
		if r.raw != nil && !r.locked() && !r.write.Data.Present && max(r.write.Commit, r.readLocked) <= safe {
			removals = append(removals, r.replaceWith(head{}))
		}
	}
	_, err = apply(ctx, db.store, removals)
	return err
}
