package audit

import (
	"hash/maphash"
	"slices"
	"time"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// judge is the observer. The rows of one transaction share what they have read.
type judge struct {
	world *present
	at    percolator.Timestamp
	gists *gists
}

func newJudge() *judge { return &judge{gists: &gists{maphash.MakeSeed(), map[uint64]gist{}}} }

// gists remembers nodes from one transaction to the next, since in a large index reading
// the far end of every link again is most of the work.
//
// One may lag behind its node's facts, but only until the judge takes the message of that change, which
// also wakes the pages that it bears on. On a shared store another process may take it, so there none is used.
type gists struct {
	seed   maphash.Seed
	byNode map[uint64]gist
}

// mostGists bounds them at about 70 MB.
const mostGists = 1 << 21

func (g *gists) set(node string, known gist) {
	hash := maphash.String(g.seed, node)
	if _, has := g.byNode[hash]; has || len(g.byNode) < mostGists {
		g.byNode[hash] = known
	}
}

func (w *present) gist(node string) gist {
	if w.gists == nil || w.s.Remote() {
		return w.facts(node).gist()
	}
	known, has := w.gists.byNode[maphash.String(w.gists.seed, node)]
	if !has {
		known = w.facts(node).gist()
		w.gists.set(node, known)
	}
	return known
}

// sifted is a world in which a page lacks the links that no rule can find fault with.
type sifted struct{ *present }

func (w sifted) edges(node string) []reference {
	all := w.present.edges(node)
	if !w.facts(node).onlyFollowsLinks() {
		return all
	}
	return slices.DeleteFunc(all, func(edge reference) bool {
		return page.IsPage(edge.Node) && len(edge.Anchors) == 0 && w.gist(edge.Node).sound
	})
}

func (j *judge) receive(tx *percolator.Tx, node string, messages [][]byte, _ bool) error {
	if j.world == nil || j.world.s != tx.Snapshot || j.at != tx.Timestamp() {
		j.world, j.at = newPresent(tx.Snapshot), tx.Timestamp()
		j.world.gists = j.gists
	}
	w := j.world
	wake := func(key string) { tx.Notify(name, key) }
	lacked := func(link page.Link) bool {
		return slices.ContainsFunc(findings.Get(tx, link.From), func(f stored) bool { return f.Rule == "broken-anchor" })
	}
	for _, message := range messages {
		var c change
		if err := wire.Unmarshal(message, &c); err != nil {
			return err
		}
		j.gists.set(node, c.After.gist())
		w.holders(node, &c.Before, &c.After, lacked, wake)
		eachMove(node, &c.Before, &c.After, func(kind groupKind, id groupID, sign int) {
			before := w.group(id)
			after := before.with(node, sign)
			groups.Put(tx, string(id), after)
			w.othersAffected(node, kind, before, after, wake)
		})
	}
	old := findings.Get(tx, node)
	findings.Replace(tx, node, old, dated(evaluate(sifted{w}, node, Rules), old, func(f fault) time.Time { return firstSeen(w, node, f) }))
	return nil
}

// dated returns faults as they are stored. Those that are not new keep their time.
func dated(faults []fault, old []stored, timeOf func(fault) time.Time) []stored {
	type id struct{ rule, target string }
	times := make(map[id]time.Time, len(old))
	for _, f := range old {
		times[id{f.Rule, f.Target}] = f.Since
	}
	var all []stored
	for _, f := range faults {
		since, known := times[id{f.rule.Name, f.target}]
		if !known {
			since = timeOf(f)
		}
		all = append(all, stored{f.rule.Name, f.target, f.message, since})
	}
	return all
}

// firstSeen is now, except for what the first use finds: that has held since its pages last changed.
func firstSeen(w *present, key string, f fault) time.Time {
	if w.s.Get(started) != nil {
		return time.Now().UTC()
	}
	return w.lastChange(key, f)
}
