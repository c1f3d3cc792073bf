package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/percolator/observers/api"
)

var colours = map[Severity]api.Colour{Error: api.Red, Warning: api.Yellow, Notice: api.Cyan}

// printText gives a count for each rule, and then each fault once, the most widespread first.
func (r *Report) printText() {
	byRule := map[string][]*repeated{}
	for _, same := range slices.SortedFunc(maps.Values(r.faults), func(a, b *repeated) int {
		return cmp.Or(strings.Compare(string(b.status), string(a.status)), b.pages-a.pages,
			strings.Compare(a.target, b.target), strings.Compare(a.message, b.message), strings.Compare(a.cause, b.cause))
	}) {
		byRule[same.rule] = append(byRule[same.rule], same)
	}
	rules := slices.DeleteFunc(slices.Clone(r.Rules), func(rule *Rule) bool { return byRule[rule.Name] == nil })
	r.Table(func(row func(...any)) {
		for _, rule := range rules {
			row(rule.Severity, rule.Name, tally(byRule[rule.Name]))
		}
	})
	for _, rule := range rules {
		r.Line("")
		r.ColourLine(colours[rule.Severity], "%s: %s", rule.Name, rule.Mend)
		for i, same := range byRule[rule.Name] {
			if i == shownFaults && rule.Severity != Error && !r.Whole {
				r.Line("  and %d more, which --rule %s lists", len(byRule[rule.Name])-i, rule.Name)
				break
			}
			r.printFault(same)
		}
	}
}

func tally(faults []*repeated) string {
	pages := map[Status]int{}
	for _, same := range faults {
		pages[same.status] += same.pages
	}
	var parts []string
	for _, status := range []Status{"", New, Fixed} {
		if pages[status] > 0 {
			parts = append(parts, strings.TrimSpace(fmt.Sprint(pages[status], " ", status)))
		}
	}
	return strings.Join(parts, ", ")
}

func (r *Report) printFault(same *repeated) {
	// No line begins with text from a page, which a CI runner might take for a command.
	label := "-"
	if same.status != "" {
		label = string(same.status) + ":"
	}
	r.Line("  %s %s", label, sentence(same.first[0]))
	for _, f := range same.first {
		r.Line("      in %s", api.Inline(r.place(f)))
	}
	if more := same.pages - len(same.first); more > 0 {
		r.Line("      and %s", api.Count(more, "more page"))
	}
}
