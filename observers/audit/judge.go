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
	sound soundNodes
}

func newJudge() *judge {
	return &judge{sound: soundNodes{maphash.MakeSeed(), map[uint64]struct{}{}}}
}

// soundNodes remembers, from one transaction to the next, the nodes that are neither dead nor redirects.
// Nearly every link leads to one, and in a large index reading each target again is most of the work.
//
// It may lag behind a node's facts, but only until the judge takes the message of that change, which
// also wakes the pages that link there. On a shared store another process may take it, so there it is not used.
type soundNodes struct {
	seed   maphash.Seed
	hashes map[uint64]struct{}
}

// mostSoundNodes bounds the set at about 40 MB.
const mostSoundNodes = 1 << 21

func (n soundNodes) has(w world, node string) bool {
	hash := maphash.String(n.seed, node)
	if _, known := n.hashes[hash]; known {
		return true
	}
	sound := w.facts(node).sound()
	if sound && len(n.hashes) < mostSoundNodes {
		n.hashes[hash] = struct{}{}
	}
	return sound
}

func (n soundNodes) forget(node string) { delete(n.hashes, maphash.String(n.seed, node)) }

// sifted is a world in which a page lacks the links that no rule can find fault with.
type sifted struct {
	*present
	sound soundNodes
}

func (w sifted) edges(node string) []reference {
	all := w.present.edges(node)
	if w.s.Remote() || !w.facts(node).onlyFollowsLinks() {
		return all
	}
	return slices.DeleteFunc(all, func(edge reference) bool {
		return page.IsPage(edge.Node) && len(edge.Anchors) == 0 && w.sound.has(w.present, edge.Node)
	})
}

func (j *judge) receive(tx *percolator.Tx, node string, messages [][]byte, _ bool) error {
	if j.world == nil || j.world.s != tx.Snapshot || j.at != tx.Timestamp() {
		j.world, j.at = newPresent(tx.Snapshot), tx.Timestamp()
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
		if !c.After.sound() {
			j.sound.forget(node)
		}
		w.holders(node, &c.Before, &c.After, lacked, wake)
		eachMove(node, &c.Before, &c.After, func(kind groupKind, id groupID, sign int) {
			before := w.group(id)
			after := before.with(node, sign)
			groups.Put(tx, string(id), after)
			w.othersAffected(node, kind, before, after, wake)
		})
	}
	old := findings.Get(tx, node)
	findings.Replace(tx, node, old, dated(evaluate(sifted{w, j.sound}, node, Rules), old, func(f fault) time.Time { return firstSeen(w, node, f) }))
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
