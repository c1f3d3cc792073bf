package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// side is one of the two versions in a comparison, parsed.
type side struct {
	version
	summary        page.Summary
	document       *page.Document // nil if it has neither content nor a location
	main, template []string
}

// read parses a version. If its header was not stored, it is taken to have been the one given.
func read(r percolator.Reader, parser page.Parser, key string, v version, header page.Header, asSent bool) (*side, error) {
	s := &side{version: v}
	switch {
	case v.answer != 0:
		response, b, err := recall(r, key, v.answer)
		if err != nil {
			return s, err
		}
		if !response.HasHeader {
			response.Header = header
		}
		if asSent {
			response.Rendered = page.Hash{}
		}
		s.summary, s.document = parser.Reread(r, key, response, b.shown(response))
	case v.location != "":
		s.summary, s.document = parser.Reread(r, key, page.Response{Answer: page.Answer{Status: v.status, Location: v.location}}, nil)
	}
	return s, nil
}

// readAlike parses two versions by only what both have, so that a header or a rendering that one lacks is no difference.
func readAlike(r percolator.Reader, parser page.Parser, key string, before, after version) (old, next *side, err error) {
	asSent := before.answer != 0 && after.answer != 0 && before.rendered != after.rendered
	next, err = read(r, parser, key, after, nil, asSent)
	var header page.Header
	if next.document != nil {
		header = next.document.Response.Header
	}
	old, other := read(r, parser, key, before, header, asSent)
	return old, next, cmp.Or(err, other)
}

func (s *side) splitText() {
	if !s.summary.Text.IsZero() {
		s.main, s.template = htmldoc.Blocks(s.document.Source(), s.document.Selectors)
	}
}

// comparison is two versions of one page.
type comparison struct {
	Difference
	before, after *side
}

// compare parses only what the record needs, unless whole asks for the text of a page that came or went.
func compare(r percolator.Reader, parser page.Parser, key string, before, after version, whole bool) *comparison {
	c := &comparison{Difference{URL: key, What: What{}, Values: map[string]Pair{}}, &side{version: before}, &side{version: after}}
	if before.sameVersion(after.facts) || !before.crawled() && !after.crawled() {
		return c
	}
	comparable := before.comparable(after.facts)
	if comparable || whole {
		var err error
		if c.before, c.after, err = readAlike(r, parser, key, before, after); err != nil {
			r.Fail(err)
			return c
		}
	}
	c.addValue("state", textOrNone(string(before.state)), textOrNone(string(after.state)))
	c.addValue("status", numberOrNone(before.status), numberOrNone(after.status))
	c.addValue("location", textOrNone(before.location), textOrNone(after.location))
	if comparable {
		c.What = hashParts(&c.before.summary).against(hashParts(&c.after.summary))
		c.addContentValues()
		c.LinksAdded, c.LinksRemoved = compareLinks(c.before.document, c.after.document)
	}
	if whole || c.What.Has(Main, Template) {
		c.before.splitText()
		c.after.splitText()
	}
	c.Kind = c.kind()
	return c
}

func (c *comparison) kind() Kind {
	before, after := c.before, c.after
	switch {
	case !after.crawled():
		return Removed
	case before.answer == 0 && after.answer != 0:
		return Added
	case after.state == page.Redirect && before.state != page.Redirect && before.crawled():
		return Moved
	case before.answer != 0 && after.answer == 0:
		return Removed
	case after.state == page.Broken && before.state != page.Broken:
		return Broken
	case !before.crawled():
		return Added
	case c.What.Has(Main, Template) || before.summary.Text != after.summary.Text:
		return Changed
	case len(c.What)+len(c.Values) > 0:
		return Edited
	}
	return ""
}

func (c *comparison) addValue(field string, before, after Value) {
	if before != after {
		c.Values[field] = Pair{before, after}
	}
}

func (c *comparison) addContentValues() {
	before, after := &c.before.summary, &c.after.summary
	c.addValue("title", Text(before.Title), Text(after.Title))
	c.addValue("description", Text(before.Description), Text(after.Description))
	c.addValue("canonical", textOrNone(before.Canonical), textOrNone(after.Canonical))
	c.addValue("indexable", truth(!before.NoIndex), truth(!after.NoIndex))
	fields := map[string]Pair{}
	for i, s := range []*page.Summary{before, after} {
		for _, field := range s.Fields {
			pair := fields[field.Name]
			pair[i] = Text(field.Value)
			fields[field.Name] = pair
		}
	}
	for field, pair := range fields {
		if slices.Contains([]string{"state", "status", "location", "title", "description", "canonical", "indexable"}, field) {
			field = "fields." + field
		}
		c.addValue(field, pair[0], pair[1])
	}
}

func compareLinks(before, after *page.Document) (added, removed []string) {
	only := func(these, those *page.Document) (keys []string) {
		for _, link := range these.Links {
			if !linksTo(those, link.URL) {
				keys = append(keys, link.URL)
			}
		}
		return keys
	}
	return only(after, before), only(before, after)
}

func linksTo(d *page.Document, key string) bool {
	_, found := slices.BinarySearchFunc(d.Links, key, func(link htmldoc.Link, key string) int { return cmp.Compare(link.URL, key) })
	return found
}

// diffMain fills in the diff of the main content, with so many unchanged blocks around each edit.
func (c *comparison) diffMain(r percolator.Reader, context int) {
	before, after := joinLines(c.before.main), joinLines(c.after.main)
	diff, err := udiff.ToUnified(c.label(c.before), c.label(c.after), before, udiff.Lines(before, after), context)
	r.Fail(err)
	c.Diff = diff
}

func (c *comparison) label(s *side) string {
	if s.start.IsZero() {
		return c.URL
	}
	return c.URL + "\t" + s.start.UTC().Format(timeLayout)
}

// timeLayout prints the start of a version exactly.
const timeLayout = "2006-01-02T15:04:05.000000Z"

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}
