package audit

import (
	"context"
	"fmt"
	"os"
	"strings"

	"example.com/percolator/internal/ignore"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{listFindings, listRules, auditCommand}

var listFindings = page.List[Request, Finding]{
	Route:   "GET /v1/audit",
	Summary: "List what is wrong with pages, or what a change broke",
	Answer:  List,
}

var listRules = page.List[Request, Tally]{
	Route:   "GET /v1/audit/rules",
	Summary: "List the audit's rules, each with the number of its findings",
	Answer:  Count,
}

type auditFlags struct {
	Request
	ExitCode bool `json:"exit_code,omitzero" doc:"Exit with status 3 if an error or warning is listed that is not fixed."`
}

var auditCommand = page.Command[auditFlags]{
	Command: "audit [--since MOMENT] [--exit-code]",
	Summary: listFindings.Summary,
	Help:    "Patterns in ./" + ignore.FileName + " silence findings. The rules are:" + ruleList(),
	Example: `percolator audit --rule broken-link --format csv
percolator audit --since before-deploy --exit-code`,
	Formats: Formats,
	Run:     runAudit,
}

func runAudit(ctx context.Context, t api.Terminal, q auditFlags) error {
	rules, err := rulesNamed(q.Rule)
	if err != nil {
		return &api.Exit{Status: api.StatusUsage, Cause: err, Hint: "'percolator audit --help' lists the rules"}
	}
	patterns, err := ignore.Read(os.DirFS("."))
	if err != nil {
		return api.Usage("%w", err)
	}
	coverage, err := broken.Covered(ctx, t, q.SiteRequest)
	if err != nil {
		return err
	}
	report := &Report{Terminal: t, Rules: rules, Whole: len(q.Rule) > 0}
	err = listFindings.Each(ctx, t, q.Request, func(f Finding) error {
		if patterns.Silences(f.Rule, f.URL, f.TargetURL()) {
			report.Silenced++
			return nil
		}
		return report.Add(f)
	})
	if err == nil {
		err = report.Close(coverage)
	}
	switch {
	case !q.ExitCode:
		return err
	case err == nil && len(coverage.Outages) > 0:
		return fmt.Errorf("the audit is of an earlier state: %s", strings.Join(coverage.Outages, "; "))
	}
	return api.Findings(report.Failures(), err)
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
