package crawl

import (
	"context"
	"slices"
	"time"

	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// A 404, a login wall or a maintenance page must not empty an index. But answers
// commit one by one, and the first bad one looks like any deleted page. So:
//
//  1. An answer that takes content or a shortest path away is staged, not stored.
//     Once a seed's answer looks like an outage, so is every other change of its site.
//  2. When the job has nothing else to do, the site is reviewed. Mostly too few
//     pages hang from the staged answers to matter, and they are released.
//  3. Otherwise a survey crawls the site as it answers now, storing nothing. If
//     most pages are lost and few take their place, the site is held: the answers stay staged.
//  4. The hold ends when the site answers well again, when it has lasted long
//     enough, or when a job accepts it.
//
// The schedule sees one page at a time, so its review first asks the seeds and a
// few neighbours. If those look bad too, it leaves the verdict to a recheck of the whole site.

// reviews has a row for each site that is suspect, held, or owed a recheck.
var reviews = percolator.ColumnOf[review]("reviews", "")

type review struct {
	suspect   bool
	heldSince time.Time
	reason    string // why it is held
	// recheckAt is when the daemon should refresh the site, and lastRecheck the job that last did.
	recheckAt   time.Time
	lastRecheck [16]byte
}

func (r *review) Wire(c *wire.Codec) {
	wire.Bool(c, &r.suspect)
	wire.Time(c, &r.heldSince)
	wire.String(c, &r.reason)
	wire.Time(c, &r.recheckAt)
	wire.Array(c, r.lastRecheck[:])
}

// open reports whether all of the site's changes are staged.
func (r review) open() bool { return r.suspect || !r.heldSince.IsZero() }

// Hold is why a site keeps its last good state.
type Hold struct {
	Site   string    `json:"site"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"` // when the loss takes effect, if it lasts
	Reason string    `json:"reason"`
}

// HoldOf returns a site's hold, or nil if it is not held.
func (c *Crawler) HoldOf(r percolator.Reader, site string) *Hold {
	return c.hold(site, reviews.Get(r, site))
}

// Holds returns the sites that are held.
func (c *Crawler) Holds(r percolator.Reader) (holds []Hold) {
	for site, review := range reviews.Scan(r, percolator.Table(reviews.Table)) {
		if hold := c.hold(site, review); hold != nil {
			holds = append(holds, *hold)
		}
	}
	return holds
}

func (c *Crawler) hold(site string, r review) *Hold {
	if r.heldSince.IsZero() {
		return nil
	}
	return &Hold{site, r.heldSince, r.heldSince.Add(c.Hold), r.reason}
}

// round says what a review has asked the site already.
type round uint8

const (
	fresh     round = iota
	sampled         // the seeds and a few neighbours
	confirmed       // all the staged pages, once more
)

// deferred is what waits for its job's other work: a site's review, or a request that was withdrawn.
type deferred struct {
	Site    string
	Round   round
	Request request
}

func requestReview(tx *percolator.Tx, site string, r round) {
	sendByJob(tx, resumeName, site, deferred{Site: site, Round: r})
}

func postpone(tx *percolator.Tx, r request) {
	r.thenSite = ""
	sendByJob(tx, resumeName, "", deferred{Request: r})
}

// reviewTask is a review with what its job makes of it.
type reviewTask struct {
	Site              string
	Round             round
	Scheduled, Accept bool
}

func (c *Crawler) resume(d deferred, tx *percolator.Tx) {
	if d.Site != "" {
		job, ofJob := jobs.Of(tx)
		sendByJob(tx, reviewName, d.Site, reviewTask{d.Site, d.Round, !ofJob, job.Accept})
		return
	}
	c.retire(tx, d.Request.node)
	if decisions.Get(tx, d.Request.node).fetched() {
		d.Request.insist = true
		d.Request.send(tx)
	}
}

// reviewAll reviews one site for one job, however many of its answers asked for that.
func (c *Crawler) reviewAll(ctx context.Context, _ string, messages [][]byte) error {
	tasks, err := decodeAll[reviewTask](messages)
	if err != nil || len(tasks) == 0 {
		return err
	}
	task := slices.MaxFunc(tasks, func(a, b reviewTask) int { return int(a.Round) - int(b.Round) })
	var f findings
	if err := c.DB.View(ctx, func(s *percolator.Snapshot) error { f = c.examine(s, task.Site); return nil }); err != nil {
		return err
	}
	held := !f.heldSince.IsZero()
	switch {
	case len(f.nodes) == 0 && !task.Scheduled, !f.exists, task.Accept:
	case task.Scheduled && (held || f.large || len(f.gone) >= manyGone):
		return c.update(ctx, func(tx *percolator.Tx) { requestRecheck(tx, task.Site, time.Now()) })
	case task.Scheduled && task.Round == fresh && (f.replaced || f.gone != nil):
		return c.update(ctx, func(tx *percolator.Tx) { sample(tx, task.Site, f.gone) })
	case held && time.Since(f.heldSince) >= c.Hold:
	case f.large:
		reason, err := c.survey(ctx, task.Site, f)
		if err != nil {
			return err
		}
		if reason != "" {
			return c.update(ctx, func(tx *percolator.Tx) { holdSite(tx, task.Site, reason) })
		}
		fallthrough
	default:
		if held && task.Round != confirmed {
			return c.confirm(ctx, task.Site, f.nodes)
		}
	}
	return c.release(ctx, task.Site, f.nodes)
}

func (c *Crawler) update(ctx context.Context, change func(*percolator.Tx)) error {
	return c.DB.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		change(tx)
		return nil
	})
}

