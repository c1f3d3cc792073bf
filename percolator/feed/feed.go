// Package feed is an ordered, durable log that is written in the same transaction
// as the change that it tells of, and read by cursor.
//
// A writer cannot know its place in the order while it commits, and a reader who
// went by timestamps would skip an entry that commits late. So writers append
// unordered entries, without a conflict, and one observer numbers them. An entry
// comes after every entry that its writer could have seen.
package feed

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Feed names a log. Give its [Feed.Observer] to [percolator.Open].
type Feed struct {
	// Name names the observer and its table.
	Name string
	// Retention is how long entries are kept at least. They are dropped as new
	// ones arrive. Default: for ever.
	Retention time.Duration
}

// Cursor is an entry's place in the log. Entries are numbered from 1 without gaps.
type Cursor uint64

// Oldest stands for the cursor before the oldest entry that is still kept, so it
// never expires. Cursor 0, which is before the first entry, does.
const Oldest = ^Cursor(0)

// MaxEntry is the most bytes in an entry.
const MaxEntry = 16 << 20

// Entry is one record of the log.
type Entry struct {
	Cursor Cursor
	Time   time.Time // when it was numbered
	Data   []byte
}

var (
	// ErrExpired means that entries after a cursor have been dropped.
	ErrExpired = errors.New("the cursor has expired")
	// ErrUnknownCursor means that a cursor is past the end, as one from another store may be.
	ErrUnknownCursor = errors.New("the cursor is not from this feed")
)

const (
	pageEntries   = 128
	dropPages     = 256       // at most, in one run
	readBytes     = 256 << 10 // about what a reader takes from one snapshot
	entryOverhead = 64
	followPause   = 50 * time.Millisecond
)

// bounds is the log's head: it keeps the entries in (dropped, last].
type bounds struct {
	dropped, last Cursor
	oldest        time.Time
}

func (b *bounds) Wire(c *wire.Codec) {
	wire.Int(c, &b.dropped)
	wire.Int(c, &b.last)
	wire.Time(c, &b.oldest)
}

// page is entries numbered together. Its row is the cursor of its last.
type page struct {
	last    Cursor
	time    time.Time
	entries [][]byte
}

func (p *page) Wire(c *wire.Codec) {
	wire.Int(c, &p.last)
	wire.Time(c, &p.time)
	wire.Slice(c, &p.entries, wire.String)
}

func (c Cursor) row() string { return string(binary.BigEndian.AppendUint64(nil, uint64(c))) }

func (f Feed) head() percolator.Column { return percolator.Column{Table: f.Name} }

func (f Feed) bounds(s *percolator.Snapshot) (b bounds) {
	if value := s.Get(f.head().At("")); value != nil {
		s.Fail(wire.Decode(value, &b))
	}
	return b
}

func (f Feed) pagesAfter(s *percolator.Snapshot, after Cursor) iter.Seq[page] {
	return func(yield func(page) bool) {
		for _, value := range s.Scan(percolator.Table(f.Name).After(after.row())) {
			var p page
			s.Fail(wire.Decode(value, &p))
			if s.Err() != nil || !yield(p) {
				return
			}
		}
	}
}

// Append adds an entry to the log when tx commits.
func (f Feed) Append(tx *percolator.Tx, data []byte) {
	// An entry too large for its page would hold up all that follow it.
	if len(data) > MaxEntry {
		tx.Fail(fmt.Errorf("a feed entry of %d bytes is %w: the limit is %d", len(data), percolator.ErrTooLarge, MaxEntry))
	}
	tx.Send(f.Name, "", data)
}

// Observer returns the observer that numbers entries.
func (f Feed) Observer() percolator.Observer {
	return percolator.Observer{Name: f.Name, Receive: f.number, Reads: []percolator.Column{f.head()}, UncheckedReads: true}
}

func (f Feed) number(tx *percolator.Tx, _ string, entries [][]byte, _ bool) error {
	b, now := f.bounds(tx.Snapshot), time.Now()
	if f.Retention > 0 && now.Sub(b.oldest) > f.Retention {
		b.oldest = now
		pages := 0
		for p := range f.pagesAfter(tx.Snapshot, b.dropped) {
			pages++
			if pages > dropPages || now.Sub(p.time) <= f.Retention {
				b.oldest = p.time
				break
			}
			tx.Delete(f.head().At(p.last.row()))
			b.dropped = p.last
		}
	}
	for some := range slices.Chunk(entries, pageEntries) {
		b.last += Cursor(len(some))
		tx.Set(f.head().At(b.last.row()), wire.Encode(&page{b.last, now, some}))
	}
	tx.Set(f.head().At(""), wire.Encode(&b))
	return nil
}

// End returns the cursor of the newest entry that a snapshot has.
func (f Feed) End(s *percolator.Snapshot) Cursor { return f.bounds(s).last }

// Read yields the entries after a cursor, up to the present end of the log.
// An entry that it has yielded survives any crash. An error ends the sequence.
func (f Feed) Read(ctx context.Context, db *percolator.DB, after Cursor) iter.Seq2[Entry, error] {
	return f.read(ctx, db, after, false)
}

// Follow is like [Feed.Read], and then waits for new entries until ctx is done.
func (f Feed) Follow(ctx context.Context, db *percolator.DB, after Cursor) iter.Seq2[Entry, error] {
	return f.read(ctx, db, after, true)
}

func (f Feed) read(ctx context.Context, db *percolator.DB, after Cursor, follow bool) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		// Stopping at the first end seen keeps a busy writer from holding Read for ever.
		for cursor, firstEnd := after, Cursor(0); ; {
			entries, end, err := f.next(ctx, db, cursor)
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range entries {
				cursor = entry.Cursor
				if !yield(entry, nil) {
					return
				}
			}
			firstEnd = cmp.Or(firstEnd, end)
			if !follow && (len(entries) == 0 || cursor >= firstEnd) {
				return
			}
			if len(entries) == 0 || cursor == end {
				time.Sleep(followPause)
			}
		}
	}
}

// next takes a snapshot of its own, so that a slow reader holds nothing back.
func (f Feed) next(ctx context.Context, db *percolator.DB, after Cursor) (entries []Entry, end Cursor, err error) {
	err = db.View(ctx, func(s *percolator.Snapshot) error {
		b, size := f.bounds(s), 0
		if after == Oldest {
			after = b.dropped
		}
		end = b.last
		switch {
		case after > end:
			return fmt.Errorf("%w: %d is past its end, %d", ErrUnknownCursor, after, end)
		case after < b.dropped:
			return fmt.Errorf("%w: %d is before the oldest entry kept, %d", ErrExpired, after, b.dropped+1)
		case after == end:
			return nil
		}
		for p := range f.pagesAfter(s, after) {
			for i, data := range p.entries {
				if cursor := p.last - Cursor(len(p.entries)-1-i); cursor > after {
					entries = append(entries, Entry{cursor, p.time, data})
					size += entryOverhead + len(data)
				}
			}
			if size >= readBytes {
				break
			}
		}
		return nil
	})
	if err == nil && len(entries) > 0 {
		err = db.Sync(ctx)
	}
	return entries, end, err
}
