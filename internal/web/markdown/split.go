package markdown

import (
	"strings"
	"unicode/utf8"
)

// Split cuts Markdown into pieces of at most limit bytes. It cuts between blocks
// where it can, then between lines, and only then between words. Each piece of a
// block of code has its fences, and each piece of a table has its header.
func Split(text string, limit int) []string {
	if len(text) <= limit {
		return []string{text}
	}
	p := packer{limit: limit}
	for _, b := range blocksOf(text) {
		p.addBlock(b)
	}
	p.flush()
	return p.pieces
}

// block is a run of lines with no blank one, or a block of code. Lines keep their ends.
type block struct {
	gap   string // the blank lines before it
	head  string // a fence, or a table's header
	lines []string
	tail  string // a fence
}

func blocksOf(text string) (blocks []block) {
	var b block
	fence := ""
	end := func() {
		if b.head != "" || b.lines != nil {
			blocks, b = append(blocks, b), block{}
		}
	}
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(strings.TrimLeft(line, " >"))
		switch opening := fenceOf(line); {
		case fence != "" && bare == fence:
			b.tail, fence = line, ""
			end()
		case fence != "":
			b.lines = append(b.lines, line)
		case opening != "":
			end()
			b.head, fence = line, opening
		case bare == "":
			end()
			b.gap += line
		case len(b.lines) == 1 && b.head == "" && strings.HasPrefix(bare, "| --- |"):
			b.head, b.lines = b.lines[0]+line, nil
		default:
			b.lines = append(b.lines, line)
		}
	}
	end()
	return blocks
}

// fenceOf returns the fence that a line opens, perhaps in a list or a quotation.
func fenceOf(line string) string {
	line = strings.TrimLeft(line, " >-.0123456789")
	info := strings.TrimLeft(line, "`")
	if n := len(line) - len(info); n >= 3 && !strings.Contains(info, "`") {
		return line[:n]
	}
	return ""
}

type packer struct {
	limit  int
	pieces []string
	open   strings.Builder
}

// fits reports whether the open piece has room for text, whose final line break does not count.
func (p *packer) fits(text string) bool {
	return p.open.Len()+len(strings.TrimSuffix(text, "\n")) <= p.limit
}

func (p *packer) flush() {
	if piece := strings.TrimRight(p.open.String(), " \n"); piece != "" {
		p.pieces = append(p.pieces, strings.TrimLeft(piece, "\n"))
	}
	p.open.Reset()
}

func (p *packer) addBlock(b block) {
	whole := b.head + strings.Join(b.lines, "") + b.tail
	if !p.fits(b.gap) {
		p.flush() // in a quotation, even a blank line has a mark
	}
	if p.open.Len() > 0 {
		p.open.WriteString(b.gap)
	}
	if len(strings.TrimSuffix(whole, "\n")) <= p.limit {
		p.add("", whole, "")
		return
	}
	frame := len(b.head) + len(b.tail)
	if frame > p.limit/2 || len(b.lines) == 0 {
		for line := range strings.Lines(whole) {
			p.addLine("", line, "")
		}
		return
	}
	if !p.fits(b.head + b.lines[0] + b.tail) {
		p.flush()
	}
	p.open.WriteString(b.head)
	for _, line := range b.lines {
		p.addLine(b.head, line, b.tail)
	}
	p.open.WriteString(b.tail)
}

// addLine adds one line of a block that does not fit in a piece.
func (p *packer) addLine(head, line, tail string) {
	room := p.limit - len(head) - len(tail)
	if tail == "" && len(line) > room && len(line) <= p.limit+1 {
		// A row that fits only without its header.
		p.add("", line, "")
		return
	}
	for len(line) > room {
		cut := strings.LastIndexByte(line[:room-1], ' ') + 1
		if cut < room/2 {
			for cut = room - 1; cut > room-utf8.UTFMax && !utf8.RuneStart(line[cut]); {
				cut--
			}
		}
		p.add(head, line[:cut]+"\n", tail)
		line = line[cut:]
	}
	p.add(head, line, tail)
}

// add goes on in a new piece if the open one has no room.
func (p *packer) add(head, text, tail string) {
	if !p.fits(text + tail) {
		p.open.WriteString(tail)
		p.flush()
		p.open.WriteString(head)
	}
	p.open.WriteString(text)
}
