package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/turkish"
	"golang.org/x/text/unicode/norm"
)

// word is a run of letters and digits in lower case, or one character of a script that has no spaces.
//
// An identifier such as max_wal_size or C++ is a word too. It is followed by
// its parts, of which the first has the same position.
type word struct {
	text       string
	position   int
	start, end int // in bytes
	kind       wordKind
}

type wordKind uint8

const (
	plain wordKind = iota
	character
	identifier
	part
)

// maxWord is where a word is cut off, in bytes.
const maxWord = 128

func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '_'
	}
	return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r) || r == softHyphen
}

const softHyphen = '\u00AD'

func isUnspaced(r rune) bool {
	return r >= 0xE00 && (r == 'ー' || r == 'ｰ' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// wordAt returns the bounds of the first word in text at or after from, which are equal if there is none.
func wordAt(text string, from int) (start, end int, kind wordKind) {
	skipped := strings.IndexFunc(text[from:], isLetter)
	if skipped < 0 {
		return from, from, plain
	}
	start = from + skipped
	if r, size := utf8.DecodeRuneInString(text[start:]); isUnspaced(r) {
		return start, start + max(size, norm.NFKC.NextBoundaryInString(text[start:], true)), character
	}
	end = len(text)
	if length := strings.IndexFunc(text[start:], func(r rune) bool { return !isLetter(r) || isUnspaced(r) }); length >= 0 {
		end = start + length
	}
	switch rest := text[end:]; {
	case strings.HasPrefix(rest, "++"):
		return start, end + 2, identifier
	case strings.HasPrefix(rest, "#") && end-start == 1:
		return start, end + 1, identifier
	case strings.Contains(text[start:end], "_"):
		return start, end, identifier
	}
	return start, end, plain
}

func wordsOf(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		for w := (word{}); ; {
			w.start, w.end, w.kind = wordAt(text, w.end)
			if w.start == w.end {
				return
			}
			w.text = lower(text[w.start:w.end])
			if w.text == "" {
				continue
			}
			if !yield(w) {
				return
			}
			next := w.position + 1
			if w.kind == identifier {
				for _, piece := range strings.FieldsFunc(w.text, func(r rune) bool { return r == '_' || r == '+' || r == '#' }) {
					if !yield(word{piece, w.position, w.start, w.end, part}) {
						return
					}
					w.position++
				}
			}
			w.position = max(w.position, next)
		}
	}
}

func lower(text string) string {
	text = text[:min(len(text), maxWord)]
	if !isASCII(text) {
		text = norm.NFKC.String(strings.ReplaceAll(strings.ToValidUTF8(text, ""), string(softHyphen), ""))
	}
	return strings.ToLower(text)
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// withoutAccents leaves alone the marks of other scripts than Latin, Greek and Cyrillic, which are part of the letter.
func withoutAccents(text string) string {
	if isASCII(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036F' {
			return -1
		}
		return r
	}, norm.NFD.String(text))
}

// language is how a page's words are stemmed. It is empty for not at all.
type language string

var stemmers = map[language]func(*snowballstem.Env) bool{
	"ar": arabic.Stem, "da": danish.Stem, "de": german.Stem, "en": english.Stem, "es": spanish.Stem, "fi": finnish.Stem,
	"fr": french.Stem, "hu": hungarian.Stem, "it": italian.Stem, "nb": norwegian.Stem, "nl": dutch.Stem, "nn": norwegian.Stem,
	"no": norwegian.Stem, "pt": portuguese.Stem, "ro": romanian.Stem, "ru": russian.Stem, "sv": swedish.Stem, "tr": turkish.Stem,
}

// languageOf takes a page's lang. English stands in where there is none, and for the Latin words of Chinese, Japanese and Korean.
func languageOf(tag string) language {
	primary, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(tag), "_", "-"), "-")
	switch l := language(primary); {
	case stemmers[l] != nil:
		return l
	case l == "", l == "zh", l == "ja", l == "ko":
		return "en"
	}
	return ""
}

// term returns what the index has for a word. It names the language, so that a
// query's stem in one language never matches a page in another.
func (l language) term(w word) string {
	if w.kind == character || w.kind == identifier {
		return string(l) + ":" + w.text
	}
	stem := l.stem(w.text)
	if bare := withoutAccents(stem); bare != stem {
		stem = l.stem(bare) // as it would be if it were typed without them
	}
	return string(l) + ":" + stem
}

func (l language) stem(text string) string {
	stemmer := stemmers[l]
	if stemmer == nil {
		return text
	}
	env := snowballstem.NewEnv(text)
	stemmer(env)
	return env.Current()
}

// spelling returns the term for a word just as it is written.
func spelling(w word) string { return "=" + w.text }

// wholeLine returns the term for a whole title, heading or link, or "" if that is too long to be typed.
func wholeLine(line string) string {
	var term strings.Builder
	for w := range wordsOf(line) {
		if term.Len() > maxWord {
			return ""
		}
		if w.kind != part {
			term.WriteString(" " + w.text)
		}
	}
	return term.String()
}
