package audit

import (
	"context"
	"slices"
	"time"

	"example.com/percolator/observers/api"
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
