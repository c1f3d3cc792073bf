package markdown

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"

	"example.com/percolator/internal/web/urlkey"
)

// tidier reshapes a tree into one that Markdown can express, in which every heading stands at the top level.
type tidier struct {
	key, base string
	sections  []Section
	terms     []string

	id       string // the last one since any text
	language string // of the code here
}

// holds says what is somewhere inside an element.
type holds struct{ heading, table, code, headerCell bool }

func (h holds) or(other holds) holds {
	return holds{h.heading || other.heading, h.table || other.table, h.code || other.code, h.headerCell || other.headerCell}
}

func (t *tidier) tidy(n *html.Node) (inside holds) {
	switch {
	case n.Type == html.TextNode:
		if t.id != "" && strings.TrimSpace(n.Data) != "" {
			t.id = ""
		}
		return inside
	case n.Data == "svg", t.isPermalink(n):
		t.id = cmp.Or(t.id, idOf(n))
		dom.RemoveNode(n)
		return inside
	}
	idBefore, outerLanguage := t.id, t.language
	defer func() { t.language = outerLanguage }()
	t.id = cmp.Or(idOf(n), t.id)
	t.language = cmp.Or(languageOf(n), t.language)
	if n.Data == "pre" {
		t.code(n)
		return holds{code: true}
	}
	fragment := ""
	if dom.NameIsHeading(n.Data) {
		fragment = cmp.Or(firstID(n), idBefore)
	}
	for child := n.FirstChild; child != nil; {
		next := child.NextSibling
		inside = inside.or(t.tidy(child))
		child = next
	}
	mergeText(n)
	return inside.or(t.reshape(n, inside, fragment))
}

// mergeText joins the texts that have come to stand side by side. The library would take quadratic time for that.
func mergeText(parent *html.Node) {
	isText := func(n *html.Node) bool { return n != nil && n.Type == html.TextNode }
	for n := parent.FirstChild; n != nil; n = n.NextSibling {
		if !isText(n) || !isText(n.NextSibling) {
			continue
		}
		texts := []string{n.Data}
		for isText(n.NextSibling) {
			texts = append(texts, n.NextSibling.Data)
			parent.RemoveChild(n.NextSibling)
		}
		n.Data = strings.Join(texts, "")
	}
}

// code leaves a block with its text alone. A highlighter's markup is most of many a page, and the library is slow on it.
func (t *tidier) code(pre *html.Node) {
	var text strings.Builder
	for n := range pre.Descendants() {
		switch {
		case n.Type == html.TextNode:
			text.WriteString(n.Data)
		case n.Data == "code":
			t.language = cmp.Or(languageOf(n), t.language)
		case n.Data == "br", isBlock(n) && text.Len() > 0 && !strings.HasSuffix(text.String(), "\n"):
			text.WriteByte('\n')
		}
	}
	t.id = ""
	pre.FirstChild, pre.LastChild, pre.Attr = nil, nil, []html.Attribute{{Key: "class", Val: "language-" + t.language}}
	pre.AppendChild(&html.Node{Type: html.TextNode, Data: text.String()})
}

// reshape changes an element whose children are done, and returns what it is itself.
func (t *tidier) reshape(n *html.Node, inside holds, fragment string) (own holds) {
	switch {
	case n.Data == "base":
		t.base = cmp.Or(t.resolve(attribute(n, "href")), t.base)
	case n.Data == "a":
		t.link(n, inside)
	case n.Data == "img":
		t.image(n)
	case n.Data == "table" && isLayout(n, inside):
		unwrapTable(n)
	case n.Data == "table":
		inlineCode(n)
		own.table = true
	case isCell(n), n.Data == "tr", isRowGroup(n):
		own.headerCell = n.Data == "th"
	case n.Data == "span":
		dom.UnwrapNode(n)
	case inside.heading:
		n.Data = "div"
	case dom.NameIsHeading(n.Data):
		own.heading = t.heading(n, fragment)
	case n.Data == "button" && n.PrevSibling != nil && n.PrevSibling.Data == "button":
		n.Parent.InsertBefore(&html.Node{Type: html.TextNode, Data: " "}, n)
	case n.Data == "dt":
		t.terms = append(t.terms, oneLine(plainText(n)))
	case inside.code && !isBlock(n) && n.Type == html.ElementNode:
		n.Data = "div" // or the block would become inline code
	}
	return own
}

