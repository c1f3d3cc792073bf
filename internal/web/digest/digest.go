// Package digest hashes pages and sets of keys.
package digest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
)

// Hash is a SHA-256 hash. The zero Hash stands for none.
type Hash [32]byte

// String returns the hash in lower-case hex.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// IsZero reports whether h stands for no hash.
func (h Hash) IsZero() bool { return h == Hash{} }

// OfKey returns the hash under which a key enters a Digest.
func OfKey(key string) Hash {
	var room [256]byte // spares most keys a copy on the heap
	return sha256.Sum256(append(room[:0], key...))
}

// Digest is the sum of a set of hashes, as big-endian integers modulo 2^256, so that one member
// can join or leave without the others being read. The zero Digest is that of the empty set.
type Digest [32]byte

// Add adds a member.
func (d *Digest) Add(h Hash) { d.combine(h, bits.Add64) }

// Sub takes a member away.
func (d *Digest) Sub(h Hash) { d.combine(h, bits.Sub64) }

func (d *Digest) combine(h Hash, op func(x, y, carry uint64) (uint64, uint64)) {
	var word, carry uint64
	for i := len(d) - 8; i >= 0; i -= 8 {
		word, carry = op(binary.BigEndian.Uint64(d[i:]), binary.BigEndian.Uint64(h[i:]), carry)
		binary.BigEndian.PutUint64(d[i:], word)
	}
}

// String returns the digest in lower-case hex.
func (d Digest) String() string { return Hash(d).String() }

// Fingerprint combines a page's content hash with the digests of its outlinks and inlinks.
func Fingerprint(content Hash, out, in Digest) Hash {
	var all [96]byte
	copy(all[:], content[:])
	copy(all[32:], out[:])
	copy(all[64:], in[:])
	return sha256.Sum256(all[:])
}
