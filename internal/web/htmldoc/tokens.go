package htmldoc

import (
	"bytes"
	"io"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"example.com/percolator/internal/web/internal/textutil"
)

const hugeTag = 1024 // bytes

// tokens yields the tags and text of a body.
//
// The pages of a site repeat most of their tags, and the same bytes are always the same tag. So the
// tokenizer is fed only up to the next ">". Whenever it has used all that up, a tag that it has read
// before is looked up, and so is the text before a tag.
type tokens struct {
	body       []byte
	start, end int // of the current token
	hasDoctype bool

	tokenizer *html.Tokenizer
	fed       int  // the offset up to which the tokenizer has been fed or bypassed
	inRawText bool // what follows is the content of a script or the like
	bloated   bool // the tokenizer has read a huge tag
	sawEnd    bool // it has been told of the body's end, and would read no other

	known      known
	attributes []html.Attribute // a buffer
}

// reset keeps the tokenizer if that stands between two tokens, with nothing left to read.
func (t *tokens) reset(body []byte) {
	next := tokens{body: body, known: t.known, attributes: t.attributes}
	if t.fed == t.end && !t.bloated && !t.sawEnd {
		next.tokenizer = t.tokenizer
	}
	*t = next
}

// next returns a tag, or text that is valid until the next call, or neither at the end.
func (t *tokens) next(allowCDATA bool) (*tag, []byte) {
	for t.end < len(t.body) {
		t.start = t.end
		if t.fed == t.end && !t.inRawText {
			if tag, text := t.bypass(); tag != nil || text != nil {
				return tag, text
			}
		}
		switch kind := t.tokenize(allowCDATA); kind {
		case html.TextToken:
			if text := t.tokenizer.Text(); len(text) > 0 {
				return nil, text
			}
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			return t.readTag(kind), nil
		case html.DoctypeToken:
			t.hasDoctype = true
		case html.ErrorToken:
			return nil, nil
		}
	}
	return nil, nil
}

var beginsMarkup = textutil.ByteSet("/!?abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")

// bypass takes the next token without the tokenizer, if it can.
func (t *tokens) bypass() (*tag, []byte) {
	rest := t.body[t.end:]
	if rest[0] == '<' {
		found := t.known.tagAt(rest)
		if found == nil || found.opensRawText() {
			return nil, nil
		}
		t.skip(len(found.source))
		return t.known.saw(found), nil
	}
	size := bytes.IndexByte(rest, '<')
	if size < 0 {
		size = len(rest)
	} else if size+1 == len(rest) || !beginsMarkup[rest[size+1]] {
		return nil, nil // text must end where the tokenizer would end it, whatever is known
	}
	text := rest[:size]
	escaped := len(text) > 1 && bytes.IndexByte(text, '&') >= 0
	if escaped && len(text) > maxKnownSource {
		return nil, nil
	}
	t.skip(len(text))
	if escaped {
		return nil, t.known.unescaped(text)
	}
	return nil, text
}

func (t *tokens) skip(size int) {
	t.end += size
	t.fed = t.end
}

func (t *tokens) tokenize(allowCDATA bool) html.TokenType {
	// A tokenizer that has seen very many attributes clears a table of that size at every later tag.
	if t.tokenizer == nil || t.bloated && !t.inRawText {
		t.tokenizer, t.fed, t.bloated = html.NewTokenizer(t), t.end, false
	}
	if !t.inRawText {
		t.tokenizer.NextIsNotRawText()
	}
	t.tokenizer.AllowCDATA(allowCDATA)
	kind := t.tokenizer.Next()
	t.end, t.inRawText = t.fed-len(t.tokenizer.Buffered()), false
	return kind
}

// Read feeds the tokenizer. Within a long token it feeds twice as much each time.
func (t *tokens) Read(p []byte) (int, error) {
	if t.fed == len(t.body) {
		t.sawEnd = true
		return 0, io.EOF
	}
	chunk := t.body[t.fed:min(t.fed+len(p), len(t.body))]
	least := min(t.fed-t.start, len(chunk))
	if i := bytes.IndexByte(chunk[least:], '>'); i >= 0 {
		chunk = chunk[:least+i+1]
	}
	t.fed += copy(p, chunk)
	return len(chunk), nil
}

func (t *tokens) readTag(kind html.TokenType) *tag {
	source := t.body[t.start:t.end]
	if found := t.known.tags[string(source)]; found != nil {
		return t.known.saw(found)
	}
	found := &knownTag{source: string(source)}
	found.isEnd, found.selfClosing = kind == html.EndTagToken, kind == html.SelfClosingTagToken
	name, more := t.tokenizer.TagName()
	found.name, found.atom = atom.String(name), atom.Lookup(name)
	for t.attributes = t.attributes[:0]; more; {
		var value []byte
		name, value, more = t.tokenizer.TagAttr()
		t.attributes = append(t.attributes, html.Attribute{Key: atom.String(name), Val: partOf(found.source, source, value)})
	}
	found.attributes = slices.Clone(t.attributes)
	found.classify(elementTraits[found.name])
	if len(source) > maxKnownSource {
		t.bloated = t.bloated || len(source) > hugeTag
		return &found.tag
	}
	t.known.addTag(found)
	return t.known.saw(found)
}

// partOf returns value as a string, which is part of the copy of a short source if it occurs there.
func partOf(copied string, source, value []byte) string {
	if i := bytes.Index(source[:min(len(source), maxKnownSource)], value); i >= 0 {
		return copied[i : i+len(value)]
	}
	return string(value)
}
