package htmldoc

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// tag is a start or end tag, and all that follows from it alone. It is shared, and never changed.
type tag struct {
	kind       html.TokenType
	name       string
	atom       atom.Atom
	traits     traits
	attributes []html.Attribute
}

func newTag(kind html.TokenType, tokenizer *html.Tokenizer) *tag {
	token := tokenizer.Token()
	t := &tag{kind, token.Data, token.DataAtom, elementTraits[token.Data], token.Attr}
	for _, a := range t.attributes {
		t.traits = t.amendedBy(a.Key, a.Val)
	}
	return t
}

// impliedTag returns the start tag of an element that a page may leave out.
func impliedTag(a atom.Atom) *tag {
	return &tag{kind: html.StartTagToken, name: a.String(), atom: a, traits: elementTraits[a.String()]}
}

func (t *tag) amendedBy(name, value string) traits {
	switch name {
	case "id":
		return t.traits | hasID | t.landmarkByID(value) | t.oldLandmark(value, false)
	case "name":
		if t.atom == atom.A {
			return t.traits | hasID
		}
	case "class":
		return t.landmarkByClass(value) | t.oldLandmark(value, false)
	case "role":
		return t.landmarkByRole(value) | t.oldLandmark(value, true)
	case "aria-label", "itemtype":
		if isBreadcrumbLabel(value) {
			return t.traits | furniture
		}
	case "hidden":
		if !strings.EqualFold(value, "until-found") {
			return t.traits | unseen
		}
	case "shadowrootmode": // such a template is displayed, with no script
		if t.atom == atom.Template {
			return t.traits &^ (unseen | inert)
		}
	}
	return t.traits
}

func (t *tag) oldLandmark(names string, role bool) traits {
	if t.traits&(block|spaced) == 0 && !role {
		return 0
	}
	for name := range strings.FieldsSeq(names) {
		switch name {
		case "footer", "menu", "menubar", "nav", "navbar", "navigation", "sidebar":
			return sketchMenu
		case "banner", "complementary", "contentinfo", "search":
			if role {
				return sketchMenu
			}
		case "main":
			if role {
				return sketchMain
			}
		}
	}
	return 0
}

func (t *tag) opensRawText() bool { return t.traits&rawText != 0 && t.kind != html.EndTagToken }

// lookup returns the value of an attribute, and whether the tag has it.
func (t *tag) lookup(name string) (string, bool) {
	for i := range t.attributes {
		if t.attributes[i].Key == name {
			return t.attributes[i].Val, true
		}
	}
	return "", false
}

func (t *tag) get(name string) string {
	value, _ := t.lookup(name)
	return value
}

// hasWord reports whether a list such as a rel attribute holds word, in any case.
func hasWord(list, word string) bool {
	for item := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		if strings.EqualFold(item, word) {
			return true
		}
	}
	return false
}
