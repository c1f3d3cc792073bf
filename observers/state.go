package observers

import (
	"cmp"
	"slices"
	"time"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
)

// State is what the index knows of a page.
type State string

// The states.
const (
	Pending    State = "pending"
	OK         State = "ok"
	Redirect   State = "redirect"
	Broken     State = "broken"
	Unverified State = "unverified"
	Blocked    State = "blocked"
	Skipped    State = "skipped"
	External   State = "external"
	Orphan     State = "orphan"
)

// States lists the states in the order that reports show them.
var States = []State{Pending, OK, Redirect, Broken, Unverified, Blocked, Skipped, External, Orphan}

const (
	stateName   = "state"
	brokenTable = "broken"
)

// The reports read these marks, so they cost what they list.
var (
	brokenNodes      = percolator.Column{Table: brokenTable, Name: "node"}
	brokenOwnAnchors = percolator.Column{Table: brokenTable, Name: "own"}
	orphans          = percolator.Column{Table: "orphans"}
)

// stateObserver works out each node's state, and tells the reports and the feed.
func stateObserver() percolator.Observer {
	return percolator.Observer{
		Name:     stateName,
		Watch:    []percolator.Column{standings.Column, documents.Column},
		Reads:    []percolator.Column{summaries.Column, visits.Column, sketches.Column},
		Patience: time.Second / 2,
		Run: func(tx *percolator.Tx, node string) error {
			restate(tx, node)
			return nil
		},
	}
}

func restate(tx *percolator.Tx, node string) {
	old, s := summaries.get(tx.Snapshot, node), summarize(tx.Snapshot, node)
	if !summaries.replace(tx, node, old, s) {
		return
	}
	mark(tx, brokenNodes.At(node), old.reported(node), s.reported(node))
	mark(tx, brokenOwnAnchors.At(node), old.lostAnchors, s.lostAnchors)
	mark(tx, orphans.At(node), old.state == Orphan, s.state == Orphan)
	if isPage(node) {
		recount(tx, old, s)
		refile(tx, node, old.buckets, s.buckets)
		announce(tx, node, old, s)
		if old.state != Redirect && s.state == Redirect {
			lengthenChain(tx, node)
		}
	}
	if !slices.Equal(old.loop, s.loop) {
		// A loop's pages join and leave it together, so whichever changes next knows
		// whom to tell. They look again in case one has changed since this snapshot.
		for _, member := range slices.Concat(old.loop, s.loop) {
			restate(tx, member)
			tx.Notify(stateName, member)
		}
	}
}

// reported leaves out a missing robots.txt, which is no fault.
func (s summary) reported(node string) bool {
	return s.state == Broken && node != sitemapNode+urlkey.Origin(keyOf(node))+robotsPath
}

func summarize(s *percolator.Snapshot, node string) summary {
	st, d := standings.get(s, node), documents.get(s, node)
	sum := summary{reason: st.reason, depth: st.depth, sites: st.sites}
	switch {
	case st.role == unknown:
		return summary{}
	case st.role == orphaned:
		sum.state = Orphan
	case st.role == skipped:
		sum.state = Skipped
	case st.role == outside, st.role == probed && !d.counts(st):
		sum.state = External
	case !d.counts(st):
		sum.state, sum.reason = Pending, "not fetched yet"
	default:
		sum.answered(s, node, d)
		if st.role == probed && sum.state != Broken {
			sum.state, sum.reason = External, st.reason+"; checked: "+cmp.Or(sum.reason, "ok")
		}
	}
	return sum
}

func (sum *summary) answered(s *percolator.Snapshot, node string, d document) {
	sum.status, sum.reason, sum.lostAnchors = d.status, d.reason, len(d.lostAnchors) > 0
	sum.feed = cmp.Or(d.text, d.content)
	switch d.outcome {
	case fetch.OK:
		sum.state, sum.buckets = OK, sketches.get(s, node).buckets()
	case fetch.Redirect:
		if sum.state = Redirect; d.location != "" {
			sum.reason = "redirects to " + d.location
		}
		if sum.loop = redirectLoop(s, node, d); sum.loop != nil {
			sum.state, sum.reason = Broken, "a redirect loop"
		}
	case fetch.Gone:
		sum.state = Broken
	case fetch.Blocked:
		sum.state = Blocked
	default:
		sum.state = Unverified
	}
	if f := visits.get(s, node).failure; f.reason != "" {
		if sum.reason = f.reason; sum.state == Unverified {
			sum.status = f.status
		}
		if f.lasting {
			sum.state = Broken
		}
	}
}
