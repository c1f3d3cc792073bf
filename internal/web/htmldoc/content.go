package htmldoc

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// content is a page's visible text, divided in two.
type content struct {
	main, template blocks
	placed         []span // for each run of text, where it stood in main before the cuts
	cuts           []span // what patterns took out of main, in order
}

type span struct{ start, end int }

func (c *content) emptied() content {
	return content{main: blocks{buf: c.main.buf[:0]}, template: blocks{buf: c.template.buf[:0]}, placed: c.placed[:0]}
}

// isMain reports whether what lies under these traits belongs to the main content.
func (p *page) isMain(within traits) bool {
	return within&(furniture|noise|titleText) == 0 && (within&mainContent != 0 || !p.hasMain)
}

// divide fills in the content. It has to wait for the end of the page, since a main element turns
// all that came before it into template.
func (p *page) divide() {
	var previous textRun
	for _, run := range p.text.runs {
		text, verbatim := p.text.buf[previous.end:run.end], run.within&preformatted != 0
		if verbatim {
			text = p.text.verbatim[previous.verbatimEnd:run.verbatimEnd]
		}
		p.main.separate(run.gap)
		p.template.separate(run.gap)
		var placed span
		switch {
		case p.isMain(run.within):
			placed = p.main.write(text, verbatim)
			p.template.separate(wordGap)
		case run.within&titleText == 0:
			p.template.write(text, verbatim)
			p.main.separate(wordGap)
		}
		if p.keepMarkup {
			p.placed = append(p.placed, placed)
		}
		previous = run
	}
	p.findCuts()
	for _, cut := range p.cuts {
		p.template.separate(rowGap)
		p.template.write(p.main.buf[cut.start:cut.end], false)
	}
	if !p.keepMarkup {
		p.main.remove(p.cuts)
		p.main.tidy()
		p.template.tidy()
	}
}

// closingLine is the date or copyright that ends a page which marks neither footer nor main content.
var closingLine = regexp.MustCompile(`(?i)^(?:(?:this )?(?:page|document) (?:was )?)?last (?:modified|updated?|edited|changed|revised)\b.{0,30}\d|^(?:copyright ?|© ?)+(?:\(c\) ?)?\d{4}`)

const maxClosingLine = 200

func (p *page) findCuts() {
	for text := p.main.buf; !p.hasMain; {
		start := bytes.LastIndexByte(text, '\n') + 1
		if start == 0 || len(text)-start > maxClosingLine || !closingLine.Match(text[start:]) {
			break
		}
		p.cuts = append(p.cuts, span{start, len(text)})
		text = text[:start-1]
	}
	for _, pattern := range p.Selectors.patterns() {
		found := p.main.find(pattern)
		if len(found) == 0 {
			p.doc.Unmatched = append(p.doc.Unmatched, pattern.String())
		}
		p.cuts = append(p.cuts, found...)
	}
	p.cuts = mergeSpans(p.cuts)
}

func mergeSpans(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	merged := spans[:0]
	for _, s := range spans {
		if n := len(merged); n > 0 && s.start <= merged[n-1].end {
			merged[n-1].end = max(merged[n-1].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// blocks is text with one line for each block.
type blocks struct {
	buf []byte
	gap gap // since the last text
}

func (b *blocks) separate(g gap) { b.gap = max(b.gap, g) }

// write adds text, which is collapsed unless it is verbatim, and returns where it put it.
func (b *blocks) write(text []byte, verbatim bool) span {
	after := noGap
	if !verbatim {
		if len(text) > 0 && text[0] == ' ' {
			b.separate(wordGap)
			text = text[1:]
		}
		if len(text) > 0 && text[len(text)-1] == ' ' {
			after, text = wordGap, text[:len(text)-1]
		}
	}
	if len(text) == 0 {
		return span{}
	}
	switch {
	case len(b.buf) == 0, b.gap == noGap, b.gap == wordGap && verbatim:
	case b.gap == wordGap:
		b.buf = append(b.buf, ' ')
	case b.gap == cellGap && !verbatim:
		b.buf = append(b.buf, '\t')
	default:
		b.buf = append(b.buf, '\n')
	}
	start := len(b.buf)
	if verbatim && bytes.ContainsAny(text, "\r\x00") {
		text = []byte(cleanLines.Replace(string(text)))
	}
	b.buf, b.gap = append(b.buf, text...), after
	return span{start, len(b.buf)}
}

var cleanLines = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "")

// find returns the matches of a pattern, which sees one block at a time.
func (b *blocks) find(pattern *regexp.Regexp) (found []span) {
	offset := 0
	for line := range bytes.SplitSeq(b.buf, []byte("\n")) {
		for _, match := range pattern.FindAllIndex(line, -1) {
			if match[0] < match[1] {
				found = append(found, span{offset + match[0], offset + match[1]})
			}
		}
		offset += len(line) + 1
	}
	return found
}

// remove takes out the cuts, each with the space after it if one or nothing comes before it.
func (b *blocks) remove(cuts []span) {
	if len(cuts) == 0 {
		return
	}
	kept, from := b.buf[:0], 0
	for _, cut := range cuts {
		kept, from = append(kept, b.buf[from:cut.start]...), cut.end
		if from < len(b.buf) && b.buf[from] == ' ' && (len(kept) == 0 || kept[len(kept)-1] <= ' ') {
			from++
		}
	}
	b.buf = append(kept, b.buf[from:]...)
}

// tidy drops white space at the ends of lines, and empty lines.
func (b *blocks) tidy() {
	kept := b.buf[:0]
	for line := range bytes.SplitSeq(b.buf, []byte("\n")) {
		line = bytes.TrimRight(line, " \t\f\v")
		if len(line) == 0 {
			continue
		}
		if len(kept) > 0 {
			kept = append(kept, '\n')
		}
		kept = append(kept, line...)
	}
	b.buf = kept
}

func (b *blocks) list() []string {
	if len(b.buf) == 0 {
		return nil
	}
	return strings.Split(string(b.buf), "\n")
}
