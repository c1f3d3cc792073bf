package crawl

import (
	"fmt"
	"slices"
	"strings"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/internal/traps"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
)

// A page is a repeat if it is noindex, or nearly the same as one found before.
// Repeats alone are harmless: a shop may have thousands. A trap is repeats that lead to more.
//
//  1. A repeat that was found on a repeat, and links to unknown URLs of its own
//     kind, is charged to the families of its URL. In a calendar, so are its days.
//  2. A page that brings something new takes back the charge of the page that it
//     was found on. So a long list of real pages costs nothing.
//  3. Once a family's budget is spent, its URLs that only repeats link to are skipped.
//
// A link with a made-up value, such as /login?nonce=…, is new at every visit, and
// leaves an orphan each time. Those orphans are charged too, and once there are
// enough of them, such URLs are skipped whatever links to them.
const (
	familyBudget = 250
	// Past originBudget, a family that has suspectBudget is stopped too, since a trap may span many.
	originBudget, suspectBudget = 1000, 10
	volatileBudget              = 50
	// wholeOrigin is the column that counts each charged page of an origin once.
	wholeOrigin = ""
)

// repeats has a cell for each page that is one.
var repeats = percolator.ColumnOf[repeat](page.Table, "repeat")

type repeat struct {
	Volatile bool     // its URL has a made-up value, which it passes on to no other page
	Charged  []string // families
}

const (
	// chargesTable counts the charged pages by origin and family.
	chargesTable = "families"
	// refusalsTable counts the skipped pages by site, and by origin and family together.
	refusalsTable = "traps"
)

func counter(table, name string) percolator.TypedColumn[int] {
	return percolator.ColumnOf[int](table, name)
}

func addTo(tx *percolator.Tx, column percolator.TypedColumn[int], row string, delta int) {
	column.Put(tx, row, column.Get(tx, row)+delta)
}

// recharge changes the families that a repeat is charged to.
func recharge(tx *percolator.Tx, key string, r repeat, families []string) {
	for _, family := range r.Charged {
		addTo(tx, counter(chargesTable, family), urlkey.Origin(key), -1)
	}
	for _, family := range families {
		addTo(tx, counter(chargesTable, family), urlkey.Origin(key), +1)
	}
	r.Charged = families
	repeats.Set(tx, key, r)
}

// judge keeps a page's repeat cell, as extract replaces its summary. A page that has once been new stays so.
func (c *Crawler) judge(tx *percolator.Tx, in inputs, hadContent bool, e *extraction) {
	key := in.node
	old, wasRepeat := repeats.Find(tx, key)
	if !wasRepeat && (hadContent || e.summary.Text.IsZero()) {
		return
	}
	if in.decision.role == orphaned && old.Volatile {
		family, _ := traps.Volatile(key)
		recharge(tx, key, old, []string{wholeOrigin, family})
		return
	}
	volatile := isVolatile(key, e.edges)
	if e.summary.Text.IsZero() || !c.isRepeat(tx, in, e, volatile) {
		if wasRepeat {
			recharge(tx, key, old, nil)
			repeats.Delete(tx, key)
		}
		if !e.summary.Text.IsZero() {
			refundParent(tx, key)
		}
		return
	}
	if hadContent {
		return // its links are known by now, so they would look harmless
	}
	foundOn := parentOf(tx.Snapshot, key)
	parent, afterRepeat := repeats.Find(tx, foundOn)
	var families []string
	isPadding := parent.Charged != nil && traps.Related(key, foundOn) && (e.summary.NoIndex || traps.IsCalendar(key))
	if isPadding || afterRepeat && leadsToItsOwnKind(tx.Snapshot, key, e.edges) {
		families = append(traps.Families(key), wholeOrigin)
	}
	old.Volatile = volatile
	recharge(tx, key, old, families)
}

// parentOf returns the node that a page was found on. In a large crawl that has long left the cache.
func parentOf(s *percolator.Snapshot, key string) string {
	place, _ := page.Nearest(s, key)
	return place.Parent
}

// refundParent takes back the charge of the page that key was found on, if its origin has any.
func refundParent(tx *percolator.Tx, key string) {
	if counter(chargesTable, wholeOrigin).Get(tx, urlkey.Origin(key)) == 0 {
		return
	}
	foundOn := parentOf(tx.Snapshot, key)
	if parent := repeats.Get(tx, foundOn); parent.Charged != nil {
		recharge(tx, foundOn, parent, nil)
	}
}

