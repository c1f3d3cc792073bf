package audit

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Status is how a finding has fared since a moment.
type Status string

// The statuses.
const (
	New   Status = "new"
	Fixed Status = "fixed"
)

// Finding is one thing that is wrong with a page. A nil field is null.
type Finding struct {
	Rule     string     `json:"rule"`
	Severity Severity   `json:"severity"`
	URL      string     `json:"url"`    // the page to edit
	Target   *string    `json:"target"` // what it refers to
	Line     *int       `json:"line"`   // of the first such reference
	Message  string     `json:"message"`
	Since    *time.Time `json:"since"`
	Status   Status     `json:"status,omitempty"`
	Cause    string     `json:"cause,omitempty"` // the URL whose change brought a new finding
	File     string     `json:"file,omitempty"`  // in the folder that was checked
	Column   *int       `json:"column,omitempty"`
}

func (f fault) finding(key string) Finding {
	return Finding{Rule: f.rule.Name, Severity: f.rule.Severity, URL: key, Target: page.UnlessZero(f.target), Message: f.message}
}

// TargetURL returns the target, or "" if there is none.
func (f *Finding) TargetURL() string {
	if f.Target == nil {
		return ""
	}
	return *f.Target
}

// Request selects findings.
type Request struct {
	api.SiteRequest
	Rule  []string       `json:"rule,omitzero" arg:"NAME" doc:"Only this rule. Repeat it for several."`
	Since history.Moment `json:"since,omitzero" arg:"MOMENT" doc:"Only what is new or fixed since a time, a duration ago, a job or a mark."`
}

// List streams findings in order of page.
func List(ctx context.Context, ix page.Index, q Request, emit func(Finding) error) error {
	return each(ctx, ix, q, func(s *percolator.Snapshot) func(Finding) {
		send, locator := page.Emitter(s, emit), NewLocator(ix, s)
		return func(f Finding) {
			locator.Locate(&f)
			send(f)
		}
	})
}

// each gives the selected findings, without their lines, to the function that begin returns.
func each(ctx context.Context, ix page.Index, q Request, begin func(*percolator.Snapshot) func(Finding)) error {
	rules, err := rulesNamed(q.Rule)
	if err != nil {
		return err
	}
	onlyErrors := !slices.ContainsFunc(rules, func(r *Rule) bool { return r.Severity != Error })
	if q.Since == "" || !onlyErrors {
		if err := start(ctx, ix); err != nil {
			return err
		}
	}
	return ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, in page.Selection) error {
		emit := begin(s)
		if q.Since != "" {
			since, err := q.Since.Resolve(s, ix)
			if err == nil {
				newPast(s, since, !onlyErrors).differences(in, rules, emit)
			}
			return err
		}
		for key, all := range page.Scan(s, in, findings) {
			for _, f := range all {
				if rule := ruleNamed(f.Rule); slices.Contains(rules, rule) {
					finding := fault{rule: rule, target: f.Target, message: f.Message}.finding(key)
					finding.Since = page.UnlessZero(f.Since.UTC())
					emit(finding)
				}
			}
		}
		return nil
	})
}

// Tally is a rule with the number of its findings.
type Tally struct {
	Rule
	Count int `json:"count"` // since a moment, of those that are new
	Fixed int `json:"fixed"`
}

// Count streams every selected rule with the number of its findings.
func Count(ctx context.Context, ix page.Index, q Request, emit func(Tally) error) error {
	open, fixed := map[string]int{}, map[string]int{}
	err := each(ctx, ix, q, func(*percolator.Snapshot) func(Finding) {
		return func(f Finding) {
			if f.Status == Fixed {
				fixed[f.Rule]++
			} else {
				open[f.Rule]++
			}
		}
	})
	rules, _ := rulesNamed(q.Rule) // each has refused bad names
	for i := 0; i < len(rules) && err == nil; i++ {
		err = emit(Tally{*rules[i], open[rules[i].Name], fixed[rules[i].Name]})
	}
	return err
}

