package page

import (
	"bytes"
	"net/http"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Table has a row for each node.
const Table = "pages"

// What the crawl keeps in a node's row.
var (
	Responses = percolator.ColumnOf[Response](Table, "version")
	Visits    = percolator.ColumnOf[Visit](Table, "visit")
	Summaries = percolator.ColumnOf[Summary](Table, "document")
	Pages     = percolator.ColumnOf[Page](Table, "state")
)

// Answer is the gist of the last lasting thing that a server said about a node.
type Answer struct {
	// AdmittedAt tells apart the node's spells in the crawl. An answer from an
	// earlier spell does not count until it has been revalidated.
	AdmittedAt percolator.Timestamp
	Outcome    fetch.Outcome // Failed if there have been only temporary failures
	Status     int
	Reason     string
	Location   string // where it redirects
	Content    Hash   // of the stored body, if there is one
	// Rendered is the hash of the page as a browser showed it, which is then what is parsed.
	Rendered Hash
}

// Wire implements the stored encoding, but for Rendered, which the records that hold an answer have at their ends.
func (a *Answer) Wire(c *wire.Codec) {
	wire.Int(c, &a.AdmittedAt)
	wire.Int(c, &a.Outcome)
	wire.Int(c, &a.Status)
	wire.String(c, &a.Reason)
	wire.String(c, &a.Location)
	wire.Array(c, a.Content[:])
}

// Response is an [Answer] with all else that reading it takes.
type Response struct {
	Answer
	ContentType string
	Fragment    string // of a redirect's location
	Probe       bool   // only its existence was checked
	Landing     Landing
	Header      Header
	// HasHeader is false for a body that was stored before headers were.
	HasHeader bool
	// SentBytes is the length of the body, if the page was rendered.
	SentBytes int
}

// ShownType returns the content type of what [Shown] gives.
func (r Response) ShownType() string {
	if r.Rendered.IsZero() {
		return r.ContentType
	}
	return "text/html; charset=utf-8"
}

// Source returns the hash that [Summary.Source] has. A field that is added later, and is zero, leaves it as it is.
func (r Response) Source() uint64 {
	r.AdmittedAt, r.Landing = 0, Landing{}
	return xxhash.Sum64(bytes.TrimRight(wire.Encode(&r), "\x00"))
}

// Landing is where a seed's own redirects lead.
type Landing struct {
	Hops    []string // from the seed itself to the end; empty for a page that was not fetched as a seed
	Sitemap bool     // the end is a sitemap
}

// Wire implements the stored encoding.
func (r *Response) Wire(c *wire.Codec) {
	r.Answer.Wire(c)
	wire.String(c, &r.ContentType)
	wire.String(c, &r.Fragment)
	wire.Bool(c, &r.Probe)
	wire.Slice(c, &r.Landing.Hops, wire.String)
	wire.Bool(c, &r.Landing.Sitemap)
	wire.Slice(c, (*[]HeaderField)(&r.Header), func(c *wire.Codec, f *HeaderField) {
		wire.String(c, &f.Name)
		wire.String(c, &f.Value)
	})
	wire.Bool(c, &r.HasHeader)
	wireOptionalHash(c, &r.Rendered)
	wire.Int(c, &r.SentBytes)
}

func wireOptionalHash(c *wire.Codec, h *Hash) {
	present := !h.IsZero()
	wire.Bool(c, &present)
	if present {
		wire.Array(c, h[:])
	}
}

// Header is the fields of a response that describe its page.
type Header []HeaderField

// HeaderField is one line of a [Header].
type HeaderField struct{ Name, Value string }

// keptHeaders leaves out all that may differ between two answers for an unchanged page.
var keptHeaders = []string{
	"Access-Control-Allow-Origin", "Content-Disposition", "Content-Language", "Content-Security-Policy", "Link", "Referrer-Policy",
	"Refresh", "Strict-Transport-Security", "X-Content-Type-Options", "X-Frame-Options", "X-Robots-Tag",
}

// With returns h with the fields that are worth keeping of a newer header in place of its own.
func (h Header) With(newer http.Header) (merged Header) {
	for _, name := range keptHeaders {
		for _, value := range newer[name] {
			merged = append(merged, HeaderField{name, value})
		}
		for _, field := range h {
			if field.Name == name && newer[name] == nil {
				merged = append(merged, field)
			}
		}
	}
	return merged
}

// HTTP returns the header in the standard library's form.
func (h Header) HTTP() http.Header {
	if len(h) == 0 {
		return nil
	}
	header := http.Header{}
	for _, field := range h {
		header.Add(field.Name, field.Value)
	}
	return header
}

// Visit is what changes with every fetch. Nothing watches it, so a page that has not changed wakes no one.
type Visit struct {
	Asked                percolator.Timestamp // the request was made after this
	FetchedAt, ChangedAt time.Time
	Validators           fetch.Validators
	Failure              Failure
	Interval             time.Duration
	Due, Filed           time.Time     // when to fetch again, and the entry in the schedule
	Elapsed              time.Duration // of the last download
	Busy                 bool          // the last two fetches both found a change
	IgnoredRobots        bool
	StagedIn             string // the site under whose review a newer answer waits
	Resources            Resources
}

// Resources are what a rendered page loaded.
type Resources []fetch.Resource

// Wire implements the stored encoding.
func (r *Resources) Wire(c *wire.Codec) {
	wire.Slice(c, (*[]fetch.Resource)(r), func(c *wire.Codec, file *fetch.Resource) {
		wire.String(c, &file.URL)
		wire.String(c, &file.ETag)
		wire.String(c, &file.LastModified)
		wire.Int(c, &file.Length)
		wire.Array(c, file.Content[:])
	})
}

// Failure is a temporary failure that has not passed yet.
type Failure struct {
	Reason  string // empty if there is no failure
	Status  int
	Lasting bool      // it has gone on for so long that the page is broken
	Since   time.Time // zero while the page has only gone unasked
	// NotAsked means that no request was made, and HostDown that none could have been answered.
	NotAsked, HostDown bool
	Wall               bool // the server turns robots away
}

// Wire implements the stored encoding.
func (v *Visit) Wire(c *wire.Codec) {
	wire.Int(c, &v.Asked)
	wire.Time(c, &v.FetchedAt)
	wire.Time(c, &v.ChangedAt)
	wire.String(c, &v.Validators.ETag)
	wire.String(c, &v.Validators.LastModified)
	wire.String(c, &v.Failure.Reason)
	wire.Int(c, &v.Failure.Status)
	wire.Bool(c, &v.Failure.Lasting)
	wire.Time(c, &v.Failure.Since)
	wire.Int(c, &v.Interval)
	wire.Time(c, &v.Due)
	wire.Time(c, &v.Filed)
	wire.Int(c, &v.Validators.Length)
	wire.Int(c, &v.Elapsed)
	for _, flag := range [...]*bool{&v.Failure.NotAsked, &v.Failure.HostDown, &v.Failure.Wall, &v.Busy, &v.IgnoredRobots} {
		wire.Bool(c, flag)
	}
	wire.String(c, &v.StagedIn)
	v.Resources.Wire(c)
}

// Wire implements the stored encoding.
func (f *Failure) Wire(c *wire.Codec) {
	wire.String(c, &f.Reason)
	wire.Int(c, &f.Status)
	wire.Time(c, &f.Since)
	for _, flag := range [...]*bool{&f.Lasting, &f.NotAsked, &f.HostDown, &f.Wall} {
		wire.Bool(c, flag)
	}
}