// maxHeading bounds, in bytes, what every piece of a section repeats.
const maxHeading = 1000

func (t *tidier) heading(n *html.Node, fragment string) bool {
	text := oneLine(plainText(n))
	if text == "" {
		n.Data = "div"
		return false
	}
	if len(fragment) > maxHeading {
		fragment = ""
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxHeading)], "")
	n.Attr = []html.Attribute{{Key: sectionAttribute, Val: strconv.Itoa(len(t.sections))}}
	t.sections = append(t.sections, Section{Level: int(n.Data[1] - '0'), Heading: text, Fragment: fragment})
	return true
}

func (t *tidier) link(n *html.Node, inside holds) {
	href, isLink := dom.GetAttribute(n, "href")
	if isLink {
		href = t.resolve(href)
	}
	n.Attr = []html.Attribute{{Key: "href", Val: href}}
	switch {
	case inside.heading && href != "":
		// A card that is one link: its heading keeps that.
		heading := dom.FindFirstNode(n, func(n *html.Node) bool { return dom.NameIsHeading(n.Data) })
		link := &html.Node{Type: html.ElementNode, Data: "a", Attr: n.Attr}
		for heading.FirstChild != nil {
			child := heading.FirstChild
			heading.RemoveChild(child)
			link.AppendChild(child)
		}
		heading.AppendChild(link)
		n.Data = "div"
	case inside != holds{}:
		n.Data = "div"
	case href == "", inHeading(n) && strings.HasPrefix(href, t.key+"#"):
		n.Data = "span"
	}
}

func (t *tidier) image(n *html.Node) {
	src, alt := strings.TrimSpace(attribute(n, "src")), attribute(n, "alt")
	if src != "" {
		src = t.resolve(src)
	}
	n.Attr = []html.Attribute{{Key: "src", Val: src}, {Key: "alt", Val: alt}}
	if src == "" {
		n.Type, n.Data = html.TextNode, alt
	}
}

var escapeDestination = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", `\`, "%5C", "`", "%60")

// resolve returns a reference as an absolute destination, or "" if it is a script, data or no URL.
func (t *tidier) resolve(ref string) string {
	ref = urlkey.CleanReference(ref)
	if scheme, _ := urlkey.CutScheme(ref); slices.Contains([]string{"mailto", "tel", "ftp"}, strings.ToLower(scheme)) {
		return escapeDestination.Replace(ref)
	}
	ref, fragment, _ := strings.Cut(ref, "#")
	key, ok := t.base, true
	if ref != "" {
		key, ok = urlkey.Resolve(t.base, ref)
	}
	if !ok {
		return ""
	}
	return escapeDestination.Replace(WithFragment(key, urlkey.PercentDecode(fragment)))
}

// WithFragment returns the URL of an id on a page.
func WithFragment(key, id string) string {
	return key + (&url.URL{Fragment: id}).String()
}

// isPermalink reports whether n is the sign beside a heading or a term that links to it.
func (t *tidier) isPermalink(n *html.Node) bool {
	return n.Data == "a" && strings.Contains(attribute(n, "href"), "#") && n.FirstChild != nil && n.FirstChild == n.LastChild &&
		n.FirstChild.Data != "img" && strings.Trim(dom.CollectText(n), "¶#§🔗⚓\uf0c1\u200b\ufe0e\u00a0 \n") == ""
}

func inHeading(n *html.Node) bool {
	return n.Parent != nil && dom.NameIsHeading(n.Parent.Data)
}

func idOf(n *html.Node) string {
	if n.Data == "a" {
		return cmp.Or(attribute(n, "id"), attribute(n, "name"))
	}
	return attribute(n, "id")
}

func firstID(n *html.Node) string {
	id := idOf(n)
	for child := n.FirstChild; child != nil && id == ""; child = child.NextSibling {
		id = firstID(child)
	}
	return id
}

// languageOf returns the language that a highlighter's class names.
func languageOf(n *html.Node) string {
	for class := range strings.FieldsSeq(attribute(n, "class")) {
		for _, prefix := range []string{"language-", "highlight-source-", "highlight-"} {
			if name, found := strings.CutPrefix(class, prefix); found && name != "default" && name != "none" && !strings.Contains(name, "`") {
				return name
			}
		}
	}
	return ""
}
