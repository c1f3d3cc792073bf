package audit

import (
	"cmp"
	"slices"
	"strings"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

// Severity is how much a finding matters.
type Severity string

// The severities, in the order of a report. Their names sort otherwise.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Notice  Severity = "notice"
)

// Rule is one thing that can be wrong with a page.
type Rule struct {
	Name     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Mend     string   `json:"mend"`

	check func(*subject)
	// at lists what sort of reference the finding's target is, so that its line can be found.
	at []htmldoc.Kind
	// quote adds to the message what the page has now.
	quote func(*page.Summary) string
	// cause names the node whose change brought a finding, for a rule that does not rest on the page's own references.
	cause func(p *past, key string) string
}

// Rules lists every rule, the errors first.
var Rules = slices.SortedStableFunc(slices.Values(slices.Concat(linkRules, pageRules, siteRules)), func(a, b *Rule) int {
	order := []Severity{Error, Warning, Notice}
	return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
})

// ErrorRules lists the rules whose severity is [Error].
var ErrorRules = slices.DeleteFunc(slices.Clone(Rules), func(r *Rule) bool { return r.Severity != Error })

func ruleNamed(name string) *Rule {
	if i := slices.IndexFunc(Rules, func(r *Rule) bool { return r.Name == name }); i >= 0 {
		return Rules[i]
	}
	return nil
}

// rulesNamed returns the named rules, or all if none is named.
func rulesNamed(names []string) ([]*Rule, error) {
	names = strings.FieldsFunc(strings.Join(names, ","), func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range names {
		if ruleNamed(name) == nil {
			return nil, api.Errorf(api.CodeInvalid, "'percolator audit --help' lists the rules", "there is no rule %.100q", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(Rules), func(r *Rule) bool { return len(names) > 0 && !slices.Contains(names, r.Name) }), nil
}

// fault is a finding as a rule gives it. A page has one for each rule and target.
type fault struct {
	rule            *Rule
	target, message string
	restsOn         []string // the other nodes that decide it
}

func (f fault) compare(other fault) int {
	return cmp.Or(strings.Compare(f.rule.Name, other.rule.Name), strings.Compare(f.target, other.target))
}

func hasFault(sorted []fault, f fault) bool {
	_, found := slices.BinarySearchFunc(sorted, f, fault.compare)
	return found
}

// subject is a page that is being judged.
type subject struct {
	*facts
	key    string
	world  world
	edges  []reference
	routes []route // of the links and assets that do not lead straight to what they ask for

	rule   *Rule
	faults []fault
}

// report adds a finding of the rule that is running.
func (s *subject) report(target, message string, restsOn ...string) {
	s.faults = append(s.faults, fault{s.rule, target, message, restsOn})
}

// when returns a check that finds fault with the page as a whole.
func when(is func(*subject) bool, message string) func(*subject) {
	return func(s *subject) {
		if is(s) {
			s.report("", message)
		}
	}
}

// evaluate returns a page's faults, in order.
func evaluate(w world, key string, rules []*Rule) []fault {
	s := &subject{facts: w.facts(key), key: key, world: w}
	if !page.IsPage(key) || !s.is(answered) {
		return nil
	}
	if s.is(content) {
		s.edges = w.edges(key)
		s.followLinks()
	}
	for _, s.rule = range rules {
		s.rule.check(s)
	}
	slices.SortStableFunc(s.faults, fault.compare)
	return slices.CompactFunc(s.faults, func(a, b fault) bool { return a.compare(b) == 0 })
}
