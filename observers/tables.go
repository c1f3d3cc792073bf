package observers

import (
	"time"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// pagesTable has a row for each node. Each column has one writer.
const pagesTable = "pages"

var (
	standings = newColumn[standing](pagesTable, "standing") // reach
	versions  = newColumn[version](pagesTable, "version")   // fetch
	visits    = newColumn[visit](pagesTable, "visit")       // fetch, and the schedule
	documents = newColumn[document](pagesTable, "document") // extract
	summaries = newColumn[summary](pagesTable, "state")     // state
)

// role is what the seeds and settings make of a node.
type role uint8

const (
	unknown role = iota
	outside
	skipped
	orphaned
	probed   // only checked to exist
	admitted // fetched and parsed
)

// standing is reach's decision about a node.
type standing struct {
	role    role
	depth   int // plus one; 0 if only sitemap entries lead to it
	reason  string
	sites   []string // whose scope it is in
	charged string   // the site whose page budget it draws on
	// admission differs for each spell in which the node is fetched. A version
	// from an earlier spell does not count until it has been revalidated.
	admission percolator.Timestamp
	duties
}

// duties is what a page's sites ask to have done with it.
type duties struct {
	seed, ignoreRobots, sitemaps, checkExternal, checkAssets bool
}

func (s standing) fetched() bool { return s.role >= probed }

func (s standing) reachable() bool { return s.role != unknown && s.role != orphaned }

func (s *standing) Wire(c *wire.Codec) {
	wire.Int(c, &s.role)
	wire.Int(c, &s.depth)
	wire.String(c, &s.reason)
	wire.Slice(c, &s.sites, wire.String)
	wire.String(c, &s.charged)
	wire.Int(c, &s.admission)
	s.duties.Wire(c)
}

func (d *duties) Wire(c *wire.Codec) {
	for _, flag := range []*bool{&d.seed, &d.ignoreRobots, &d.sitemaps, &d.checkExternal, &d.checkAssets} {
		wire.Bool(c, flag)
	}
}

// answer is the last lasting thing that a server said about a node.
type answer struct {
	admission percolator.Timestamp
	outcome   fetch.Outcome // Failed if there has been nothing but passing failures
	status    int
	reason    string
	location  string
	content   digest.Hash
}

func (a *answer) Wire(c *wire.Codec) {
	wire.Int(c, &a.admission)
	wire.Int(c, &a.outcome)
	wire.Int(c, &a.status)
	wire.String(c, &a.reason)
	wire.String(c, &a.location)
	wire.Array(c, a.content[:])
}

// version is an answer with what extract needs to read it.
type version struct {
	answer
	contentType string
	fragment    string // of a redirect's location
	probe       bool   // only its existence was checked
	landing     landing
}

// landing is where a seed's own redirects lead.
type landing struct {
	hops    []string // from the seed itself to the end; empty for a page that was not fetched as a seed
	sitemap bool     // the end is a sitemap
}

func (v *version) Wire(c *wire.Codec) {
	v.answer.Wire(c)
	wire.String(c, &v.contentType)
	wire.String(c, &v.fragment)
	wire.Bool(c, &v.probe)
	wire.Slice(c, &v.landing.hops, wire.String)
	wire.Bool(c, &v.landing.sitemap)
}

// counts reports whether the version is from the node's present spell in the crawl.
func (a answer) counts(s standing) bool { return s.fetched() && a.admission == s.admission }

// visit is what changes with every fetch. Nothing watches it, so a page that has not changed wakes no one.
type visit struct {
	asked                percolator.Timestamp // the request was made after this
	fetchedAt, changedAt time.Time
	etag, lastModified   string
	failure              failure
	failingSince         time.Time
	interval             time.Duration
	due, filed           time.Time // when to fetch again, and the entry in the schedule
}

// failure is a passing failure that has not passed yet.
type failure struct {
	reason  string
	status  int
	lasting bool // it has gone on for too long
}

func (v *visit) Wire(c *wire.Codec) {
	wire.Int(c, &v.asked)
	wire.Time(c, &v.fetchedAt)
	wire.Time(c, &v.changedAt)
	wire.String(c, &v.etag)
	wire.String(c, &v.lastModified)
	wire.String(c, &v.failure.reason)
	wire.Int(c, &v.failure.status)
	wire.Bool(c, &v.failure.lasting)
	wire.Time(c, &v.failingSince)
	wire.Int(c, &v.interval)
	wire.Time(c, &v.due)
	wire.Time(c, &v.filed)
}

// document is what extract makes of a version that counts.
type document struct {
	answer
	title       string
	text        digest.Hash // zero if the body is not text
	simhash     uint64
	outlinks    linkSet
	lostAnchors []string // in the page's links to itself
}

func (d *document) Wire(c *wire.Codec) {
	d.answer.Wire(c)
	wire.String(c, &d.title)
	wire.Array(c, d.text[:])
	wire.Int(c, &d.simhash)
	d.outlinks.Wire(c)
	wire.Slice(c, &d.lostAnchors, wire.String)
}

// linkSet stands for a set of keys.
type linkSet struct {
	count  int
	digest digest.Digest
}

func (l *linkSet) add(key digest.Hash) {
	l.count++
	l.digest.Add(key)
}

func (l *linkSet) remove(key digest.Hash) {
	l.count--
	l.digest.Sub(key)
}

func (l *linkSet) Wire(c *wire.Codec) {
	wire.Int(c, &l.count)
	wire.Array(c, l.digest[:])
}

// incoming is the fold of the links to a page.
type incoming struct {
	linkSet
	checked int // how many of them ask for an external page to be checked
}

func (in *incoming) Wire(c *wire.Codec) {
	in.linkSet.Wire(c)
	wire.Int(c, &in.checked)
}

// summary is a node's state, and what the reports and the feed were last told of it.
type summary struct {
	state  State
	reason string
	status int
	depth  int
	sites  []string
	feed   digest.Hash // what the feed knows its text to be; zero if it is not in the feed
	loop   []string    // its redirect loop
	// buckets are where the search for duplicates has it.
	buckets []string
	// lostAnchors is set if a link to the page itself has a missing anchor.
	lostAnchors bool
}

func (s *summary) Wire(c *wire.Codec) {
	wire.String(c, &s.state)
	wire.String(c, &s.reason)
	wire.Int(c, &s.status)
	wire.Int(c, &s.depth)
	wire.Slice(c, &s.sites, wire.String)
	wire.Array(c, s.feed[:])
	wire.Slice(c, &s.loop, wire.String)
	wire.Slice(c, &s.buckets, wire.String)
	wire.Bool(c, &s.lostAnchors)
}
