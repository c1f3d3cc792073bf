package percolator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/percolator/percolator/wire"
	"example.com/percolator/store"
)

// Migration brings stored data up to date, inside [Open], before any observer runs.
type Migration struct {
	// Version is the [store.FormatVersion] that needs it: it runs only on a store
	// that began below that. Leave it 0 to run on any store.
	Version int
	// Name identifies the migration in the store, so that it runs once.
	Name string
	// Step does a bounded part of the work. It is first called with "", then with
	// what it last returned, until that is "". The position commits with the step,
	// so a crash resumes it. Like any transaction, a step may be tried again.
	Step func(tx *Tx, from string) (next string, err error)
}

// ErrOlderProcess means that a shared store cannot be migrated, because an older release is using it.
var ErrOlderProcess = errors.New("a process of an older release is using the store; stop it and try again")

// formatTable has the format that the store began with, and how far each migration has got.
const formatTable = "_format"

var (
	firstFormat = TypedColumn[int]{Column{formatTable, "began"}}
	migrated    = TypedColumn[migrationState]{Column{formatTable, "migration"}}
)

type migrationState struct {
	Done bool
	From string
}

// migrations lists the observers' migrations, and then the options'.
func (db *DB) migrations() ([]Migration, error) {
	var all []Migration
	for _, o := range db.observers {
		all = append(all, o.Migrations...)
	}
	all = append(all, db.options.Migrations...)
	for i, m := range all {
		if m.Name == "" || m.Step == nil {
			return nil, fmt.Errorf("migration %q: set both Name and Step", m.Name)
		}
		if slices.ContainsFunc(all[:i], func(other Migration) bool { return other.Name == m.Name }) {
			return nil, fmt.Errorf("two migrations are named %q", m.Name)
		}
	}
	return all, nil
}

// shutOutOlder stamps the store, so that no older release opens it again.
func (db *DB) shutOutOlder(ctx context.Context) error {
	if db.shared {
		if err := db.outwaitOlder(ctx); err != nil {
			return err
		}
	}
	raised, err := store.RaiseFormat(ctx, db.store)
	if err != nil || !raised || !db.shared {
		return err
	}
	// One may have opened the store just before the stamp.
	return db.outwaitOlder(ctx)
}

// outwaitOlder returns once the leases of older releases have lapsed, or fails if one is renewed.
func (db *DB) outwaitOlder(ctx context.Context) error {
	var first []store.Write
	for began := time.Now(); ; {
		older, err := olderLeases(ctx, db.store)
		if err != nil || len(older) == 0 {
			return err
		}
		if first == nil {
			first = older
			db.options.Log.Info("waiting to see whether a process of an older release is alive", "for", db.options.Lease)
		}
		for _, lease := range older {
			if !slices.ContainsFunc(first, func(w store.Write) bool { return w.Key == lease.Key && slices.Equal(w.Expect, lease.Expect) }) {
				return ErrOlderProcess
			}
		}
		if time.Since(began) > db.options.Lease {
			_, err = apply(ctx, db.store, older)
		} else {
			err = sleep(ctx, db.options.Lease/20)
		}
		if err != nil {
			return err
		}
	}
}

// olderLeases returns the writes that would delete the leases of older releases.
func olderLeases(ctx context.Context, st store.Store) (older []store.Write, err error) {
	err = scanAll(ctx, st, leasePrefix, successor(leasePrefix), func(records []store.Record) error {
		for _, record := range records {
			var l lease
			if err := wire.Decode(record.Value, &l); err != nil {
				return err
			}
			if l.format < store.FormatVersion {
				older = append(older, store.Write{Key: record.Key, Expect: record.Value})
			}
		}
		return nil
	})
	return older, err
}

func (db *DB) migrate(ctx context.Context, all []Migration) error {
	var due []Migration
	err := db.UpdateNoSync(ctx, func(tx *Tx) error {
		cells := []Cell{firstFormat.At("")}
		for _, m := range all {
			cells = append(cells, migrated.At(m.Name))
		}
		tx.Prefetch(cells...)
		began := tx.firstFormat()
		due = slices.DeleteFunc(slices.Clone(all), func(m Migration) bool {
			return m.Version != 0 && m.Version <= began || migrated.Get(tx, m.Name).Done
		})
		return nil
	})
	if err != nil || len(due) == 0 {
		return err
	}
	for _, m := range due {
		if err := db.runMigration(ctx, m); err != nil {
			return fmt.Errorf("migration %q: %w", m.Name, err)
		}
	}
	return db.Sync(ctx)
}

// firstFormat returns the format that the store began with, and records it on the first
// opening. Format 1 kept no such record, so cells without one are from then.
func (tx *Tx) firstFormat() int {
	began, known := firstFormat.Find(tx, "")
	if known {
		return began
	}
	began = store.FormatVersion
	for range tx.scanStored(allCells) {
		began = 1
		break
	}
	tx.put(firstFormat.At(""), firstFormat.Encode(began))
	return began
}

// runMigration may race another process. Each step writes the position that it read, so only one of two commits.
func (db *DB) runMigration(ctx context.Context, m Migration) error {
	began := time.Now()
	reported := began
	var state migrationState
	for steps := 1; !state.Done; steps++ {
		err := db.UpdateNoSync(ctx, func(tx *Tx) error {
			state = migrated.Get(tx, m.Name)
			if state.Done || tx.err != nil {
				return nil
			}
			next, err := m.Step(tx, state.From)
			state = migrationState{Done: next == "", From: next}
			tx.put(migrated.At(m.Name), migrated.Encode(state))
			return err
		})
		if err != nil {
			return err
		}
		if time.Since(reported) > time.Second || state.Done && reported != began {
			reported = time.Now()
			db.options.Log.Info("migrating the store", "migration", m.Name, "steps", steps, "done", state.Done)
		}
	}
	return nil
}
