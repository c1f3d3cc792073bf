package config

import (
	"fmt"
	"math"
	"strings"
)

// unknownKey returns the error for a key that is not among the known ones.
func unknownKey(prefix, key string, known []string) error {
	meant, _ := nearest(key, known)
	for _, k := range known {
		if strings.HasPrefix(k, key+".") {
			return fmt.Errorf("%s is a section and takes no value; did you mean %s?", key, k)
		}
		if leaf(k) == leaf(key) { // the right name in the wrong section
			meant = k
		}
	}
	return fmt.Errorf("unknown setting %q; did you mean %q?", prefix+key, prefix+meant)
}

func leaf(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }

func nearest(word string, known []string) (best string, distance int) {
	word, distance = word[:min(len(word), 100)], math.MaxInt
	for _, candidate := range known {
		if d := min(editDistance(word, candidate), editDistance(word, leaf(candidate))+1); d < distance {
			best, distance = candidate, d
		}
	}
	return best, distance
}

// editDistance counts the insertions, deletions, changes and swaps that turn a into b.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
