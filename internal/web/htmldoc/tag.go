package htmldoc

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// tag is a start or end tag, and all that follows from it alone. It is shared, and never changed.
type tag struct {
	name               string
	atom               atom.Atom // 0 for an unknown or foreign element
	isEnd, selfClosing bool
	traits             traits
	attributes         []html.Attribute
}

// impliedTag returns the start tag of an element that a page may leave out.
func impliedTag(a atom.Atom) *tag { return new(tag).renamed(a) }

func (t tag) renamed(a atom.Atom) *tag {
	t.name, t.atom = a.String(), a
	t.classify(elementTraits[t.name])
	return &t
}

// inNamespace returns the tag as one of SVG or MathML.
func (t tag) inNamespace(namespace traits) *tag {
	t.atom = 0
	t.classify(namespace | foreignTraits[namespace][t.name])
	return &t
}

// classify sets the traits, from those of the element's name and from the attributes.
func (t *tag) classify(byName traits) {
	t.traits = byName
	for _, a := range t.attributes {
		t.traits = t.amendedBy(a.Key, a.Val)
	}
	if style := t.get("style"); style != "" {
		t.traits = t.styledBy(styleValue(style, "display"), styleValue(style, "visibility"))
	}
}

func (t *tag) amendedBy(name, value string) traits {
	switch {
	case name == "id":
		return t.traits | hasID | t.landmarkByID(value)
	case name == "name" && t.name == "a":
		return t.traits | hasID
	case name == "class":
		return t.landmarkByClass(value)
	case name == "role":
		return t.landmarkByRole(value)
	case (name == "aria-label" || name == "itemtype") && isBreadcrumbLabel(value):
		return t.traits | furniture
	case name == "style" && strings.Contains(value, "("), name == "background" && t.traits&block != 0:
		return t.traits | hasImagery
	case t.traits&svg != 0 && name == "display":
		return t.styledBy(value, "")
	case t.traits&svg != 0 && name == "visibility":
		return t.styledBy("", value)
	case t.traits&mathML != 0 && name == "encoding" && t.name == "annotation-xml" && IsHTML(value):
		return t.traits | holdsHTML
	case t.traits&foreign != 0:
	case name == "hidden" && !strings.EqualFold(value, "until-found"), name == "popover" && t.atom != atom.Dialog:
		return t.traits | hidden
	case name == "open" && t.atom == atom.Dialog && !t.has("hidden"):
		return t.traits &^ hidden
	case name == "shadowrootmode" && t.atom == atom.Template: // such a template is displayed, with no script
		return t.traits &^ (unseen | inert)
	case t.atom == atom.Font && (name == "color" || name == "face" || name == "size"):
		return t.traits | leavesForeign
	}
	return t.traits
}

// styledBy returns the traits under two CSS properties, either of which may be empty.
func (t *tag) styledBy(display, visibility string) traits {
	styled := t.traits
	switch display {
	case "":
	case "none":
		styled |= hidden
	default:
		styled &^= hidden
	}
	switch visibility {
	case "hidden", "collapse":
		styled |= invisible
	case "visible":
		styled |= visible
	}
	return styled
}

func (t *tag) opensRawText() bool { return t.traits&rawText != 0 && !t.isEnd }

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

func (t *tag) has(name string) bool {
	_, ok := t.lookup(name)
	return ok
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
