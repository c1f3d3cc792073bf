package htmldoc

import (
	"bytes"
	"io"

	"golang.org/x/net/html"
)

const (
	maxKnownTag   = 512     // bytes
	maxKnownBytes = 4 << 20 // of memory, for all known tags
	hugeTag       = 1024    // bytes
)

// tokens yields the tags and text of a body.
//
// The pages of a site repeat most of their tags, and the same bytes are always the same tag. So the
// tokenizer is fed only up to the next ">". Whenever it has used all that up, a tag that it has read
// before is looked up, and text with no character reference is taken as it stands.
type tokens struct {
	body       []byte
	start, end int // of the current token
	hasDoctype bool

	tokenizer *html.Tokenizer
	fed       int  // the offset up to which the tokenizer has been fed or bypassed
	inRawText bool // what follows is the content of a script or the like
	bloated   bool // the tokenizer has read a huge tag

	known      map[string]*tag // by source
	knownBytes int
}

func (t *tokens) reset(body []byte) {
	*t = tokens{body: body, known: t.known, knownBytes: t.knownBytes}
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
		switch t.tokenize(allowCDATA) {
		case html.TextToken:
			if text := t.tokenizer.Text(); len(text) > 0 {
				return nil, text
			}
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			return t.readTag(), nil
		case html.DoctypeToken:
			t.hasDoctype = true
		case html.ErrorToken:
			return nil, nil
		}
	}
	return nil, nil
}

// bypass takes the next token without the tokenizer, if it can.
func (t *tokens) bypass() (*tag, []byte) {
	rest := t.body[t.end:]
	if rest[0] == '<' {
		size := bytes.IndexByte(rest[:min(len(rest), maxKnownTag)], '>') + 1
		tag := t.known[string(rest[:size])]
		if tag == nil || tag.opensRawText() {
			return nil, nil
		}
		t.skip(size)
		return tag, nil
	}
	size := bytes.IndexByte(rest, '<')
	if size < 0 || bytes.IndexByte(rest[:size], '&') >= 0 {
		return nil, nil
	}
	t.skip(size)
	return nil, rest[:size]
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

func (t *tokens) readTag() *tag {
	source := t.body[t.start:t.end]
	tag := t.known[string(source)]
	if tag == nil {
		tag = newTag(t.tokenizer.Token())
		t.remember(source, tag)
	}
	t.bloated = t.bloated || len(source) > hugeTag
	return tag
}

func (t *tokens) remember(source []byte, found *tag) {
	if len(source) > maxKnownTag {
		return
	}
	if t.known == nil || t.knownBytes > maxKnownBytes {
		t.known, t.knownBytes = map[string]*tag{}, 0
	}
	const perTag, perAttribute = 150, 50
	t.known[string(source)] = found
	t.knownBytes += 2*len(source) + perTag + perAttribute*cap(found.attributes)
}
