package htmldoc

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// Band hashes three bins from the nth of so many evenly spaced starts. Similar
// sketches are likely to agree in some band, so they meet without being compared
// with all others. It passes over empty bins, which all short texts share.
func (s *Sketch) Band(n, of int) uint64 {
	var room [3 * 3]byte
	band := room[:0]
	for i := 0; i < len(s) && len(band) < len(room); i++ {
		if at := (n*len(s)/of + i) % len(s); s[at] != 0 {
			band = binary.BigEndian.AppendUint16(append(band, byte(at)), s[at])
		}
	}
	return xxhash.Sum64(band)
}
