// Package markdown turns a page's main content into Markdown, in sections that
// follow its headings, and cuts those into pieces of a bounded size.
package markdown

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/marker"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"golang.org/x/net/html"
)

// Content is converted HTML.
type Content struct {
	Sections []Section
	// Text has no markup, and a line for each block.
	Text string
	// Terms are what its definition lists define, such as the functions of a reference page.
	Terms []string
}

// Section is a heading and all that comes before the next.
type Section struct {
	Level    int    // from 1 to 6, or 0 for what has no heading
	Heading  string // as plain text
	Fragment string // the id that leads to it, if there is one
	Markdown string
}

// Join returns the Markdown of a whole document.
func Join(sections []Section) string {
	parts := make([]string, len(sections))
	for i, s := range sections {
		parts[i] = s.Markdown
	}
	return strings.Join(parts, "\n\n")
}

// Convert takes HTML in UTF-8 from the page at key. It fails on elements that nest hundreds deep.
func Convert(key string, source []byte) (content Content, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("convert to Markdown: %v", cause)
		}
	}()
	root, err := html.Parse(bytes.NewReader(source))
	if err != nil {
		return Content{}, err
	}
	t := tidier{key: key, base: key}
	t.tidy(root)
	content = Content{Text: plainText(root), Terms: t.terms}

	c := converters.Get().(*converter.Converter)
	defer converters.Put(c)
	converted, err := c.ConvertNode(root)
	for i, part := range strings.Split(string(converted), sectionBreak) {
		var section Section
		if i > 0 {
			var number string
			number, part, _ = strings.Cut(part, ":")
			n, _ := strconv.Atoi(number)
			section = t.sections[n]
		}
		section.Markdown = strings.TrimSpace(part)
		if section.Markdown != "" {
			content.Sections = append(content.Sections, section)
		}
	}
	return content, err
}

// The output has sectionBreak, a section's number and a colon before each heading. Parsed HTML never holds a zero byte.
const (
	sectionBreak     = "\x00"
	sectionAttribute = "\x00section"
)

// A converter takes a lock for every character, so each goroutine has its own.
var converters = sync.Pool{New: func() any {
	c := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false)), strikethrough.NewStrikethroughPlugin(),
	))
	c.Register.Renderer(render, converter.PriorityEarly)
	c.Register.TextTransformer(spareUnderscores, converter.PriorityLate)
	c.Register.TextTransformer(escapeOpeningBrackets, converter.PriorityLate)
	return c
}}

// escapeOpeningBrackets spares the library looking ahead from each one, which takes quadratic time.
func escapeOpeningBrackets(_ converter.Context, text string) string {
	return strings.ReplaceAll(text, string(marker.MarkerEscaping)+"[", `\[`)
}

// spareUnderscores keeps identifiers as they are written. An underscore inside a word is no emphasis in Markdown.
func spareUnderscores(_ converter.Context, text string) string {
	const marked = string(marker.MarkerEscaping) + "_"
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, marked)
		if !found && out.Len() == 0 {
			return text
		}
		out.WriteString(before)
		if !found {
			return out.String()
		}
		last, _ := utf8.DecodeLastRuneInString(before)
		next, _ := utf8.DecodeRuneInString(after)
		if isAlphanumeric(last) && isAlphanumeric(next) {
			out.WriteByte('_')
		} else {
			out.WriteString(marked)
		}
		text = after
	}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// render writes what the library would not, or would alter: it encodes a URL's query anew, and gives up on a table with a list in it.
func render(ctx converter.Context, w converter.Writer, n *html.Node) converter.RenderStatus {
	var out string
	switch n.Data {
	case "a":
		out = renderLink(ctx, n)
	case "img":
		out = "![" + escapeBrackets.Replace(oneLine(attribute(n, "alt"))) + "](" + attribute(n, "src") + ")"
	case "table":
		out = renderTable(ctx, n)
	default:
		if number, begins := dom.GetAttribute(n, sectionAttribute); begins && dom.NameIsHeading(n.Data) {
			_, _ = w.WriteString(sectionBreak + number + ":") // it is a buffer
		}
		return converter.RenderTryNext
	}
	_, _ = w.WriteString(out)
	return converter.RenderSuccess
}

var escapeBrackets = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "<", "&lt;")

func renderLink(ctx converter.Context, n *html.Node) string {
	inside := renderChildren(ctx.WithValue("is_inside_link", true), n)
	text := strings.TrimSpace(inside)
	if text == "" {
		return inside
	}
	before, after, _ := strings.Cut(inside, text)
	return before + "[" + oneLine(text) + "](" + attribute(n, "href") + ")" + after
}

func renderChildren(ctx converter.Context, n *html.Node) string {
	var out strings.Builder
	ctx.RenderChildNodes(ctx, &out, n)
	return out.String()
}

func attribute(n *html.Node, name string) string { return dom.GetAttributeOr(n, name, "") }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// plainText returns the text in a node, with a line for each block.
func plainText(root *html.Node) string {
	var all strings.Builder
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		if n.Type == html.TextNode {
			all.WriteString(n.Data)
			return
		}
		apart := n.Data == "br" || isBlock(n)
		if apart {
			all.WriteByte(0)
		}
		for child := range n.ChildNodes() {
			walk(child)
		}
		if apart {
			all.WriteByte(0)
		}
	}
	walk(root)
	var lines []string
	for line := range strings.SplitSeq(all.String(), "\x00") {
		line = oneLine(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func isBlock(n *html.Node) bool {
	return dom.NameIsBlockNode(n.Data) || isCell(n) || n.Data == "tr" || n.Data == "caption"
}

// FromBlocks makes a paragraph of each block of plain text.
func FromBlocks(blocks []string) Content {
	var source bytes.Buffer
	for _, block := range blocks {
		source.WriteString("<p>" + html.EscapeString(block))
	}
	content, _ := Convert("", source.Bytes()) // nothing nests
	return content
}
