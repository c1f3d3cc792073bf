package broken

import (
	"context"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{listBroken, brokenCommand}

var listBroken = page.List[api.SiteRequest, Target]{
	Route:   "GET /v1/broken",
	Summary: "List broken links with the pages that hold them",
	Answer:  List,
	Text: func(p api.Printer, b Target) {
		p.Line("%s  (%s)", api.Inline(b.URL), api.Inline(b.Reason))
		for _, from := range b.Referrers {
			if from.Text == "" {
				p.Line("    from %s", from.From)
			} else {
				p.Line(`    from %s  "%s"`, from.From, api.Inline(from.Text))
			}
		}
	},
	Columns: []string{"url", "kind", "status", "reason", "from", "text"},
	Rows: func(b Target, add func(...any)) {
		if len(b.Referrers) == 0 {
			b.Referrers = []Referrer{{}}
		}
		for _, r := range b.Referrers {
			add(b.URL, b.Kind, b.Status, b.Reason, r.From, r.Text)
		}
	},
}

type brokenFlags struct {
	api.SiteRequest
	ExitCode bool `json:"exit_code,omitzero" doc:"Exit with status 3 if any is found."`
}

var brokenCommand = page.Command[brokenFlags]{
	Command: "broken [--exit-code]",
	Summary: listBroken.Summary,
	Example: `percolator broken --site https://example.com/ --exit-code
percolator broken --format csv > broken.csv`,
	Formats: []api.Format{api.Text, api.JSONLines, api.CSV},
	Run: func(ctx context.Context, t api.Terminal, q brokenFlags) error {
		found, err := listBroken.Print(ctx, t, q.SiteRequest)
		if q.ExitCode {
			return api.Findings(found, err)
		}
		return err
	},
}
