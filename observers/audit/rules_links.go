package audit

import (
	"fmt"
	"net/http"
	"slices"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/page"
)

var (
	atLink     = []htmldoc.Kind{htmldoc.KindLink}
	atAsset    = []htmldoc.Kind{htmldoc.KindAsset}
	atHreflang = []htmldoc.Kind{htmldoc.KindHreflang}
)

// linkRules are about where a page's references lead.
var linkRules = []*Rule{
	{
		Name: "broken-link", Severity: Error, Mend: "Point the link at a page that exists, or bring the page back.",
		at: atLink, check: deadRoutes(page.KindPage),
	},
	{
		Name: "broken-anchor", Severity: Error, Mend: "Change the link's fragment, or give the target an element with that id.",
		at: atLink, check: func(s *subject) {
			const message = "the page has no such anchor"
			for _, anchor := range s.lostAnchors {
				s.report(s.key+"#"+anchor, message)
			}
			for _, r := range s.routes {
				for _, anchor := range r.lostAnchors {
					s.report(r.url+"#"+anchor, message, r.nodes...)
				}
				if r.redirectsTo != "" {
					s.report(r.url, "it redirects to "+r.redirectsTo+", and "+message, r.nodes...)
				}
			}
		},
	},
	{
		Name: "broken-asset", Severity: Error, Mend: "Publish the file, or correct its URL.",
		at: atAsset, check: deadRoutes(page.KindAsset),
	},
	{
		Name: "malformed-link", Severity: Error, Mend: "Correct the URL, which no browser can follow.",
		at: []htmldoc.Kind{htmldoc.KindMalformed}, check: func(s *subject) {
			if !s.is(content) {
				return
			}
			for _, written := range s.world.markup(s.key).Malformed {
				s.report(written, "it is not a URL")
			}
		},
	},
	{
		Name: "canonical-broken", Severity: Error, Mend: "Name a canonical URL that answers 200.",
		at: []htmldoc.Kind{htmldoc.KindCanonical}, check: func(s *subject) {
			if r, followed := s.related(s.canonical); followed && r.dead {
				s.reportDead(r)
			}
		},
	},
	{
		Name: "hreflang-broken", Severity: Error, Mend: "Correct the alternate's URL, or take it out.",
		at: atHreflang, check: func(s *subject) {
			for _, url := range s.hreflang {
				if r, followed := s.related(url); followed && r.dead {
					s.reportDead(r)
				}
			}
		},
	},
	{
		Name: "mixed-content", Severity: Error, Mend: "Load it over https, since browsers block or rewrite http on an https page.",
		at: []htmldoc.Kind{htmldoc.KindAsset, htmldoc.KindLink}, check: func(s *subject) {
			for _, url := range s.insecure {
				s.report(url, "an https page loads it over http")
			}
		},
	},
	{
		Name: "canonical-elsewhere", Severity: Warning, Mend: "If this page should be in search results, make it its own canonical.",
		at: []htmldoc.Kind{htmldoc.KindCanonical}, check: func(s *subject) {
			if r, _ := s.related(s.canonical); s.canonical != "" && !r.dead {
				s.report(s.canonical, "the page names it as canonical", r.nodes...)
			}
		},
	},
	{
		Name: "redirect-chain", Severity: Warning, Mend: "Link to the final URL, and have each old URL redirect straight to it.",
		at: atLink, check: redirected(func(_ *subject, r route) bool { return r.redirects() > 1 }),
	},
	{
		Name: "temporary-redirect", Severity: Warning, Mend: "If the move is for good, answer 301 or 308, and link to the final URL.",
		at: atLink, check: redirected((*subject).isTemporary),
	},
	{
		Name: "hreflang-no-return", Severity: Warning, Mend: "Have the alternate name this page in its own hreflang, or search engines ignore the pair.",
		at: atHreflang, check: func(s *subject) {
			for _, url := range s.hreflang {
				r, followed := s.related(url)
				// A copy carries the hreflang of its canonical page, and is not named back.
				if followed && s.canonical == "" && r.end.is(html) && r.last() != s.key && !slices.Contains(r.end.hreflang, s.key) {
					s.report(url, "it does not name this page in return", r.nodes...)
				}
			}
		},
	},
	{
		Name: "link-to-redirect", Severity: Notice, Mend: "Link to the final URL.",
		at: atLink, check: redirected(func(s *subject, r route) bool { return r.redirects() == 1 && !s.isTemporary(r) }),
	},
}

func deadRoutes(kind page.Kind) func(*subject) {
	return func(s *subject) {
		for _, r := range s.routes {
			if r.kind == kind && r.dead {
				s.reportDead(r)
			}
		}
	}
}

func (s *subject) reportDead(r route) {
	message := r.end.fault
	if r.redirects() > 0 {
		message = "it redirects to " + r.last() + ": " + message
	}
	s.report(r.url, message, r.nodes...)
}

// redirected returns a check of the links that work, but only by way of redirects.
func redirected(is func(*subject, route) bool) func(*subject) {
	return func(s *subject) {
		for _, r := range s.routes {
			if r.redirects() == 0 || r.dead || !is(s, r) {
				continue
			}
			statuses := ""
			for _, hop := range r.nodes[:r.redirects()] {
				statuses += fmt.Sprint(", ", s.world.facts(hop).redirect)
			}
			s.report(r.url, fmt.Sprintf("it redirects (%s) to %s", statuses[2:], r.last()), r.nodes...)
		}
	}
}

func (s *subject) isTemporary(r route) bool {
	return slices.ContainsFunc(r.nodes[:r.redirects()], func(hop string) bool {
		status := s.world.facts(hop).redirect
		return status != http.StatusMovedPermanently && status != http.StatusPermanentRedirect
	})
}
