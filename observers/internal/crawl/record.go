package crawl

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// record commits the results of fetches from one host, and releases them.
func (c *Crawler) record(ctx context.Context, results []*result) error {
	nodes, ahead := make([]string, len(results)), make(readAhead, len(results))
	for i, r := range results {
		defer r.Release()
		nodes[i] = r.request.node
		ahead[nodes[i]] = r.read
		// No job waits for a scheduled fetch, but a site's jobs do wait for what one sets off.
		if r.scheduled {
			ctx = percolator.WithTags(ctx, jobs.ScheduledTags(cmp.Or(r.decision.site(), urlkey.Origin(page.KeyOf(nodes[i]))))...)
		}
	}
	// On a shared store the commit mostly waits.
	if !c.DB.Remote() {
		if err := c.processors.Acquire(ctx, 1); err != nil {
			return err
		}
		defer c.processors.Release(1)
	}
	return c.DB.UpdateNoSync(ahead.in(ctx), func(tx *percolator.Tx) error {
		tx.PrefetchRows(nodes, fetchReads...)
		now := time.Now()
		for _, r := range results {
			c.recordOne(tx, r, now)
			if r.read != nil || r.next.Content.IsZero() {
				tx.RunNow(extractName, r.request.node)
			}
		}
		return nil
	})
}

func (c *Crawler) recordOne(tx *percolator.Tx, r *result, now time.Time) {
	node := r.request.node
	old, v := page.Responses.Get(tx, node), page.Visits.Get(tx, node)
	switch {
	case decisions.Get(tx, node).admittedAt != r.decision.admittedAt:
		return // reach has asked again if it still wants the page
	case r.Withdrawn:
		postpone(tx, r.request)
		return
	case v.Asked != r.visit.Asked && r.satisfiedBy(v, old):
		return // another fetch, at least as new, got there first
	case old.Answer != r.response.Answer:
		request{node: node, since: r.since}.send(tx) // it was about an answer that has been replaced
		return
	}
	v.Asked = r.asked
	failure := v.Failure
	if r.Outcome == fetch.Failed {
		c.replaceResponse(tx, node, old, r.next, nil)
		c.noteFailure(&v, r, now)
	} else if !c.stage(tx, r, old, &v, now) {
		c.accept(tx, node, old, r.answer(v), &v, now)
	}
	if v.Failure != failure {
		tx.Notify(stateName, node)
	}
	if r.RetryAt.IsZero() {
		c.pace(tx, node, r.decision.sites, &v, now)
	}
	schedule(tx, node, &v)
	page.Visits.Put(tx, node, v)
}

// fetched is a lasting answer with all that is needed to store it.
type fetched struct {
	response      page.Response
	packed        []byte
	validators    fetch.Validators
	elapsed       time.Duration
	ignoredRobots bool
	resources     page.Resources
}

func (r *result) answer(v page.Visit) fetched {
	f := fetched{r.next, r.packed, r.Validators, max(r.Elapsed, 1), r.decision.flags.IgnoreRobots, r.Resources}
	if r.Outcome == fetch.Unchanged {
		f.validators, f.elapsed = v.Validators, v.Elapsed
	}
	return f
}

// accept stores a lasting answer. The caller stores the visit.
func (c *Crawler) accept(tx *percolator.Tx, node string, old page.Response, f fetched, v *page.Visit, now time.Time) {
	if v.StagedIn != "" {
		unstage(tx, node, v)
	}
	c.replaceResponse(tx, node, old, f.response, f.packed)
	old.AdmittedAt = f.response.AdmittedAt
	changed := old.Answer != f.response.Answer
	v.Interval = c.nextInterval(*v, changed, now)
	v.Due = now.Add(c.jitter(v.Interval))
	v.Busy = changed && !v.FetchedAt.IsZero()
	v.Failure, v.FetchedAt = page.Failure{}, now
	v.Validators, v.Elapsed, v.IgnoredRobots, v.Resources = f.validators, f.elapsed, f.ignoredRobots, f.resources
	if changed {
		v.ChangedAt = now
	}
}

func (c *Crawler) replaceResponse(tx *percolator.Tx, node string, old, next page.Response, packed []byte) {
	if page.Responses.Replace(tx, node, old, next) && page.IsPage(node) {
		for _, f := range c.Features {
			if f.OnResponse != nil && IsActive(tx, f) {
				f.OnResponse(tx, node, old, next, packed)
			}
		}
	}
	switch {
	case sameBody(next, old):
	case next.Content.IsZero():
		tx.Delete(page.Bodies.At(node))
	default:
		tx.Set(page.Bodies.At(node), packed)
	}
	if len(old.Landing.Hops)+len(next.Landing.Hops) == 0 {
		return
	}
	if seed, ok := sites.Seeds.Find(tx, node); ok {
		replaceSeed(tx, node, seed, sites.NewSeed(node, seed.Scope, next.Landing.Hops))
	}
}

// noteFailure lets a page answer for itself: only its own failures age it into being broken.
func (c *Crawler) noteFailure(v *page.Visit, r *result, now time.Time) {
	f := page.Failure{Reason: r.Reason, Status: r.Status, Since: v.Failure.Since, NotAsked: r.NotAsked, HostDown: r.HostDown, Wall: r.Wall}
	if f.Since.IsZero() && (!f.NotAsked || f.HostDown) {
		f.Since = now.UTC()
	}
	f.Wall = f.Wall || f.NotAsked && !f.HostDown && v.Failure.Wall
	outsideWall := f.Wall && len(r.decision.sites) == 0
	switch {
	case f.NotAsked && v.Failure.Lasting:
		f = v.Failure
	case !f.NotAsked && !outsideWall && now.Sub(f.Since) >= c.BrokenAfter:
		f.Lasting, f.Reason = true, fmt.Sprintf("%s, since %s", f.Reason, f.Since.Format(time.DateOnly))
	}
	v.Failure = f
	if r.NotAsked && !r.RetryAt.IsZero() {
		// The schedule's fetch waits for the host's turn, so it had better be early.
		v.Due = r.RetryAt.Add(-c.tick())
	} else {
		v.Due = c.retryTime(cmp.Or(f.Since, now), r.RetryAt, now)
	}
}