func (c *Crawler) isRepeat(tx *percolator.Tx, in inputs, e *extraction, volatile bool) bool {
	summary := &e.summary
	if summary.NoIndex {
		return true
	}
	sketch := summary.Sketch
	if traps.MayEcho(in.node, summary.Words, func() string { return parentOf(tx.Snapshot, in.node) }) {
		source := htmldoc.Source{Key: in.node, ContentType: in.response.ShownType(), Body: page.Shown(tx, in.node, nil)}
		main, _ := htmldoc.Blocks(source, in.reading.Options().Selectors)
		var linkTexts []string
		for _, edge := range e.edges {
			linkTexts = append(linkTexts, page.NewLink(tx, in.node, edge.Node, edge.Label).Text)
		}
		sketch = htmldoc.SketchOf(traps.WithoutEcho(in.node, main, linkTexts))
	}
	// On a site whose every link has a new session id, a page stands in for one that is no longer reached.
	return c.originals.Repeats(in.node, &sketch, func(original string) bool {
		place, reached := page.Nearest(tx.Snapshot, original)
		return volatile || reached && !place.InDoubt()
	})
}

func isVolatile(key string, edges []paths.Edge) bool {
	family, name := traps.Volatile(key)
	return family != "" && !slices.ContainsFunc(edges, func(edge paths.Edge) bool {
		otherFamily, otherName := traps.Volatile(page.KeyOf(edge.Node))
		return otherName == name && otherFamily != family
	})
}

func leadsToItsOwnKind(s *percolator.Snapshot, key string, edges []paths.Edge) bool {
	return slices.ContainsFunc(edges, func(edge paths.Edge) bool {
		return page.IsPage(edge.Node) && !page.Reached(s, edge.Node) && traps.Related(key, edge.Node)
	})
}

// spentFamily returns a family of key whose budget is spent, if that bears on the page.
// One that has been skipped comes back only at half the budget, so that a site at the limit holds still.
func spentFamily(s *percolator.Snapshot, key string, wasSkipped bool) (family string, volatile bool) {
	origin := urlkey.Origin(key)
	spent := func(family string, budget int) bool {
		if wasSkipped {
			budget /= 2
		}
		return counter(chargesTable, family).Get(s, origin) >= budget
	}
	if !page.IsPage(key) || !spent(wholeOrigin, volatileBudget) {
		return "", false
	}
	if family, _ := traps.Volatile(key); family != "" && spent(family, volatileBudget) {
		return family, true
	}
	if s.Get(repeats.At(parentOf(s, key))) == nil {
		return "", false
	}
	// A parameter names a trap better than a directory does.
	for _, family := range slices.Backward(traps.Families(key)) {
		if spent(family, familyBudget) || spent(wholeOrigin, originBudget) && spent(family, suspectBudget) {
			return family, false
		}
	}
	return "", false
}

// mayBeTrapped reports whether a page's first fetch should wait until retire has looked at it.
func mayBeTrapped(s *percolator.Snapshot, t *fetchTask) bool {
	if t.insist || !t.decision.hasTrapBudget || t.decision.counts(t.response.Answer) {
		return false
	}
	family, _ := spentFamily(s, t.request.node, false)
	return family != ""
}

// trapOf returns the family for whose sake a page that has not been fetched is skipped, if it is.
func trapOf(s *percolator.Snapshot, key string, d decision) string {
	if d.counts(page.Responses.Get(s, key).Answer) || !d.hasTrapBudget {
		return ""
	}
	family, volatile := spentFamily(s, key, d.trap != "")
	if family == "" {
		return ""
	}
	if !volatile {
		for link := range page.Inlinks(s, key) {
			if s.Get(repeats.At(link.From)) == nil {
				return ""
			}
		}
	}
	return urlkey.Origin(key) + "/" + strings.TrimPrefix(family, "/")
}

func trapReason(family string) string {
	return fmt.Sprintf("URLs like %s bring nothing new, and their budget is spent", family)
}

// countRefusal follows a change of decision.
func countRefusal(tx *percolator.Tx, old, next decision) {
	if old.trap == next.trap && old.site() == next.site() {
		return
	}
	if old.trap != "" {
		addTo(tx, counter(refusalsTable, old.trap), old.site(), -1)
	}
	if next.trap != "" {
		addTo(tx, counter(refusalsTable, next.trap), next.site(), +1)
	}
}

// Trap is a family of URLs that has spent its budget.
type Trap struct {
	Family  string `json:"family"`
	Skipped int    `json:"skipped"`
}

// Traps returns a site's traps, the largest first.
func Traps(r percolator.Reader, site string) []Trap {
	found := []Trap{}
	for cell, value := range r.Scan(percolator.Row(refusalsTable, site)) {
		found = append(found, Trap{cell.Column, counter(refusalsTable, cell.Column).Decode(r, cell.Row, value)})
	}
	slices.SortStableFunc(found, func(a, b Trap) int { return b.Skipped - a.Skipped })
	return found
}
