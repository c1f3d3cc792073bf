package broken

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"example.com/percolator/internal/ignore"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{listBroken, getCoverage, brokenCommand}

var listBroken = page.List[Request, Target]{
	Route:   "GET /v1/broken",
	Summary: "List broken links with the pages that hold them",
	Answer:  List,
	Text: func(p api.Printer, b Target) {
		p.Line("%s  (%s)", api.Inline(b.URL), api.Inline(b.Reason))
		for _, from := range b.Referrers {
			line := "    from " + from.From
			if from.Text != "" {
				line += `  "` + api.Inline(from.Text) + `"`
			}
			if from.Via != "" {
				line += "  via " + from.Via
			}
			p.Line("%s", line)
		}
	},
	Columns: []string{"url", "kind", "status", "reason", "from", "text", "via", "since", "lasting"},
	Rows: func(b Target, add func(...any)) {
		if len(b.Referrers) == 0 {
			b.Referrers = []Referrer{{}}
		}
		for _, r := range b.Referrers {
			add(b.URL, b.Kind, b.Status, b.Reason, r.From, r.Text, r.Via, b.Since, b.Lasting)
		}
	},
}

var getCoverage = page.One[api.SiteRequest, Coverage]{
	Route:   "GET /v1/coverage",
	Summary: "Say how much the reports on broken links and findings speak for",
	Answer:  CoverageOf,
}

type brokenFlags struct {
	Request
	ExitCode bool `json:"exit_code,omitzero" doc:"Exit with status 3 if any is found."`
}

var brokenCommand = page.Command[brokenFlags]{
	Command: "broken [--lasting] [--exit-code]",
	Summary: listBroken.Summary,
	Help:    "Lists every link that a visitor would find dead now. Patterns in ./" + ignore.FileName + " silence some.",
	Example: `percolator broken --site https://example.com/ --exit-code
percolator broken --format csv > broken.csv`,
	Formats: []api.Format{api.Text, api.JSONLines, api.CSV},
	Run: func(ctx context.Context, t api.Terminal, q brokenFlags) error {
		found, err := printBroken(ctx, t, q.Request)
		if q.ExitCode {
			return api.Findings(found, err)
		}
		return err
	},
}

func printBroken(ctx context.Context, t api.Terminal, q Request) (found int, err error) {
	patterns, err := ignore.Read(os.DirFS("."))
	if err != nil {
		return 0, api.Usage("%w", err)
	}
	coverage, err := Covered(ctx, t, q.SiteRequest)
	if err != nil {
		return 0, err
	}
	show, err := listBroken.Printer(t)
	if err != nil {
		return 0, err
	}
	silenced := 0
	err = listBroken.Each(ctx, t, q, func(b Target) error {
		if b.silence(patterns) {
			silenced++
			return nil
		}
		found++
		return show(b)
	})
	if err != nil {
		return found, err
	}
	line := api.Count(found, "broken target") + " in " + api.Count(coverage.Pages, "page")
	if silenced > 0 {
		line += fmt.Sprintf(", and %d that %s silences", silenced, ignore.FileName)
	}
	var more []string
	if q.Lasting {
		more = append(more, "failures that may pass (--lasting)")
	}
	t.Note("%s.%s", line, coverage.Unchecked(more...))
	return found, nil
}

// ruleNames has the audit's names for the kinds that are not a "broken-link".
var ruleNames = map[Kind]string{Anchor: "broken-anchor", Asset: "broken-asset", Malformed: "malformed-link"}

// silence drops the referrers that the patterns match, and reports whether that leaves nothing to list.
func (b *Target) silence(patterns ignore.List) bool {
	rule := cmp.Or(ruleNames[b.Kind], "broken-link")
	if len(b.Referrers) == 0 {
		return patterns.Silences(rule, b.URL, "")
	}
	b.Referrers = slices.DeleteFunc(b.Referrers, func(r Referrer) bool {
		return patterns.Silences(rule, r.From, b.URL) || r.Via != "" && patterns.Silences(rule, r.From, r.Via)
	})
	return len(b.Referrers) == 0
}
