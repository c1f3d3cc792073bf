package htmldoc

import (
	"strings"

	"golang.org/x/net/html/atom"

	"example.com/percolator/internal/web/internal/textutil"
)

// traits say how an element bears on a page's text and links.
type traits uint16

const (
	// These hold for all that is inside the element.
	unseen      traits = 1 << iota // its text is not displayed
	inert                          // template content: no part of the document
	foreign                        // SVG or MathML
	boilerplate                    // a menu, header or footer
	mainContent
	linked

	block       // it separates words
	void        // it has no end tag
	endsItself  // its end tag may be left out before another of its kind
	cell        // it is ended by the next of any kind of cell
	phrasing    // it separates words but does not end a paragraph
	rawText     // the tokenizer reads its content as text
	hasLinks    // its attributes always matter
	hasAssets   // its attributes matter when assets are wanted
	inheritable = unseen | inert | foreign | boilerplate | mainContent | linked
)

type element struct {
	atom   atom.Atom
	traits traits
}

// elements is keyed by tagName. An element that is not here is inline.
var elements = func() map[uint64]element {
	table := map[uint64]element{}
	for trait, names := range map[traits]string{
		unseen:      "script style iframe noembed noframes template datalist video audio",
		inert:       "template",
		foreign:     "svg math",
		boilerplate: "nav header footer aside menu search dialog title",
		mainContent: "main",
		block: `address article aside blockquote body br button caption center dd details dialog dir div dl dt
			fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu
			nav ol optgroup option p plaintext pre search section select summary table tbody td textarea tfoot th
			thead title tr ul xmp`,
		rawText:    "iframe noembed noframes plaintext script style textarea title xmp",
		void:       "area base br col embed frame hr img input link meta param source track wbr",
		endsItself: "li option tr",
		cell:       "dd dt td th",
		phrasing:   "button option optgroup select textarea",
		hasLinks:   "a area base frame iframe meta template",
		hasAssets:  "audio embed img input link object script source track video",
		0:          "noscript",
	} {
		for name := range strings.FieldsSeq(names) {
			id, _ := tagName([]byte(name))
			table[id] = element{atom.Lookup([]byte(name)), table[id].traits | trait}
		}
	}
	return table
}()

var endsTagName = textutil.ByteSet(" \t\n\f\r/>")

// tagName hashes the name at the start of tag, ignoring case, and returns what follows it. The
// tokenizer's own TagName would allocate for every tag.
func tagName(tag []byte) (id uint64, rest []byte) {
	for i, c := range tag {
		if endsTagName[c] {
			return id, tag[i:]
		}
		id = hashByte(id, c|0x20)
	}
	return id, nil
}

// hashByte is a step of FNV-1a.
func hashByte(h uint64, c byte) uint64 { return (h ^ uint64(c)) * 1099511628211 }

// isBoilerplateName reports whether a role, id or class marks a menu, header or footer. Outside a
// role, only the names that mayMatter notices count.
func isBoilerplateName(name []byte, role bool) bool {
	switch string(name) {
	case "footer", "menu", "menubar", "nav", "navbar", "navigation", "sidebar":
		return true
	case "banner", "complementary", "contentinfo", "search":
		return role
	}
	return false
}

var beforeWord = textutil.ByteSet(" \t\n\f\r/\"'=")

// mayMatter reports whether the source of a tag's attributes could hold an id, a role, the hidden
// attribute or a landmark class. Most do not, and reading attributes allocates.
func mayMatter(source []byte) bool {
	for i := 0; i+3 < len(source); i++ {
		if !beforeWord[source[i]] {
			continue
		}
		switch [3]byte{source[i+1] | 0x20, source[i+2] | 0x20, source[i+3] | 0x20} {
		case [3]byte{'r', 'o', 'l'}, [3]byte{'h', 'i', 'd'}, [3]byte{'f', 'o', 'o'},
			[3]byte{'n', 'a', 'v'}, [3]byte{'m', 'e', 'n'}, [3]byte{'s', 'i', 'd'}:
			return true
		}
		if source[i+1]|0x20 == 'i' && source[i+2]|0x20 == 'd' {
			return true
		}
	}
	return false
}
