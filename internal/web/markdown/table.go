package markdown

import (
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"golang.org/x/net/html"
)

// maxColumns bounds what spans add to a row.
const maxColumns = 64

func isCell(n *html.Node) bool {
	return n.Type == html.ElementNode && (n.Data == "td" || n.Data == "th")
}

func isRowGroup(n *html.Node) bool {
	return n.Data == "thead" || n.Data == "tbody" || n.Data == "tfoot"
}

// rowsOf returns the cells of each of a table's own rows.
func rowsOf(table *html.Node) (rows [][]*html.Node) {
	for n := range table.ChildNodes() {
		if isRowGroup(n) {
			rows = append(rows, rowsOf(n)...)
		}
		if cells := slices.DeleteFunc(slices.Collect(n.ChildNodes()), func(n *html.Node) bool { return !isCell(n) }); len(cells) > 0 {
			rows = append(rows, cells)
		}
	}
	return rows
}

// isLayout reports whether a table only arranges blocks, which then read better one after another.
func isLayout(table *html.Node, inside holds) bool {
	hasColumns := slices.ContainsFunc(rowsOf(table), func(cells []*html.Node) bool { return len(cells) > 1 })
	return inside.heading || inside.table || inside.code && !inside.headerCell || !hasColumns || attribute(table, "role") == "presentation"
}

func unwrapTable(n *html.Node) {
	for child := range n.ChildNodes() {
		if child.Type == html.ElementNode && !isCell(n) && n.Data != "caption" {
			unwrapTable(child)
		}
	}
	n.Data = "div"
}

// inlineCode turns each block of code in a table into lines of inline code, since a row is one line.
func inlineCode(n *html.Node) {
	if n.Type != html.ElementNode || n.Data != "pre" {
		for child := range n.ChildNodes() {
			inlineCode(child)
		}
		return
	}
	code := n.FirstChild.Data
	n.Data, n.FirstChild, n.LastChild = "div", nil, nil
	for line := range strings.Lines(code) {
		span := &html.Node{Type: html.ElementNode, Data: "code"}
		span.AppendChild(&html.Node{Type: html.TextNode, Data: strings.TrimSpace(line)})
		n.AppendChild(span)
		n.AppendChild(&html.Node{Type: html.ElementNode, Data: "br"})
	}
}

// renderTable writes a table whose first row is its header. A cell that spans others leaves them empty.
func renderTable(ctx converter.Context, table *html.Node) string {
	var rows [][]string
	var coveredUntil [maxColumns]int // for each column, the first row that no cell from above spans
	width := 0
	for y, cells := range rowsOf(table) {
		var row []string
		for _, cell := range cells {
			for len(row) < maxColumns && coveredUntil[len(row)] > y {
				row = append(row, "")
			}
			x := len(row)
			row = append(row, renderCell(ctx, cell))
			for end := min(x+span(cell, "colspan"), maxColumns); x < end; x++ {
				coveredUntil[x] = y + span(cell, "rowspan")
				if x == len(row) {
					row = append(row, "")
				}
			}
		}
		rows, width = append(rows, row), max(width, len(row))
	}
	var out strings.Builder
	for n := range table.ChildNodes() {
		if n.Data == "caption" {
			out.WriteString("\n\n" + renderChildren(ctx, n))
		}
	}
	out.WriteString("\n\n")
	for y, row := range rows {
		out.WriteString("| " + strings.Join(row, " | ") + " |")
		if y == 0 {
			out.WriteString(strings.Repeat(" |", width-len(row)) + "\n|" + strings.Repeat(" --- |", width))
		}
		out.WriteByte('\n')
	}
	return out.String() + "\n"
}

func span(cell *html.Node, name string) int {
	n, _ := strconv.ParseUint(attribute(cell, name), 10, 16)
	return max(int(n), 1)
}

func renderCell(ctx converter.Context, cell *html.Node) string {
	var lines []string
	for line := range strings.Lines(string(ctx.UnEscapeContent([]byte(renderChildren(ctx, cell))))) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "<br>"), "|", `\|`)
}
