package htmldoc

import (
	"math/bits"

	"example.com/percolator/internal/web/internal/textutil"
)

// Sketch is a one-permutation MinHash of a text's three-word shingles: each shingle falls in one
// bin, and a bin keeps 16 bits of its smallest hash. Zero marks an empty bin.
type Sketch [64]uint16

// Similarity estimates the share of their shingles that two texts have in common, from 0 to 1.
func (s *Sketch) Similarity(other *Sketch) float64 {
	var same, used float64
	for i := range s {
		if s[i] != 0 || other[i] != 0 {
			used++
			if s[i] == other[i] {
				same++
			}
		}
	}
	return same / max(used, 1)
}

// SketchOf returns the Sketch of any text.
func SketchOf(text string) Sketch {
	var s shingler
	s.addWords([]byte(text))
	return s.sketch()
}

// weight ranks text by how well it tells one page of a site from another.
type weight uint8

const (
	templateText weight = iota
	linkText
	prose
)

func (p *page) weightOf(within traits) weight {
	switch {
	case !p.isMain(within):
		return templateText
	case within&linked != 0:
		return linkText
	}
	return prose
}

// similarityHashes hashes the weightiest text that has any words.
func (p *page) similarityHashes() (uint64, Sketch) {
	runs := p.text.runs
	for _, least := range []weight{prose, linkText, templateText} {
		var s shingler
		start := 0
		for i, run := range runs {
			weight := p.weightOf(run.within)
			if i+1 < len(runs) && p.weightOf(runs[i+1].within) == weight {
				continue // a word may go on in the next run
			}
			if weight >= least {
				s.addWords(p.text.buf[start:run.end])
			}
			start = run.end
		}
		if s.shingles > 0 {
			return s.simhash(), s.sketch()
		}
	}
	return 0, Sketch{}
}

// hashByte is a step of FNV-1a.
func hashByte(h uint64, c byte) uint64 { return (h ^ uint64(c)) * 1099511628211 }

// shingler folds each word, with the two before it, into a simhash and a sketch.
type shingler struct {
	previous [2]uint64
	shingles int
	ones     [64]int    // for each bit, the shingles that have it set
	lanes    [8]uint64  // the newest of those counts, a byte each, so that one addition counts eight bits
	largest  [64]uint64 // for each bin, the complement of its smallest hash
}

var inWord = func() [256]bool {
	set := textutil.ByteSet(textutil.Alphanumerics)
	for c := 0x80; c < len(set); c++ {
		set[c] = true
	}
	return set
}()

func (s *shingler) addWords(text []byte) {
	var word uint64
	for i := 0; i < len(text); i++ {
		c := text[i]
		if inWord[c] && c < 0xe0 {
			word = hashByte(word, c|0x20&^(c>>2&0x20)) // lower case, for ASCII only
			continue
		}
		if c >= 0xe0 && i+2 < len(text) {
			word = hashByte(hashByte(hashByte(word, c), text[i+1]), text[i+2])
			i += 2
			if !writtenWithoutSpaces(c, text[i-1]) {
				continue
			}
		}
		if word != 0 {
			s.addWord(word)
			word = 0
		}
	}
	if word != 0 {
		s.addWord(word)
	}
}

// writtenWithoutSpaces tells from its first two bytes whether a character is Chinese, Japanese,
// Thai or Lao, and so has to count as a word.
func writtenWithoutSpaces(first, second byte) bool {
	return 0xe3 <= first && first <= 0xe9 || first == 0xe0 && 0xb8 <= second && second <= 0xbb
}

func (s *shingler) addWord(word uint64) {
	h := mix(word ^ bits.RotateLeft64(s.previous[0], 21) ^ bits.RotateLeft64(s.previous[1], 42))
	s.previous = [2]uint64{word, s.previous[0]}
	s.largest[h>>58] = max(s.largest[h>>58], ^h)

	const lowBits = 0x0101010101010101
	s.lanes[0] += h & lowBits
	s.lanes[1] += h >> 1 & lowBits
	s.lanes[2] += h >> 2 & lowBits
	s.lanes[3] += h >> 3 & lowBits
	s.lanes[4] += h >> 4 & lowBits
	s.lanes[5] += h >> 5 & lowBits
	s.lanes[6] += h >> 6 & lowBits
	s.lanes[7] += h >> 7 & lowBits
	s.shingles++
	if s.shingles%128 == 0 {
		s.emptyLanes()
	}
}

func (s *shingler) emptyLanes() {
	for bit := range s.ones {
		s.ones[bit] += int(uint8(s.lanes[bit%8] >> (bit &^ 7)))
	}
	s.lanes = [8]uint64{}
}

// mix is the finaliser of SplitMix64.
func mix(h uint64) uint64 {
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

func (s *shingler) simhash() (hash uint64) {
	s.emptyLanes()
	for bit, ones := range s.ones {
		if 2*ones > s.shingles {
			hash |= 1 << bit
		}
	}
	return hash
}

func (s *shingler) sketch() (sketch Sketch) {
	for bin, largest := range s.largest {
		if largest != 0 {
			sketch[bin] = max(uint16(largest), 1)
		}
	}
	return sketch
}
