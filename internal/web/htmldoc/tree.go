package htmldoc

import (
	"fmt"
	"slices"

	"golang.org/x/net/html"
)

const maxElements = 1_000_000

var errTooManyElements = fmt.Errorf("the page has more elements than the limit of %d for CSS selectors", maxElements)

// tree is a page as selectors need it. It comes from the same pass as all else, so each node is
// known to be a certain element of the next pass.
type tree struct {
	root     *html.Node
	elements map[*html.Node]treeElement
}

type treeElement struct {
	serial int
	own    traits
}

func newTree() *tree {
	return &tree{&html.Node{Type: html.DocumentNode}, map[*html.Node]treeElement{}}
}

func (t *tree) addElement(e, parent *element) {
	e.node = &html.Node{Type: html.ElementNode, Data: e.name, DataAtom: e.atom}
	if !e.reopened { // it has the marks of the original, and is not matched anew
		e.node.Attr = slices.Clip(e.attributes)
	}
	t.elements[e.node] = treeElement{e.serial, e.own}
	if parent.node == nil {
		t.root.AppendChild(e.node)
	} else {
		parent.node.AppendChild(e.node)
	}
}

func (t *tree) addText(text []byte, parent *element) {
	parent.node.AppendChild(&html.Node{Type: html.TextNode, Data: string(text)})
}

// value returns an attribute of a node, or its text if attribute is empty, with white space collapsed.
func (t *tree) value(node *html.Node, attribute string) ([]byte, bool) {
	if node == nil {
		return nil, false
	}
	if attribute == "" {
		return t.appendText(nil, node), true
	}
	value, ok := (&tag{attributes: node.Attr}).lookup(attribute)
	return collapse(value), ok
}

// appendText adds the text of a node that was asked for, and so counts even if it is not displayed.
func (t *tree) appendText(text []byte, node *html.Node) []byte {
	for child := range node.ChildNodes() {
		switch own := t.elements[child].own; {
		case child.Type == html.TextNode:
			text = appendCollapsed(text, []byte(child.Data))
		case own&(undisplayed|invisible) != 0:
		case own&(block|spaced) != 0:
			text = appendCollapsed(t.appendText(appendCollapsed(text, []byte(" ")), child), []byte(" "))
		default:
			text = t.appendText(text, child)
		}
	}
	return text
}
