package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/percolator/observers/api"
)

// String lists the parts between commas.
func (w What) String() string {
	words := make([]string, len(w))
	for i, part := range w {
		words[i] = string(part)
	}
	return strings.Join(words, ",")
}

// Headline says in one line what happened, and to what.
func (d Difference) Headline() string {
	line := string(d.Kind) + " " + d.URL
	switch {
	case d.Kind == SharedTemplate:
		return line + " (" + api.Count(d.Pages, "page") + ")"
	case len(d.What) > 0:
		return line + " (" + d.What.String() + ")"
	}
	return line
}

// ValueLines returns a line such as `price: "$10" -> "$12"` for each value that differs.
func (d Difference) ValueLines() (lines []string) {
	for _, field := range slices.Sorted(maps.Keys(d.Values)) {
		lines = append(lines, fmt.Sprintf("%s: %s -> %s", api.Inline(field), d.Values[field][0], d.Values[field][1]))
	}
	return lines
}

// Details returns the lines of [Difference.ValueLines], and one for each link that came or went.
func (d Difference) Details() []string {
	lines := d.ValueLines()
	for _, key := range d.LinksRemoved {
		lines = append(lines, "link removed: "+key)
	}
	for _, key := range d.LinksAdded {
		lines = append(lines, "link added: "+key)
	}
	return lines
}

func printDifference(p api.Printer, d Difference) {
	p.ColourLine(api.Bold, "%s", d.Headline())
	for _, line := range d.Details() {
		p.Line("  %s", line)
	}
	if _, hunks, found := strings.Cut(d.Diff, "\n@@"); found {
		printDiff(p, "@@"+hunks)
	}
}

func printDiff(p api.Printer, diff string) {
	colours := map[byte]api.Colour{'+': api.Green, '-': api.Red, '@': api.Cyan}
	for line := range strings.Lines(diff) {
		text := strings.Map(api.Printable, strings.TrimSuffix(line, "\n"))
		if colour, found := colours[line[0]]; found {
			p.ColourLine(colour, "%s", text)
		} else {
			p.Line("%s", text)
		}
	}
}
