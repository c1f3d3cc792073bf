package observers

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/net/idna"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/counts"
	"example.com/percolator/observers/internal/crawl"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Seed is a seed and the name of its site.
type Seed struct {
	URL  string `json:"url"`
	Site string `json:"site"`
	// Failure says why it could not be fetched, if it could not.
	Failure string `json:"failure,omitempty"`
}

// Seeds streams the seeds in order.
func (ix *Index) Seeds(ctx context.Context, emit func(Seed) error) error {
	return ix.db.View(ctx, func(s *percolator.Snapshot) error {
		send := page.Emitter(s, emit)
		for key, seed := range sites.Seeds.Scan(s, percolator.Table(sites.Seeds.Table)) {
			send(Seed{key, seed.Site, seedFailure(s, key)})
		}
		return nil
	})
}

// seedFailure returns why a seed, or the page that it redirects to, did not answer well.
func seedFailure(r percolator.Reader, key string) string {
	r.Prefetch(page.Pages.At(key), page.Summaries.At(key))
	for at := range page.Redirects(r, key) {
		switch p := page.Pages.Get(r, at); {
		case p.Failure.Reason == "" && p.State != page.Broken && p.State != page.Blocked:
		case at == key:
			return p.Reason
		default:
			return "it redirects to " + at + ": " + p.Reason
		}
	}
	return ""
}

// Health is whether what the index has of a site can be relied on.
type Health string

// From the worst down.
const (
	Held        Health = "held"         // it keeps its last good state
	Failing     Health = "failing"      // a seed cannot be fetched
	Stopped     Health = "stopped"      // a user has cut its crawl short
	Stale       Health = "stale"        // some pages show an earlier answer
	BudgetSpent Health = "budget spent" // which pages got in may differ from a fresh crawl
	Healthy     Health = "ok"
)

type (
	// Hold is why a site keeps its last good state.
	Hold = crawl.Hold
	// Trap is a family of URLs that brings nothing new, and has spent its budget.
	Trap = crawl.Trap
)

// SiteStatus is the state of one site.
type SiteStatus struct {
	Name     string        `json:"name"`
	Seed     string        `json:"seed"` // its first, by which requests can name it
	Health   Health        `json:"health"`
	Cause    string        `json:"cause"` // of any health but ok
	Seeds    int           `json:"seeds"`
	Settings Settings      `json:"settings"`
	Pages    counts.Counts `json:"pages"`
	Stale    int           `json:"stale"`
	// MostlyStale means that over half of the pages that are fetched are stale.
	MostlyStale bool   `json:"mostly_stale"`
	Hold        *Hold  `json:"hold"`
	BudgetSpent bool   `json:"budget_spent"` // that of --max-pages, or of a trap
	Traps       []Trap `json:"traps"`
	// UnicodeHost is the seed's host with its Punycode decoded, if it has any. It may look like another host.
	UnicodeHost string `json:"unicode_host,omitzero"`
}

// Site returns the state of a seed's site, or of the narrowest that has a URL.
func (ix *Index) Site(ctx context.Context, url string) (status SiteStatus, err error) {
	key, err := parseURL(url)
	if err != nil {
		return status, err
	}
	err = ix.viewSite(ctx, key, func(s *percolator.Snapshot, in sites.Selection) error {
		status = ix.siteStatus(s, sites.Read(s, in.Sites[len(in.Sites)-1]))
		return nil
	})
	return status, err
}

// checkedSeeds is how many of a site's seeds its health goes by.
const checkedSeeds = 8

func (ix *Index) siteStatus(r percolator.Reader, site sites.Site) SiteStatus {
	tally := counts.Of(r, site.Name)
	s := SiteStatus{
		Name: site.Name, Health: Healthy, Seeds: sites.SeedCounts.Get(r, site.Name), Settings: site.Settings(),
		Pages: tally.Counts(), Stale: tally.Stale(), MostlyStale: 2*tally.Stale() > tally.Fetched(), Hold: ix.crawler.HoldOf(r, site.Name),
		Traps: crawl.Traps(r, site.Name),
	}
	s.Seed = ix.FirstSeed(r, site.Name)
	s.UnicodeHost = unicodeHost(s.Seed)
	budgets := describeBudgets(r, site, s.Traps)
	s.BudgetSpent = budgets != ""
	switch failure := siteFailure(r, site.Name); {
	case s.Hold != nil:
		s.Health, s.Cause = Held, s.Hold.Reason
	case failure != "":
		s.Health, s.Cause = Failing, failure
	case site.Stopped:
		s.Health, s.Cause = Stopped, "it takes no new pages until it is refreshed"
	case s.Stale > 0:
		s.Health, s.Cause = Stale, fmt.Sprintf("%d of its %d pages could not be fetched again", s.Stale, tally.Fetched())
	case s.BudgetSpent:
		s.Health, s.Cause = BudgetSpent, budgets
	}
	if s.BudgetSpent && s.Health != BudgetSpent {
		s.Cause += "; " + budgets
	}
	return s
}

func unicodeHost(key string) string {
	if !strings.Contains(key, "xn--") {
		return ""
	}
	host := urlkey.Hostname(key)
	if decoded, err := idna.Display.ToUnicode(host); err == nil && decoded != host {
		return decoded
	}
	return ""
}

// describeBudgets names the budgets that are spent, and the flags that lift them.
func describeBudgets(r percolator.Reader, site sites.Site, traps []Trap) string {
	const named = 3
	var causes []string
	if site.MaxPages > 0 && sites.Charges.Get(r, site.Name) >= site.MaxPages {
		causes = append(causes, "the --max-pages budget is spent, so a fresh crawl may take other pages")
	}
	for _, trap := range traps[:min(len(traps), named)] {
		causes = append(causes, fmt.Sprintf("URLs like %s bring nothing new, so the crawl skipped %d", trap.Family, trap.Skipped))
	}
	if len(traps) > 0 {
		causes = append(causes, "--no-trap-budget lifts the budget")
	}
	return strings.Join(causes, "; ")
}

func siteFailure(r percolator.Reader, site string) string {
	checked := 0
	for seed := range sites.SeedsOf(r, site) {
		if failure := seedFailure(r, seed); failure != "" {
			return seed + ": " + failure
		}
		checked++
		if checked == checkedSeeds {
			break
		}
	}
	return ""
}