// findings sum up a site's staged answers.
type findings struct {
	review
	exists          bool
	size            int
	nodes, gone     []string
	replaced, large bool
}

func (c *Crawler) examine(s *percolator.Snapshot, site string) findings {
	f := findings{review: reviews.Get(s, site), exists: sites.Read(s, site).Exists()}
	f.size, _ = c.Size(s, site)
	var roots []string
	for cell, value := range s.Scan(percolator.Row(stagedTable, site)) {
		node := cell.Column
		entry := stagedAt(node).Decode(s, site, value)
		f.nodes, roots = append(f.nodes, node), append(roots, entry.roots(node)...)
		f.replaced = f.replaced || entry.replaced
		if entry.gone {
			f.gone = append(f.gone, node)
		}
	}
	f.large = isLargeLoss(s, f.size, roots)
	return f
}

// The schedule's review asks so many seeds and neighbours, and wants a recheck if so many pages are gone.
const (
	sampleSize = 8
	manyGone   = 4
)

// sample asks a site's first seeds, and the good pages that follow one that is gone.
func sample(tx *percolator.Tx, site string, gone []string) {
	asked := 0
	for seed := range sites.SeedsOf(tx, site) {
		request{node: seed}.send(tx)
		asked++
		if asked == sampleSize/2 {
			break
		}
	}
	if gone != nil {
		all := sites.Named(tx, site).Ranges(tx, page.Table)
		for _, within := range all {
			asked = askGoodPages(tx, within.After(gone[0]), asked)
		}
		for _, within := range all {
			asked = askGoodPages(tx, within.Before(gone[0]), asked)
		}
	}
	requestReview(tx, site, sampled)
}

func askGoodPages(tx *percolator.Tx, within percolator.Range, asked int) int {
	for key, p := range page.Pages.Scan(tx, within) {
		if asked >= sampleSize {
			break
		}
		if p.State == page.OK {
			request{node: key}.send(tx)
			asked++
		}
	}
	return asked
}

func holdSite(tx *percolator.Tx, site, reason string) {
	r := reviews.Get(tx, site)
	if r.heldSince.IsZero() {
		r.heldSince = time.Now()
	}
	r.suspect, r.reason = false, reason
	reviews.Put(tx, site, r)
}

// confirm asks again for the staged pages of a site that is recovering, since some may have answered before it did.
func (c *Crawler) confirm(ctx context.Context, site string, nodes []string) error {
	now := time.Now()
	for some := range slices.Chunk(nodes, sweepStep) {
		err := c.update(ctx, func(tx *percolator.Tx) {
			for _, node := range some {
				request{node: node, since: now}.send(tx)
			}
		})
		if err != nil {
			return err
		}
	}
	return c.update(ctx, func(tx *percolator.Tx) { requestReview(tx, site, confirmed) })
}

// release ends a review, and stores the answers that waited for it.
func (c *Crawler) release(ctx context.Context, site string, nodes []string) error {
	err := c.update(ctx, func(tx *percolator.Tx) {
		old := reviews.Get(tx, site)
		if !old.heldSince.IsZero() {
			sweep{lost: true}.startOnSite(tx, site)
		}
		reviews.Replace(tx, site, old, review{recheckAt: old.recheckAt, lastRecheck: old.lastRecheck})
	})
	for len(nodes) > 0 && err == nil {
		released := 0
		err = c.update(ctx, func(tx *percolator.Tx) { released = c.releaseSome(tx, site, nodes) })
		nodes = nodes[released:]
	}
	return err
}

// releaseSome stores as many of the first answers as suit one transaction, and returns how many.
func (c *Crawler) releaseSome(tx *percolator.Tx, site string, nodes []string) (released int) {
	nodes = nodes[:min(len(nodes), recordGroup)]
	tx.PrefetchRows(nodes, fetchReads...)
	for size := 0; released < len(nodes) && size < recordBytes; released++ {
		node := nodes[released]
		entry, waits := stagedAt(node).Find(tx, site)
		if !waits {
			continue
		}
		entry.packed = tx.Get(stagedBodies.At(node))
		size += len(entry.packed)
		v := page.Visits.Get(tx, node)
		if v.Failure.Reason != "" {
			tx.Notify(stateName, node)
		}
		c.accept(tx, node, page.Responses.Get(tx, node), entry.fetched, &v, time.Now())
		c.pace(tx, node, decisions.Get(tx, node).sites, &v, v.FetchedAt)
		schedule(tx, node, &v)
		page.Visits.Put(tx, node, v)
	}
	return released
}
