// Package page is what a feature of the web index is written against: the
// [Feature] type, and all that the crawl knows of a page.
//
// A page is named by its key, which is its URL in one spelling. The crawl keeps
// three things for it, each derived from the one before:
//
//   - its [Response], which is what the server last said, with the body;
//   - its [Summary], which is what parsing that body gave, with its links;
//   - its [Page], which is its state in the index.
//
// Features read these, and never write them.
package page

import (
	"context"

	"example.com/percolator/observers/api"
	"example.com/percolator/percolator"
)

// Feature is one thing that the index keeps and reports. Only Name is required.
//
// Its hooks run inside the crawl's own transactions, so they must be cheap and
// have no effect outside the transaction. Work that folds many pages belongs in
// an observer, to which a hook sends messages.
type Feature struct {
	// Name identifies the feature in the store. Doc says in a sentence what it keeps.
	Name, Doc string
	// Needs lists the features whose tables it reads. They come along with it.
	Needs []*Feature
	// Version is raised to run Extract and Track again on every stored page, as
	// happens when the feature is first added. Nothing is fetched for that.
	Version int
	// OnFirstUse leaves the hooks idle until [Index.Start] is first called for
	// the feature, so that a crawl does not pay for what nobody asks.
	OnFirstUse bool
	// Flags are settings of a site, which `ingest` takes and [Document.Flags] gives.
	Flags []Flag

	// OnResponse is called before a page's response is replaced, while [Body] still gives the old body.
	// If the content or its rendering is new, packed is the new body as [Compress] makes it.
	OnResponse func(tx *percolator.Tx, key string, before, after Response, packed []byte)
	// OnSummary is called before a node's summary, links and extracted values are replaced.
	OnSummary func(tx *percolator.Tx, node string, before, after *Summary)
	// Extract keeps a value from each parsed document. See [Extract].
	Extract Extractor
	// Track follows a part of each page's state. See [Track].
	Track Tracker
	// OnInlinks is called with the links that a page has gained and lost. It is told
	// only of those that change once the feature has been added.
	OnInlinks func(tx *percolator.Tx, key string, added, removed []Link)
	// InlinkReads lists the columns that OnInlinks reads in the page's row, to fetch them ahead.
	InlinkReads []percolator.Column
	// Observers returns the feature's own observers.
	Observers func(Index) []percolator.Observer
	// Serve is work that the daemon does until ctx is done.
	Serve func(ctx context.Context, ix Index) error
	// AfterJob is called by whoever has waited for a job, before its outcome is read.
	// With no daemon, it is the feature's only turn to do what Serve would.
	AfterJob func(ctx context.Context, ix Index, job Settled) error
	// Migrations bring its stored data up to date, before any observer runs.
	Migrations []percolator.Migration
	// Notices returns what `status` and a job's closing summary should say unasked, about
	// the given sites or the whole index. Its cost must not grow with their pages.
	Notices func(s *percolator.Snapshot, sites []Site) []Notice

	// Describe fills in the feature's part of a page's record.
	Describe func(s *percolator.Snapshot, p *Page, record *Record)
	// RecordReads lists the columns that Describe reads in the page's row, to fetch them ahead.
	RecordReads []percolator.Column
	// Text gives the text of a body that is no HTML or plain text, or "" if it does not know the type.
	Text func(ctx context.Context, ix Index, contentType string, body []byte) (string, error)
	// Operations are its routes and commands.
	Operations []Operation

	// Erase deletes what the feature keeps of a page that is being forgotten.
	// Extract and Track take back their own values.
	Erase func(tx *percolator.Tx, key string)
	// AfterErase is called once orphans have been forgotten, for what the feature keeps outside the store.
	AfterErase func(ctx context.Context, ix Index) error
	// Tables lists the derived tables that `verify` compares, whole, with what Verify expects.
	Tables []string
	// Verify works out what the feature's tables should hold. Extract and Track are checked without it.
	Verify func(*Check)
}

// Flag is a setting of a site that a feature declares.
type Flag struct {
	api.Param
	// Check refuses a bad value, with the cause.
	Check func(value string) error
}

// Notice is something that needs a user's attention.
type Notice struct {
	Subject string `json:"subject"` // such as a site
	Text    string `json:"text"`
}
