package cli

import (
	"fmt"
	"slices"
	"strings"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/page"
)

// noteTrouble says, unasked, wherever the index may differ from a fresh crawl.
func (a *app) noteTrouble(outcome observers.Outcome) {
	for _, f := range slices.Concat(outcome.Failures, outcome.Problems) {
		a.Note("%s: %s", f.URL, api.Inline(f.Reason))
	}
	for _, site := range outcome.Sites {
		if site.Health != observers.Failing || outcome.Job == nil { // a job has named its seeds
			a.Note("%s: %s", site.Name, describeHealth(site))
		}
	}
	for _, notice := range outcome.Notices {
		a.Note("%s: %s", api.Inline(notice.Subject), api.Inline(notice.Text))
	}
}

func describeHealth(site observers.SiteStatus) string {
	text := string(site.Health) + ": " + api.Inline(site.Cause)
	if site.Hold != nil {
		text += ". It keeps its last good state until " + api.Cell(site.Hold.Until)
	}
	return text
}

// verdict fails a job that could not do what it was for. With no job it judges all sites, and no seeds.
func verdict(outcome observers.Outcome) error {
	held, stale := 0, 0
	for _, site := range outcome.Sites {
		if site.Hold != nil {
			held++
		} else if site.MostlyStale {
			stale++
		}
	}
	switch {
	case held > 0:
		return failed("if the pages are really gone, 'percolator refresh --accept' takes the loss", "%s held", isOrAre(held, "site"))
	case outcome.Failed > 0:
		return failed("a seed that failed stays: 'percolator refresh' tries it again, and 'percolator forget URL' removes it",
			"%s could not be fetched", api.Count(outcome.Failed, "seed"))
	case stale > 0:
		return failed("'percolator export pages' gives each page's reason, and 'percolator refresh' tries again", "%s mostly stale", isOrAre(stale, "site"))
	}
	return nil
}

func isOrAre(n int, noun string) string {
	if n == 1 {
		return api.Count(n, noun) + " is"
	}
	return api.Count(n, noun) + " are"
}

// summarize writes counts such as "3 pages (2 ok, 1 broken), 1 stale".
func summarize(pages counts.Counts, stale int) string {
	var parts []string
	total := 0
	for _, state := range page.States {
		if n := pages[state]; n > 0 {
			parts, total = append(parts, fmt.Sprint(n, " ", state)), total+n
		}
	}
	if total == 0 {
		return "no pages"
	}
	text := fmt.Sprintf("%s (%s)", api.Count(total, "page"), strings.Join(parts, ", "))
	if stale > 0 {
		text += fmt.Sprintf(", %d stale", stale)
	}
	return text
}
