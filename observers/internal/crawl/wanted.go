package crawl

import (
	"context"
	"time"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// A decision may lag behind a `forget` or a new exclusion, and a request may wait
// long for its host's turn. So just before it goes out, a request is checked
// against the sites themselves. That costs a few look-ups, so it is done only:
const (
	// for so long after this process has narrowed the crawl, and
	narrowedWithin = time.Minute
	// once a task is so old, since another process may have.
	trustedFor = time.Second
)

// wanted returns the function that lets a task's requests go out.
func (c *Crawler) wanted(ctx context.Context, t *fetchTask) func(key string) bool {
	return func(key string) bool {
		own := key == page.KeyOf(t.request.node)
		if !own && t.decision.role == probed || own && t.insist {
			return true
		}
		if own && time.Since(t.preparedAt) < trustedFor && time.Since(time.Unix(0, c.narrowedAt.Load())) > narrowedWithin {
			return true
		}
		wanted := true
		// If the store fails, so will the recording of the answer.
		_ = c.DB.View(ctx, func(s *percolator.Snapshot) error {
			if own {
				wanted = stillWanted(s, t)
			} else {
				wanted = mayPassThrough(s, page.KeyOf(t.request.node), key)
			}
			return nil
		})
		return wanted
	}
}

func stillWanted(s *percolator.Snapshot, t *fetchTask) bool {
	node := t.request.node
	if t.decision.role == admitted && page.IsPage(node) {
		if inScope, excluded := sites.Excluded(s, node); !inScope || excluded || decisions.Get(s, node).reason == stoppedReason {
			return false
		}
		// A known page may only be between two links, and its own links may be the way back to others.
		if t.decision.counts(t.response.Answer) {
			return true
		}
	}
	return page.Reached(s, node) || page.Reached(s, page.KindNofollow.Node(node))
}

// mayPassThrough reports whether a hop may be requested, to see if it leads back to a page with a cookie.
func mayPassThrough(s *percolator.Snapshot, key, hop string) bool {
	if inScope, excluded := sites.Excluded(s, hop); inScope {
		return !excluded
	}
	otherPort := urlkey.Hostname(hop) == urlkey.Hostname(key) && urlkey.Origin(hop) != urlkey.Origin(key)
	return urlkey.Domain(hop) == urlkey.Domain(key) && !otherPort
}
