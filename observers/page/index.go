package page

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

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
	SiteReader
	JobReader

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

	// Reschedule applies [Paces] at once to the pages in a range of [Table].
	Reschedule(ctx context.Context, within percolator.Range) error
	// Post sends a body to a URL that the user named, and returns the status of the
	// answer. It follows no redirect, and its errors never hold the URL.
	Post(ctx context.Context, key string, header http.Header, body []byte) (status int, err error)

	// Start returns once the named feature has been run on every stored page. It
	// fetches nothing, and costs one look-up after the first time.
	Start(ctx context.Context, feature string) error
}

// Parser reads responses as the crawl does.
type Parser interface {
	// Reread parses any response that a page has given, by its site's present flags.
	Reread(r percolator.Reader, key string, response Response, body []byte) (Summary, *Document)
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
