package history

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// versions has a row for each version that has ended: its page's key, a zero byte and its end.
var versions = percolator.ColumnOf[version]("history versions", "")

func rowOf(key string, n uint64) string {
	return string(binary.BigEndian.AppendUint64(append([]byte(key), 0), n))
}

func splitRow(row string) (key string, n uint64) {
	if len(row) < 9 {
		return row, 0
	}
	return row[:len(row)-9], binary.BigEndian.Uint64([]byte(row[len(row)-8:]))
}

func rowsOf(table, key string) percolator.Range { return percolator.RowPrefix(table, key+"\x00") }

func nanos(t time.Time) uint64 { return uint64(t.UnixNano()) }

// version is what a page was for a time. In the zero version it had no answer, or was not in the index.
type version struct {
	facts
	stamp
}

func (v *version) Wire(c *wire.Codec) {
	wire.Record(c, &v.facts)
	wire.Record(c, &v.stamp)
}

// facts is what history follows of a page's state.
type facts struct {
	state            page.State
	status           int
	reason, location string
	answer           answerID // zero if it has no content
	content          uint64
	rendered         bool
	parts            partHashes
	reading          uint64 // the flags that parts goes by
}

func (f *facts) Wire(c *wire.Codec) {
	wire.String(c, &f.state)
	wire.Int(c, &f.status)
	wire.String(c, &f.reason)
	wire.String(c, &f.location)
	wire.Int(c, &f.answer)
	wire.Int(c, &f.content)
	for i := range f.parts {
		wire.Int(c, &f.parts[i])
	}
	wire.Int(c, &f.reading)
	wire.Bool(c, &f.rendered)
}

func factsOf(p *page.Page) facts {
	s := &p.Summary
	switch {
	case p.Leftover:
		return facts{state: p.State, reason: p.Reason}
	case p.Probed || s.Outcome == 0:
		return facts{}
	}
	f := facts{state: p.State, status: p.Status, reason: p.Reason, location: s.Location, parts: hashParts(s), reading: s.Reading}
	if p.Stale && p.State != page.Broken {
		f.reason = s.Reason // a failure that passes is no part of a version
	}
	if !s.Content.IsZero() {
		f.answer, f.content = idOf(s.Content, s.HasHeader, s.Source), page.ShortHash(s.Content)
		f.rendered = !s.Rendered.IsZero()
	}
	return f
}

// crawled reports whether the page was in the crawl, with an answer.
func (f facts) crawled() bool {
	return f.state != "" && f.state != page.Orphan && f.state != page.Skipped && f.state != page.External
}

// lacksHeader reports whether the body was stored by a release that kept no headers.
func (f facts) lacksHeader() bool { return f.answer != 0 && uint64(f.answer) == f.content }

// sameVersion reports whether two states differ only in how the page was read.
func (f facts) sameVersion(next facts) bool {
	return f.state == next.state && f.status == next.status && f.location == next.location && f.sameAnswer(next)
}

func (f facts) sameAnswer(next facts) bool {
	return f.content == next.content && (f.answer == next.answer || f.lacksHeader() || f.rendered != next.rendered)
}

// comparable reports whether it makes sense to say which parts differ.
func (f facts) comparable(next facts) bool {
	return f.answer != 0 && next.answer != 0 || f.location != "" && next.location != ""
}

// stamp is how a version began.
type stamp struct {
	start  time.Time
	job    uuid.UUID
	what   What
	writer uint32 // with start, its row in the log
}

func (s *stamp) Wire(c *wire.Codec) {
	wire.Time(c, &s.start)
	wire.Array(c, s.job[:])
	s.what.Wire(c)
	wire.Int(c, &s.writer)
}

func stampOf(p *page.Page) (s stamp, found bool) {
	note := p.Note(name)
	return s, len(note) > 0 && wire.Decode(note, &s) == nil
}

// presentOf returns the version that a stored state shows, if the page has ever had one.
func presentOf(p *page.Page) (v version, found bool) {
	v.stamp, found = stampOf(p)
	if i := slices.IndexFunc(p.Tracked, func(t page.Tracked) bool { return t.Feature == name }); i >= 0 && found {
		found = wire.Decode(p.Tracked[i].Value, &v.facts) == nil
	}
	return v, found
}

// Began tells the [page.Track] of a feature that needs this one how the page's present version began.
func Began(p *page.Page) (start time.Time, what What) {
	s, _ := stampOf(p)
	return s.start, s.what
}

func beginVersion(tx *percolator.Tx, p *page.Page, before, after facts) {
	old, found := stampOf(p)
	switch {
	case p.State == "", !found && after.state == "":
		return // it has been erased
	case found && before.sameVersion(after):
		if before.answer != after.answer {
			dropUnusedAnswers(tx, p.Node, after.answer)
		}
		return
	}
	// Whole microseconds, so that a time that was printed names its version.
	next := stamp{start: time.Now().Truncate(time.Microsecond), job: page.JobOf(tx), writer: writerOf(tx)}
	if found {
		if !next.start.After(old.start) {
			next.start = old.start.Add(time.Microsecond) // another process's clock is ahead
		}
		next.what = whatDiffers(tx, p, before, after)
		versions.Set(tx, rowOf(p.Node, nanos(next.start)), version{before, old})
	} else if begins := horizon.Get(tx, ""); !begins.IsZero() {
		if answered := page.Visits.Get(tx, p.Node).ChangedAt; answered.Before(begins) {
			next.start = begins.Truncate(time.Microsecond) // it is older than the history
		}
	}
	log(tx, p.Node, next, found)
	p.SetNote(name, wire.Encode(&next))
}

func whatDiffers(tx *percolator.Tx, p *page.Page, before, after facts) What {
	if !before.comparable(after) || before.answer != 0 && before.sameAnswer(after) {
		return nil
	}
	if before.answer != 0 && (before.reading != after.reading || before.lacksHeader() || before.rendered != after.rendered) {
		// If a body is damaged, the crawl goes on with the hashes that it has.
		if old, next, err := readAlike(tx, p.Parser, p.Node, version{facts: before}, version{facts: after}); err == nil {
			before.parts, after.parts = hashParts(&old.summary), hashParts(&next.summary)
		}
	}
	return before.parts.against(after.parts)
}

// versionAt returns what a page was at a time. The zero version means that it was not there, or that this is not kept.
func versionAt(r percolator.Reader, key string, t time.Time) version {
	v, _ := presentOf(new(page.Pages.Get(r, key)))
	if v.start.After(t) {
		for _, v = range versions.Scan(r, rowsOf(versions.Table, key).After(rowOf(key, uint64(max(t.UnixNano(), 0))))) {
			break
		}
	}
	if v.start.After(t) {
		return version{}
	}
	return v
}

// FirstJob returns the job that found the oldest version of a page that is kept, or [uuid.Nil].
func FirstJob(r percolator.Reader, key string) uuid.UUID {
	for _, v := range versions.Scan(r, rowsOf(versions.Table, key)) {
		return v.job
	}
	s, _ := stampOf(new(page.Pages.Get(r, key)))
	return s.job
}
