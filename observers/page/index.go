package page

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"net/http"
	"time"

	"example.com/percolator/observers/api"
	"example.com/percolator/percolator"
)

var (
	// ErrNotFound means that the index has no such page, seed, site, job or path.
	ErrNotFound = errors.New("not found")
	// ErrInvalid means that a request makes no sense whatever the index holds.
	ErrInvalid = errors.New("invalid request")
)

// Index is the index as a feature sees it. Every URL may be given as people type it.
type Index interface {
	DB() *percolator.DB
	Settings() Settings
	Log() *slog.Logger

	// ViewSite runs a query about the site that has url, or about all sites if url is empty.
	ViewSite(ctx context.Context, url string, query func(*percolator.Snapshot, Selection) error) error
	// ViewPage runs a query about a page that the index knows.
	ViewPage(ctx context.Context, url string, query func(s *percolator.Snapshot, key string) error) error
	// Key returns the key of a page that the index knows.
	Key(s *percolator.Snapshot, url string) (string, error)
	// Record returns a page's record, with every feature's part.
	Record(s *percolator.Snapshot, key string) Record
	// Document parses a page's stored body again, and lists each link with its
	// own text and position. It returns nil for a page that has no body.
	Document(s *percolator.Snapshot, key string) *Document
	Parser
	// TextOf returns the visible text of a body, as `cat --text` prints it.
	TextOf(ctx context.Context, key, contentType string, body []byte) ([]byte, error)

	// Outage says why a site is down or held, if it is.
	Outage(r percolator.Reader, site string) Outage
	// Reschedule applies [Paces] at once to the pages in a range of [Table].
	Reschedule(ctx context.Context, within percolator.Range) error
	// Post sends a body to a URL that the user named, and returns the status of the
	// answer. It follows no redirect, and its errors never hold the URL.
	Post(ctx context.Context, key string, header http.Header, body []byte) (status int, err error)

	// Sites yields the sites of a selection.
	Sites(r percolator.Reader, in Selection) iter.Seq[Site]
	// Lapse returns why the index cannot speak for a site as a whole, or nil if it can.
	Lapse(r percolator.Reader, site string) *Lapse

	// Start returns once the named feature has been run on every stored page. It
	// fetches nothing, and costs one look-up after the first time.
	Start(ctx context.Context, feature string) error
}

// Parser reads responses as the crawl does.
type Parser interface {
	// Reread parses any response that a page has given, by its site's present flags.
	Reread(r percolator.Reader, key string, response Response, body []byte) (Summary, *Document)
}

// Outage is why a site cannot be crawled. It is zero for one that can.
type Outage struct {
	Cause string
	Held  bool
	Since time.Time
}

// Settings are those of the process that features may need.
type Settings struct {
	// FeedRetention is how long changes are kept. Default: for ever.
	FeedRetention time.Duration
	// HistoryRetention is how long a version is kept after the next has replaced it. Default: for ever.
	HistoryRetention time.Duration
	// CacheDir is a folder for files that can be made again from the store. Default: none are kept.
	CacheDir string
}

// Site is a site, with the flags that say how much of it is checked.
type Site struct {
	Name                       string
	CheckExternal, CheckAssets bool
	Held                       bool
}

// Lapse is an [Outage] that takes in most of a site, and not only a seed.
type Lapse struct {
	Seed, Reason string
	Since        time.Time
}

// Selection is the part of the index that a query is about: some sites, or all.
type Selection interface {
	// Contains reports whether a key is in the scope of those sites.
	Contains(key string) bool
	// Ranges returns, in order, ranges of a table that between them have each
	// selected key's row once. They may have other rows too.
	Ranges(r percolator.Reader, table string) []percolator.Range
}

// Scan yields the selected pages' values in a column whose rows are keys, in order.
func Scan[T any](r percolator.Reader, in Selection, column percolator.TypedColumn[T]) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, within := range in.Ranges(r, column.Table) {
			for key, v := range column.Scan(r, within) {
				if in.Contains(key) && !yield(key, v) {
					return
				}
			}
		}
	}
}

// Emitter passes results on until it meets an error, which it leaves in the
// snapshot. So nothing made from a failed read is ever emitted.
func Emitter[T any](r percolator.Reader, emit func(T) error) func(T) bool {
	return func(v T) bool {
		if r.Err() == nil {
			r.Fail(emit(v))
		}
		return r.Err() == nil
	}
}

// PrefetchRows is how many rows a long read should ask a shared store for at once.
const PrefetchRows = 256

// Rows returns the first rows of a range whose rows have one cell each.
func Rows(r percolator.Reader, within percolator.Range, limit int) (rows []string) {
	for cell := range r.Scan(within) {
		if rows = append(rows, cell.Row); len(rows) == limit {
			break
		}
	}
	return rows
}

// NewProgress returns a function that counts the pages of some work, and logs them now and then if that takes long.
func NewProgress(ix Index, work string) func(pages int) {
	done, logged := 0, time.Now()
	return func(pages int) {
		if done += pages; time.Since(logged) > 2*time.Second {
			ix.Log().Info(work, "pages", done)
			logged = time.Now()
		}
	}
}

// NoText returns the error for a page whose text is asked for, and that has none.
func NoText(key, why string) error {
	return api.Errorf(api.CodeNotFound, "'percolator show URL' describes the page; one that scripts draw needs 'ingest --render'", "%s has no text: %s", key, why)
}
