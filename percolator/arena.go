package percolator

import "strings"

// arenaChunk is the most that one small piece, if it is kept, holds in memory.
const arenaChunk = 8 << 10

// arena cuts a snapshot's many small values and keys from a few allocations.
// Chunks grow with use, so a small transaction wastes nothing. None is reused.
type arena struct {
	free []byte
	text strings.Builder
	used int
}

// alloc returns an empty slice, never nil, with room for exactly n bytes.
func (a *arena) alloc(n int) []byte {
	if n == 0 || n > arenaChunk/4 {
		return make([]byte, 0, n)
	}
	a.used += n
	if n > len(a.free) {
		a.free = make([]byte, min(a.used, arenaChunk))
	}
	piece := a.free[:0:n]
	a.free = a.free[n:]
	return piece
}

// clone is like bytes.Clone.
func (a *arena) clone(b []byte) []byte {
	if b == nil {
		return nil
	}
	return append(a.alloc(len(b)), b...)
}

func (a *arena) string(b []byte) string {
	a.used += len(b)
	if len(b) > a.text.Cap()-a.text.Len() {
		a.text.Reset()
		a.text.Grow(max(len(b), min(a.used, arenaChunk)))
	}
	a.text.Write(b)
	return a.text.String()[a.text.Len()-len(b):]
}
