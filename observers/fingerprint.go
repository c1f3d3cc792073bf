package observers

import (
	"cmp"
	"time"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// imprints is a table of its own. Links arrive at pages in no order, so it is rewritten
// at random, and the less of it there is the more stays in the cache.
var imprints = newColumn[imprint]("fingerprints", "")

// imprint is a page's fingerprint with all that it is made of, so that a link
// costs its target one cell. A page with no content and no links has none.
type imprint struct {
	inlinks     incoming
	content     digest.Hash
	outlinks    digest.Digest
	fingerprint digest.Hash // zero for the blank one
}

func (m *imprint) Wire(c *wire.Codec) {
	m.inlinks.Wire(c)
	wire.Array(c, m.content[:])
	wire.Array(c, m.outlinks[:])
	wire.Array(c, m.fingerprint[:])
}

var blankFingerprint = digest.Fingerprint(digest.Hash{}, digest.Digest{}, digest.Digest{})

func (m imprint) public() digest.Hash { return cmp.Or(m.fingerprint, blankFingerprint) }

func (m imprint) recomputed() imprint {
	if m.fingerprint = digest.Fingerprint(m.content, m.outlinks, m.inlinks.digest); m.fingerprint == blankFingerprint {
		m.fingerprint = digest.Hash{}
	}
	return m
}

func (m imprint) with(d document) imprint {
	m.content, m.outlinks = d.content, d.outlinks.digest
	return m.recomputed()
}

// fingerprintObserver recomputes a page's fingerprint when its content or its
// outlinks change. When its inlinks do, their fold recomputes it in passing.
// Both write the one cell, so neither can undo the other.
func fingerprintObserver() percolator.Observer {
	return percolator.Observer{
		Name:     "fingerprint",
		Watch:    []percolator.Column{documents.Column},
		Reads:    []percolator.Column{imprints.Column},
		Patience: time.Second,
		Run: func(tx *percolator.Tx, node string) error {
			if isPage(node) {
				old := imprints.get(tx.Snapshot, node)
				imprints.replace(tx, node, old, old.with(documents.get(tx.Snapshot, node)))
			}
			return nil
		},
	}
}
