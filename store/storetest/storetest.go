// Package storetest checks that an implementation keeps the contract of package store.
package storetest

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"example.com/percolator/store"
)

// Opener opens one and the same store each time that it is called. The suite
// closes the store before it calls again.
type Opener func() (store.Store, error)

// Run runs the suite. Each test calls create for a new, empty store. One that
// is a [store.Exclusive] is held to that contract too.
func Run(t *testing.T, create func(*testing.T) Opener) {
	for _, test := range []struct {
		name string
		run  func(*subject)
	}{
		{"ByteOrder", byteOrder},
		{"Paging", paging},
		{"Conditions", conditions},
		{"EmptyCalls", emptyCalls},
		{"CallersOwnResults", callersOwnResults},
		{"LargeBatches", largeBatches},
		{"LongKeys", longKeys},
		{"LargestValues", largestValues},
		{"RacingWriters", racingWriters},
		{"RacingTimestamps", racingTimestamps},
		{"Reopen", reopen},
		{"NewerFormat", newerFormat},
		{"ForeignRecords", foreignRecords},
		{"Model", model},
		{"CommitInOrder", commitInOrder},
		{"CommitIsAtomic", commitIsAtomic},
		{"Pin", pin},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := &subject{T: t, open: create(t)}
			t.Cleanup(s.close)
			s.must(s.reopen())
			test.run(s)
		})
	}
}

// The range of every key that the suite writes.
const first, last = "\x01", "\xff\xff\xff\xff"

// subject is a store under test. Its methods end the test on an error.
type subject struct {
	*testing.T
	open  Opener
	store store.Store
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) close() {
	if open := s.store; open != nil {
		s.store = nil
		s.must(open.Close())
	}
}

func (s *subject) reopen() error {
	s.close()
	opened, err := s.open()
	if err == nil {
		s.store = opened
	}
	return err
}

// apply makes writes that should all have the same outcome.
func (s *subject) apply(want store.Outcome, writes ...store.Write) {
	s.Helper()
	s.applyEach(slices.Repeat([]store.Outcome{want}, len(writes)), writes)
}

func (s *subject) applyEach(want []store.Outcome, writes []store.Write) {
	s.Helper()
	got, err := s.store.Apply(s.Context(), writes)
	s.must(err)
	if len(got) != len(want) {
		s.Fatalf("%d outcomes for %d writes", len(got), len(want))
	}
	for i, w := range writes {
		if got[i] != want[i] {
			s.Fatalf("write %d (key %.40q, value %.40q, expect %.40q, blind %t) has outcome %d, want %d",
				i, w.Key, w.Value, w.Expect, w.Blind, got[i], want[i])
		}
	}
}

// scan pages through [lo, hi), and checks the promises about each page.
func (s *subject) scan(r store.Reader, lo, hi string, limit int) (all []store.Record) {
	s.Helper()
	for {
		page, more, err := r.Scan(s.Context(), lo, hi, limit)
		s.must(err)
		if len(page) > limit || more && len(page) == 0 {
			s.Fatalf("Scan(%.40q, %.40q, %d) gave %d records and more=%t", lo, hi, limit, len(page), more)
		}
		all = append(all, page...)
		if !more {
			return all
		}
		lo = page[len(page)-1].Key + "\x00"
	}
}

// wantValues checks Get. A record with a nil value should be absent.
func (s *subject) wantValues(r store.Reader, want ...store.Record) {
	s.Helper()
	keys := make([]string, len(want))
	for i, record := range want {
		keys[i] = record.Key
	}
	values, err := r.Get(s.Context(), keys)
	s.must(err)
	if len(values) != len(keys) {
		s.Fatalf("%d values for %d keys", len(values), len(keys))
	}
	got := make([]store.Record, len(keys))
	for i, key := range keys {
		got[i] = store.Record{Key: key, Value: values[i]}
	}
	s.same(got, want)
}

// wantOnly checks by Get and by Scan that r holds these records and no others.
func (s *subject) wantOnly(r store.Reader, want ...store.Record) {
	s.Helper()
	s.wantValues(r, want...)
	s.same(s.scan(r, first, last, 1000), want)
}

func (s *subject) same(got, want []store.Record) {
	s.Helper()
	for i := range min(len(got), len(want)) {
		if g, w := got[i], want[i]; g.Key != w.Key || !bytes.Equal(g.Value, w.Value) || (g.Value == nil) != (w.Value == nil) {
			s.Fatalf("record %d is %.40q = %.40q, want %.40q = %.40q", i, g.Key, g.Value, w.Key, w.Value)
		}
	}
	if len(got) != len(want) {
		s.Fatalf("got %d records, want %d", len(got), len(want))
	}
}

func record(key, value string) store.Record { return store.Record{Key: key, Value: []byte(value)} }

// numbered returns n records in key order.
func numbered(prefix string, n int) []store.Record {
	records := make([]store.Record, n)
	for i := range records {
		records[i] = record(fmt.Sprintf("%s%06d", prefix, i), fmt.Sprint("value ", i))
	}
	return records
}

// inserts returns writes that create the records.
func inserts(records ...store.Record) []store.Write {
	writes := make([]store.Write, len(records))
	for i, r := range records {
		writes[i] = store.Write{Key: r.Key, Value: r.Value}
	}
	return writes
}
