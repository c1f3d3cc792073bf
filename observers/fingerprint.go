package observers

import (
	"time"

	"example.com/percolator/internal/web"
	"example.com/percolator/percolator"
)

// fingerprintObserver recomputes a page's fingerprint from three stored hashes.
// A page with no content and no links has no cell.
func fingerprintObserver() percolator.Observer {
	return percolator.Observer{
		Name:     "fingerprint",
		Watch:    []percolator.Column{documents.Column, incomings.Column},
		Patience: time.Second,
		Run: func(tx *percolator.Tx, node string) error {
			d, in := documents.get(tx.Snapshot, node), incomings.get(tx.Snapshot, node)
			if fingerprint := web.Fingerprint(d.content, d.outlinks.digest, in.digest); isPage(node) && fingerprint != blankFingerprint {
				tx.Set(fingerprints.At(node), fingerprint[:])
			} else {
				tx.Delete(fingerprints.At(node))
			}
			return nil
		},
	}
}

var blankFingerprint = web.Fingerprint(web.Hash{}, web.Digest{}, web.Digest{})

func decodeFingerprint(value []byte) web.Hash {
	fingerprint := blankFingerprint
	copy(fingerprint[:], value)
	return fingerprint
}