// NewErrors returns the errors that hold in a snapshot and did not at an earlier time, without their
// lines, and the time to go on from. It needs no first use, and costs what has changed.
func NewErrors(s *percolator.Snapshot, in page.Selection, since time.Time) (found []Finding, next time.Time) {
	p := newPast(s, since, false)
	p.differences(in, ErrorRules, func(f Finding) {
		if f.Status == New {
			found = append(found, f)
		}
	})
	if p.newest <= p.nanos {
		return found, since
	}
	return found, time.Unix(0, p.newest).UTC()
}

// suspect is a world in which a page has only those links that [broken] knows to be broken.
type suspect struct {
	*present
	broken map[string][]reference
}

func (w suspect) edges(node string) []reference {
	if f := w.facts(node); f.is(content) && f.canonical == "" && len(f.hreflang) == 0 {
		return w.broken[node]
	}
	return w.present.edges(node)
}

// Errors returns all the errors of an index, in order of page and without their lines. It
// needs no first use, and stores nothing, so it suits an index that is asked only once.
func Errors(s *percolator.Snapshot) (found []Finding) {
	w := suspect{newPresent(s), map[string][]reference{}}
	for link := range broken.Links(s) {
		w.broken[link.From] = append(w.broken[link.From], reference{link.To, link.Anchors})
	}
	keys := broken.PagesWithMalformedLinks(s)
	keys = slices.AppendSeq(keys, maps.Keys(w.broken))
	for key, p := range page.Pages.Scan(s, percolator.RowPrefix(page.Table, page.KeyPrefix)) {
		f := remember(w.known, key, func() *facts { return new(storedFacts(s, &p)) })
		if f.is(saysNotFound) || f.canonical != "" || len(f.hreflang)+len(f.insecure)+len(f.lostAnchors) > 0 {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		for _, f := range evaluate(w, key, ErrorRules) {
			finding := f.finding(key)
			finding.Since = page.UnlessZero(w.lastChange(key, f))
			found = append(found, finding)
		}
	}
	return found
}

// Locator finds the lines of findings, by reading their pages again. It remembers the last page.
type Locator struct {
	ix     page.Index
	s      *percolator.Snapshot
	key    string
	places map[place]htmldoc.Occurrence // the first of each
}

type place struct {
	kind   htmldoc.Kind
	target string
}

// NewLocator returns a Locator for one snapshot.
func NewLocator(ix page.Index, s *percolator.Snapshot) *Locator { return &Locator{ix: ix, s: s} }

// Locate completes a finding with what its page has now: its line and column, and any text that the rule quotes.
func (l *Locator) Locate(f *Finding) {
	key, rule := f.URL, ruleNamed(f.Rule)
	if f.Status == Fixed {
		return
	}
	if rule.quote != nil {
		f.Message += ": " + rule.quote(new(page.Summaries.Get(l.s, key)))
	}
	for _, kind := range rule.at {
		l.read(key)
		if o, ok := l.places[place{kind, f.TargetURL()}]; ok {
			f.Line, f.Column = page.UnlessZero(o.Line), page.UnlessZero(o.Column)
			return
		}
	}
}

func (l *Locator) read(key string) {
	if key == l.key {
		return
	}
	l.key, l.places = key, map[place]htmldoc.Occurrence{}
	d := l.ix.Document(l.s, key)
	if d == nil {
		return
	}
	for _, o := range slices.Backward(d.Occurrences) {
		switch {
		case o.Kind == htmldoc.KindMalformed:
			o.URL = o.Raw
		case o.Kind == htmldoc.KindImageWithoutAlt:
			o.URL = ""
		case o.Anchor != "":
			l.places[place{o.Kind, o.URL + "#" + o.Anchor}] = o
		}
		l.places[place{o.Kind, o.URL}] = o
	}
}

func ruleList() string {
	var list strings.Builder
	for i, rule := range Rules {
		if i == 0 || rule.Severity != Rules[i-1].Severity {
			list.WriteString("\n  " + string(rule.Severity) + "s:")
		}
		list.WriteString("\n    " + rule.Name)
	}
	return list.String()
}
