package percolator

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/percolator/percolator/wire"
)

// Observer is code that runs on a row after it changes. Set exactly one of Run,
// Receive and Perform. When work is waiting for several observers, those named
// earlier to [Open] mostly go first.
type Observer struct {
	// Name identifies the observer in the store.
	Name string
	// Watch lists the columns whose changes call Run. At most one run commits
	// for each change, and changes that come together share a run. An observer
	// that watches nothing is weak: only [Tx.Notify] wakes it.
	Watch []Column
	// RunOnDelete calls Run even for a cell that was set and deleted again since the
	// last run, which otherwise counts as no change. Set it if other rows read the
	// cell, and Run corrects them. A deletion may then be run on twice.
	RunOnDelete bool
	// Version is raised to run again on every row of the watched columns.
	Version int

	// Run brings what is derived from row up to date. It may be called again,
	// and may share tx with other rows, so it must have no effect outside tx.
	Run func(tx *Tx, row string) error
	// Receive is like Run, and takes what [Tx.Send] sent to row: each message
	// exactly once, after those that its sender could have seen. Many messages
	// come in bounded chunks, with more set on all but the last.
	Receive func(tx *Tx, row string, messages [][]byte, more bool) error
	// Perform takes messages outside any transaction, at least once and in any
	// order, for work that waits on the world. Calls have goroutines of their
	// own, a few at a time for one row. Rows that agree up to their first zero
	// byte go to the same process. Pass ctx to [DB.Update] to record results.
	Perform func(ctx context.Context, row string, messages [][]byte) error

	// Reads lists other columns that a run gets in its row, so that a shared
	// store can fetch them for many rows in one round trip.
	Reads []Column
	// ReadsCells is like Reads, for cells in other rows.
	ReadsCells func(row string) []Cell
	// Batch is the most rows that share a transaction. Default 256.
	Batch int
	// Serial runs one transaction at a time, for an observer whose runs would all conflict.
	Serial bool
	// Patience is how long rows may wait while their job, or on a shared store
	// their process, has work for observers without it. More changes then share a
	// run. Default: none.
	Patience time.Duration
	// Last holds a row back until no other kind of observer has work with any of its tags.
	Last bool
	// UncheckedReads lets a run commit although a cell that it got has changed
	// since. Set it only where that is known to be harmless: where the run locks
	// what it depends on, or every such change wakes the row again.
	UncheckedReads bool

	// With lists companions, which [Open] takes as if they followed this observer.
	With []Observer
	// Migrations bring the observer's stored data up to date.
	Migrations []Migration
}

type observer struct {
	Observer
	index                    int
	notifyTable, ackTable    string
	columns                  uint32 // a checksum of Watch
	runs, failures           atomic.Uint64
	hasParked, foundUnparked atomic.Bool
	notesChanged             atomic.Uint64 // the last one-step commit that sent or cleared any
	bookmarks                bookmarks
}

func (o Observer) validate() error {
	kinds := 0
	for _, set := range []bool{o.Run != nil, o.Receive != nil, o.Perform != nil} {
		if set {
			kinds++
		}
	}
	switch {
	case o.Name == "" || o.Name[0] == '_' || strings.Contains(o.Name, "\x00"):
		return fmt.Errorf("observer %q: a name must not be empty, begin with an underscore or hold a zero byte", o.Name)
	case kinds != 1:
		return fmt.Errorf("observer %q: set exactly one of Run, Receive and Perform", o.Name)
	case len(o.Watch) > 0 && o.Run == nil:
		return fmt.Errorf("observer %q: Watch needs Run", o.Name)
	}
	return nil
}

func newObserver(given Observer, index int) *observer {
	o := &observer{Observer: given, index: index, notifyTable: notifyPrefix + given.Name, ackTable: "_ack." + given.Name}
	o.columns = crc32.ChecksumIEEE(wire.Encode(&registration{watch: o.Watch}))
	o.Batch = cmp.Or(max(o.Batch, 0), 256)
	if o.Perform != nil {
		o.Batch = 1
	}
	return o
}

func withCompanions(observers []Observer) (all []Observer) {
	for _, o := range observers {
		all = append(append(all, o), withCompanions(o.With)...)
	}
	return all
}

func (db *DB) register(observers []Observer) error {
	observers = withCompanions(observers)
	for _, o := range observers {
		if err := o.validate(); err != nil {
			return err
		}
	}
	db.named, db.watchers = map[string]*observer{}, map[Column][]*observer{}
	for i, given := range append(observers, db.backfiller()) {
		if db.named[given.Name] != nil {
			return fmt.Errorf("two observers are named %q", given.Name)
		}
		o := newObserver(given, i)
		db.observers, db.named[o.Name] = append(db.observers, o), o
		for _, column := range o.Watch {
			db.watchers[column] = append(db.watchers[column], o)
		}
	}
	db.byTable = slices.SortedFunc(slices.Values(db.observers), func(a, b *observer) int { return strings.Compare(a.Name, b.Name) })
	return nil
}
