package percolator

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/percolator/wire"
	"example.com/percolator/store"
)

const leasePrefix = "l"

// lease is what an owner on a shared store keeps saying about itself.
type lease struct {
	renewals uint64
	floor    Timestamp // it has nothing open below this
	working  bool      // it runs observers
	format   int       // its [store.FormatVersion]; absent in format 1
}

func (l *lease) Wire(c *wire.Codec) {
	wire.Int(c, &l.renewals)
	wire.Int(c, &l.floor)
	wire.Bool(c, &l.working)
	wire.Int(c, &l.format)
}

type member struct {
	lease
	since time.Time // when this process first saw this renewal
}

// membership keeps this process's lease and follows the others'.
//
// An owner is dead once its lease has not changed for [Options.Lease], by the
// watcher's own stopwatch, so clocks need not agree. A wrong verdict costs the
// owner its open transactions and nothing else: primaries and the safe point
// decide what commits.
type membership struct {
	db      *DB
	working atomic.Int32

	talking sync.Mutex // orders renewals and refreshes
	own     lease

	mu      sync.Mutex
	members map[uuid.UUID]member
	renewed time.Time
	shares  shares
}

func leaseKey(owner uuid.UUID) string { return leasePrefix + string(owner[:]) }

// heartbeat is the pause between renewals.
func (db *DB) heartbeat() time.Duration { return db.options.Lease / 10 }

func (r *membership) join(ctx context.Context) error {
	err := r.renew(ctx)
	r.db.repeat("renew the lease", r.db.heartbeat(), r.renew)
	return err
}

func (r *membership) startWork(ctx context.Context, takeShare bool) (stop func()) {
	var n int32
	if takeShare {
		n = 1
	}
	r.working.Add(n)
	r.db.report("renew the lease", r.renew(ctx))
	return func() { r.working.Add(-n) }
}

func (r *membership) renew(ctx context.Context) error {
	r.talking.Lock()
	defer r.talking.Unlock()
	began := time.Now()
	floor, err := r.db.open.floor(ctx, &r.db.oracle)
	if err == nil {
		r.own = lease{renewals: r.own.renewals + 1, floor: floor, working: r.working.Load() > 0, format: store.FormatVersion}
		_, err = apply(ctx, r.db.store, []store.Write{{Key: leaseKey(r.db.owner), Value: wire.Encode(&r.own), Blind: true}})
	}
	if err == nil {
		err = r.readLeases(ctx)
	}
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.renewed = began
	return nil
}

func (r *membership) refresh(ctx context.Context) error {
	r.talking.Lock()
	defer r.talking.Unlock()
	return r.readLeases(ctx)
}

// readLeases updates the members and deletes lapsed leases. It needs r.talking.
func (r *membership) readLeases(ctx context.Context) error {
	began := time.Now()
	members := map[uuid.UUID]member{}
	var lapsed []store.Write
	err := scanAll(ctx, r.db.store, leasePrefix, successor(leasePrefix), func(records []store.Record) error {
		for _, record := range records {
			owner, err := uuid.FromBytes([]byte(record.Key[len(leasePrefix):]))
			m := member{since: time.Now()}
			if err := errors.Join(err, wire.Decode(record.Value, &m.lease)); err != nil {
				return err
			}
			if known, ok := r.members[owner]; ok && known.lease == m.lease {
				m = known
			}
			if owner != r.db.owner && began.Sub(m.since) > r.db.options.Lease {
				lapsed = append(lapsed, store.Write{Key: record.Key, Expect: record.Value})
			} else {
				members[owner] = m
			}
		}
		return nil
	})
	if err == nil {
		_, err = apply(ctx, r.db.store, lapsed)
	}
	if err != nil {
		return err
	}
	var workers []uuid.UUID
	for owner, m := range members {
		if m.working {
			workers = append(workers, owner)
		}
	}
	slices.SortFunc(workers, compareOwners)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = members
	r.shares.update(workers, r.db.owner)
	return nil
}

func compareOwners(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) }

// leave gives up the lease. If that fails, it lapses.
func (r *membership) leave(ctx context.Context) {
	_ = deleteAll(ctx, r.db.store, []string{leaseKey(r.db.owner)})
}

func (r *membership) member(owner uuid.UUID) (member, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m, ok := r.members[owner]
	return m, ok
}

func (r *membership) alive(ctx context.Context, lock Lock) bool {
	m, known := r.member(lock.Owner)
	if !known {
		if r.refresh(ctx) != nil {
			return true
		}
		m, known = r.member(lock.Owner)
	}
	return known && lock.Primary >= m.floor
}

// lowestFloor reads the leases afresh: an owner that joins later begins above own.
func (r *membership) lowestFloor(ctx context.Context, own Timestamp) (Timestamp, error) {
	err := r.refresh(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	for owner, m := range r.members {
		if owner != r.db.owner {
			own = min(own, m.floor)
		}
	}
	return own, err
}

// collector picks the process with the lowest owner. Two at once would only waste work.
func (r *membership) collector() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for owner := range r.members {
		if compareOwners(owner, r.db.owner) < 0 {
			return false
		}
	}
	return true
}

func (r *membership) othersWork() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.shares.workers, func(owner uuid.UUID) bool { return owner != r.db.owner })
}
