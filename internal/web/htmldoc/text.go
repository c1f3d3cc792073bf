package htmldoc

import (
	"bytes"
	"slices"
	"strings"

	"example.com/percolator/internal/web/internal/textutil"
)

// gap is what separates two pieces of text. Where several meet the greatest counts, so a row stays
// on one line though each of its cells holds a paragraph.
type gap uint8

const (
	noGap gap = iota
	wordGap
	blockGap
	cellGap
	rowGap
)

func gapAround(own traits) gap {
	switch {
	case own&row != 0:
		return rowGap
	case own&cell != 0:
		return cellGap
	case own&block != 0:
		return blockGap
	}
	return wordGap
}

// visibleText accumulates text, with each stretch of white space as one space.
type visibleText struct {
	buf      []byte
	verbatim []byte // preformatted text again, as it was written
	runs     []textRun
	gap      gap // since the last run
}

// textRun is text within one block and under the same traits. It begins where the run before it ends.
type textRun struct {
	end, verbatimEnd int
	within           traits
	gap              gap // before it
}

func (t *visibleText) emptied() visibleText {
	return visibleText{buf: t.buf[:0], verbatim: t.verbatim[:0], runs: t.runs[:0]}
}

// write adds text, as a run of its own if alone is set.
func (t *visibleText) write(text []byte, within traits, alone bool) {
	start := len(t.buf)
	t.buf = appendCollapsed(t.buf, text)
	if within&preformatted != 0 {
		t.verbatim = append(t.verbatim, text...)
	} else if len(t.buf) == start && !alone {
		return
	}
	if n := len(t.runs); n > 0 && t.gap <= wordGap && t.runs[n-1].within == within && !alone {
		t.runs[n-1].end, t.runs[n-1].verbatimEnd = len(t.buf), len(t.verbatim)
	} else {
		t.runs = append(t.runs, textRun{len(t.buf), len(t.verbatim), within, t.gap})
	}
	t.gap = noGap
}

func (t *visibleText) separate(g gap) {
	t.gap = max(t.gap, g)
	if n := len(t.buf); n > 0 && t.buf[n-1] != ' ' {
		t.buf = append(t.buf, ' ')
	}
}

func (t *visibleText) bytes() []byte { return bytes.TrimSuffix(t.buf, []byte(" ")) }

const asciiSpace = " \t\n\f\r"

// spaceBit is 1 for white space. The loops below compute with it, since a branch at every space is
// one that the processor cannot predict.
var spaceBit = func() (bits [256]uint8) {
	for _, c := range asciiSpace + "\v" {
		bits[c] = 1
	}
	return bits
}()

func collapse(text string) []byte { return appendCollapsed(nil, []byte(text)) }

// appendCollapsed takes a no-break space for a space, and drops NUL as browsers do.
func appendCollapsed(buf, text []byte) []byte {
	n := len(buf)
	buf = slices.Grow(buf, len(text))[:n+len(text)]
	afterSpace := uint8(1)
	if n > 0 {
		afterSpace = spaceBit[buf[n-1]]
	}
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == 0 {
			continue
		}
		if c == 0xc2 && i+1 < len(text) && text[i+1] == 0xa0 {
			c, i = ' ', i+1
		}
		space := spaceBit[c]
		buf[n] = c ^ (c^' ')&-space
		n += int(1 - space&afterSpace)
		afterSpace = space
	}
	return buf[:n]
}

// label copies collapsed text, cut to a limit.
func label(text []byte, limit int) string {
	text = bytes.TrimSpace(text)
	return strings.TrimSpace(textutil.Truncate(string(text[:min(len(text), limit+1)]), limit))
}

// attributeLabel is label for a value that is not yet collapsed. It reads no more than it could need.
func attributeLabel(value string, limit int) string {
	return label(collapse(textutil.Truncate(value, 8*limit)), limit)
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// countWords counts what lies between spaces, and each character of a script that has no spaces.
func countWords(text []byte) (words int) {
	afterSpace := uint8(1)
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c >= 0xe0 && i+2 < len(text) && writtenWithoutSpaces(c, text[i+1]) {
			words, afterSpace, i = words+1, 1, i+2
			continue
		}
		words += int(afterSpace &^ spaceBit[c])
		afterSpace = spaceBit[c]
	}
	return words
}
