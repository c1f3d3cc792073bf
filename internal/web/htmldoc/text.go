package htmldoc

import (
	"bytes"
	"slices"

	"example.com/percolator/internal/web/internal/textutil"
)

// weight ranks text by how well it tells one page of a site from another.
type weight uint8

const (
	menuText weight = iota
	linkText
	prose
	mainProse
)

func weightOf(within traits) weight {
	switch {
	case within&boilerplate != 0:
		return menuText
	case within&linked != 0:
		return linkText
	case within&mainContent != 0:
		return mainProse
	}
	return prose
}

// visibleText accumulates text, with each stretch of white space as one space.
type visibleText struct {
	buf  []byte
	runs []textRun
}

// textRun is text of one weight. It begins where the run before it ends.
type textRun struct {
	end    int
	weight weight
}

// mayBeSpace includes the first byte of a no-break space, and NUL, which browsers drop.
var mayBeSpace = textutil.ByteSet(" \t\n\f\r\v\x00\xc2")

func (t *visibleText) write(text []byte, w weight) {
	start := len(t.buf)
	t.buf = appendCollapsed(t.buf, text)
	if n := len(t.runs); n > 0 && t.runs[n-1].weight == w {
		t.runs[n-1].end = len(t.buf)
	} else if len(t.buf) > start {
		t.runs = append(t.runs, textRun{len(t.buf), w})
	}
}

// separate ends the current word.
func (t *visibleText) separate() {
	if n := len(t.buf); n > 0 && t.buf[n-1] != ' ' {
		t.buf = append(t.buf, ' ')
	}
}

func (t *visibleText) bytes() []byte { return bytes.TrimSuffix(t.buf, []byte(" ")) }

func collapse(text []byte) []byte { return appendCollapsed(nil, text) }

func appendCollapsed(buf, text []byte) []byte {
	n := len(buf)
	buf = slices.Grow(buf, len(text))[:n+len(text)]
	afterSpace := n == 0 || buf[n-1] == ' '
	for i := 0; i < len(text); i++ {
		c := text[i]
		if !mayBeSpace[c] || c == 0xc2 && (i+1 == len(text) || text[i+1] != 0xa0) {
			buf[n], afterSpace = c, false
			n++
			continue
		}
		if c == 0xc2 {
			i++
		}
		if !afterSpace && c != 0 {
			buf[n], afterSpace = ' ', true
			n++
		}
	}
	return buf[:n]
}
