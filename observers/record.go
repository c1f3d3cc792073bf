package observers

import (
	"context"
	"fmt"
	"time"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/percolator"
)

// record commits the results of fetches from one host.
func (ix *Index) record(ctx context.Context, results []*result, scheduled bool) error {
	nodes := make([]string, len(results))
	for i, r := range results {
		nodes[i] = r.node
	}
	// No job waits for a scheduled fetch, but a site's jobs do wait for what one sets off.
	if scheduled {
		ctx = percolator.WithTags(ctx, backgroundTags(results)...)
	}
	return ix.db.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		tx.PrefetchRows(nodes, standings.Column, versions.Column, visits.Column, seeds.Column)
		for _, r := range results {
			ix.recordOne(tx, r, time.Now())
		}
		return nil
	})
}

func (ix *Index) recordOne(tx *percolator.Tx, r *result, now time.Time) {
	node := r.node
	old, v := versions.get(tx.Snapshot, node), visits.get(tx.Snapshot, node)
	switch {
	case standings.get(tx.Snapshot, node).admission != r.standing.admission:
		return // reach has asked again if it still wants the page
	case v.asked != r.visit.asked && r.satisfiedBy(v, old):
		return // another fetch, at least as new, got there first
	case old.content != r.version.content:
		requestFetch(tx, node, r.since) // the answer was about content that has been replaced
		return
	}
	next := r.nextVersion(old)
	versions.replace(tx, node, old, next)
	if next.content != old.content {
		put(tx, bodies.At(node), r.packed)
	}
	if r.isSeed {
		if s, ok := seeds.find(tx.Snapshot, node); ok {
			replaceSeed(tx, node, s, newSeed(node, s.scope, next.landing.hops))
		}
	}

	before := v.failure
	old.admission = next.admission
	ix.noteVisit(&v, r, old.answer != next.answer, now)
	if v.failure != before {
		tx.Notify(stateName, node)
	}
	schedule(tx, node, &v)
	visits.set(tx, node, v)
}

func (r *result) nextVersion(old version) version {
	next := version{answer: answer{outcome: r.Outcome}, landing: r.landing}
	switch r.Outcome {
	case fetch.Unchanged:
		next = old
		next.landing = r.landing
	case fetch.Failed:
		// What a check said of a page is no version of it, nor the other way about.
		if good := old.outcome == fetch.OK || old.outcome == fetch.Redirect; good && old.probe == (r.standing.role == probed) {
			next = old
		}
	default:
		next.status, next.reason, next.location = r.Status, r.Reason, r.Location
		next.content, next.contentType, next.fragment = r.content, r.ContentType, r.Fragment
	}
	next.admission, next.probe = r.standing.admission, r.standing.role == probed
	return next
}

func (ix *Index) noteVisit(v *visit, r *result, changed bool, now time.Time) {
	v.asked = r.asked
	if r.Outcome == fetch.Failed {
		if v.failingSince.IsZero() {
			v.failingSince = now
		}
		v.failure = failure{reason: r.Reason, status: r.Status, lasting: now.Sub(v.failingSince) >= ix.options.BrokenAfter}
		if v.failure.lasting {
			v.failure.reason = fmt.Sprintf("%s, since %s", r.Reason, v.failingSince.UTC().Format(time.DateOnly))
		}
		v.due = ix.retryTime(*v, r.RetryAt, now)
		return
	}
	v.interval = ix.nextInterval(*v, changed, now)
	v.due = now.Add(ix.jitter(v.interval))
	v.failure, v.failingSince, v.fetchedAt = failure{}, time.Time{}, now
	if changed {
		v.changedAt = now
	}
	if r.Outcome != fetch.Unchanged {
		v.etag, v.lastModified = r.ETag, r.LastModified
	}
}
