package observers

import (
	"time"

	"example.com/percolator/internal/web"
	"example.com/percolator/percolator"
)

// fingerprintObserver recomputes a page's fingerprint when its content or its
// outlinks change. When its inlinks do, their fold recomputes it in passing, which
// halves the cost of a link. Both write the cell, so neither can undo the other.
func fingerprintObserver() percolator.Observer {
	return percolator.Observer{
		Name:     "fingerprint",
		Watch:    []percolator.Column{documents.Column},
		Reads:    []percolator.Column{incomings.Column},
		Patience: time.Second,
		Run: func(tx *percolator.Tx, node string) error {
			setFingerprint(tx, node, incomings.get(tx.Snapshot, node))
			return nil
		},
	}
}

// setFingerprint needs only three stored hashes. A page with no content and no links has no cell.
func setFingerprint(tx *percolator.Tx, node string, in incoming) {
	d := documents.get(tx.Snapshot, node)
	if fingerprint := web.Fingerprint(d.content, d.outlinks.digest, in.digest); isPage(node) && fingerprint != blankFingerprint {
		tx.Set(fingerprints.At(node), fingerprint[:])
	} else {
		tx.Delete(fingerprints.At(node))
	}
}

var blankFingerprint = web.Fingerprint(web.Hash{}, web.Digest{}, web.Digest{})

func decodeFingerprint(value []byte) web.Hash {
	fingerprint := blankFingerprint
	copy(fingerprint[:], value)
	return fingerprint
}
