package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff/lcs"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

const (
	// leastShared is how many pages must have an edit for it to be their template's.
	leastShared = 3
	// reportContext is how many unchanged blocks stand on each side of an edit in a report.
	reportContext = 1
)

// Report describes the differences of many pages, and folds an edit that many of
// them share into one record. A page whose own content differs is passed on at
// once. The others wait for [Report.Close], since only then is it known what is shared.
type Report struct {
	r      percolator.Reader
	parser page.Parser
	emit   func(Difference)

	edits   map[editKey]*edit
	ordered []*edit
	waiting []templateOnly
	added   int
}

// editKey is the words that an edit takes away and puts in, so it is the same on pages whose lines differ otherwise.
type editKey struct{ site, removed, added string }

// edit is one place where the text outside the main content differs.
type edit struct {
	site  string
	hunk  string // as the first page has it
	pages []int
	// The links outside the main content that came and went with it, on the first page that has any.
	linksAdded, linksRemoved []string
}

// templateOnly is a page that needs no record if all its edits turn out to be shared.
type templateOnly struct {
	Difference
	edits []*edit
}

// NewReport begins a report that passes its records to emit.
func NewReport(r percolator.Reader, parser page.Parser, emit func(Difference)) *Report {
	return &Report{r: r, parser: parser, emit: emit, edits: map[editKey]*edit{}}
}

// AddChange adds the change with which a version of a page began. It reports false if that is no longer kept.
func (p *Report) AddChange(key string, start time.Time) bool {
	before, after := versionAt(p.r, key, start.Add(-1)), versionAt(p.r, key, start)
	return before.state != "" && p.add(key, before, after)
}

func (p *Report) add(key string, before, after version) (differs bool) {
	if p.r.Err() != nil {
		return false
	}
	c := compare(p.r, p.parser, key, before, after, false)
	if c.Kind == "" {
		return false
	}
	p.added++
	ownLinks := c.What.Has(Links) && (before.answer == 0 || p.mainLinksDiffer(c))
	edits, hunks := p.countEdits(c, ownLinks)
	if c.What.Has(Main) {
		c.diffMain(p.r, reportContext)
	} else if hunks != "" {
		c.Diff = "--- " + c.label(c.before) + "\n+++ " + c.label(c.after) + "\n" + hunks
	}
	if len(edits) == 0 || ownLinks || len(c.Values) > 0 || c.What.Has(Main) {
		p.emit(c.Difference)
	} else {
		p.waiting = append(p.waiting, templateOnly{c.Difference, edits})
	}
	return true
}

// mainLinksDiffer reports whether a link that came or went is in the main content.
func (p *Report) mainLinksDiffer(c *comparison) bool {
	inMain := func(d *page.Document, keys []string) bool {
		if len(keys) == 0 {
			return false
		}
		response := page.Response{Answer: d.Response.Answer, ContentType: "text/html; charset=utf-8"}
		_, main := p.parser.Reread(p.r, d.Key, response, htmldoc.MainHTML(d.Source(), d.Selectors))
		return slices.ContainsFunc(keys, func(key string) bool { return linksTo(main, key) })
	}
	return inMain(c.before.document, c.LinksRemoved) || inMain(c.after.document, c.LinksAdded)
}

// countEdits notes a page's edits outside its main content, and returns them with their diff.
func (p *Report) countEdits(c *comparison, ownLinks bool) (edits []*edit, hunks string) {
	if !c.What.Has(Template, Links) {
		return nil, ""
	}
	site := ""
	if sites := page.Pages.Get(p.r, c.URL).Sites; len(sites) > 0 {
		site = sites[len(sites)-1]
	}
	count := func(key editKey, hunk string) {
		e := p.edits[key]
		if e == nil {
			e = &edit{site: site, hunk: hunk}
			p.edits[key], p.ordered = e, append(p.ordered, e)
		}
		if len(e.pages) == 0 || e.pages[len(e.pages)-1] != p.added {
			e.pages = append(e.pages, p.added)
		}
		edits = append(edits, e)
	}
	var all strings.Builder
	before, after := c.before.template, c.after.template
	for _, d := range lcs.DiffLines(before, after) {
		removed, added := differingWords(before[d.Start:d.End], after[d.ReplStart:d.ReplEnd])
		text := hunk(d, before, after)
		count(editKey{site, removed, added}, text)
		all.WriteString(text)
	}
	if c.What.Has(Links) && !ownLinks {
		if edits == nil {
			count(editKey{site, strings.Join(c.LinksRemoved, "\n"), strings.Join(c.LinksAdded, "\n")}, "")
		}
		if e := edits[0]; e.linksAdded == nil && e.linksRemoved == nil {
			e.linksAdded, e.linksRemoved = c.LinksAdded, c.LinksRemoved
		}
	}
	return edits, all.String()
}

func differingWords(before, after []string) (removed, added string) {
	old, next := strings.Fields(strings.Join(before, " ")), strings.Fields(strings.Join(after, " "))
	for len(old) > 0 && len(next) > 0 && old[0] == next[0] {
		old, next = old[1:], next[1:]
	}
	for len(old) > 0 && len(next) > 0 && old[len(old)-1] == next[len(next)-1] {
		old, next = old[:len(old)-1], next[:len(next)-1]
	}
	return strings.Join(old, " "), strings.Join(next, " ")
}

func hunk(d lcs.Diff, before, after []string) string {
	// An empty range is named by the line before it.
	span := func(start, end int) string { return fmt.Sprintf("%d,%d", min(start+1, end), end-start) }
	var text strings.Builder
	fmt.Fprintf(&text, "@@ -%s +%s @@\n", span(d.Start, d.End), span(d.ReplStart, d.ReplEnd))
	for _, line := range before[d.Start:d.End] {
		text.WriteString("-" + line + "\n")
	}
	for _, line := range after[d.ReplStart:d.ReplEnd] {
		text.WriteString("+" + line + "\n")
	}
	return text.String()
}

func (e *edit) isRare() bool { return len(e.pages) < leastShared }

// Close passes on the pages that have waited, and then the shared edits. Those that the same pages have are one record.
func (p *Report) Close() {
	for _, w := range p.waiting {
		if slices.ContainsFunc(w.edits, (*edit).isRare) {
			p.emit(w.Difference)
		}
	}
	var shared []*edit
	byPages := map[string]*edit{}
	for _, e := range slices.DeleteFunc(p.ordered, (*edit).isRare) {
		pages := fmt.Sprint(e.pages)
		if same := byPages[pages]; same != nil {
			same.hunk += e.hunk
			same.linksAdded, same.linksRemoved = slices.Concat(same.linksAdded, e.linksAdded), slices.Concat(same.linksRemoved, e.linksRemoved)
		} else {
			byPages[pages], shared = e, append(shared, e)
		}
	}
	for _, e := range shared {
		d := Difference{URL: e.site, Kind: SharedTemplate, Values: map[string]Pair{}, Pages: len(e.pages), LinksAdded: e.linksAdded, LinksRemoved: e.linksRemoved}
		if e.hunk != "" {
			d.What, d.Diff = What{Template}, "--- template\n+++ template\n"+e.hunk
		}
		if len(e.linksAdded)+len(e.linksRemoved) > 0 {
			d.What = append(d.What, Links)
		}
		p.emit(d)
	}
}
