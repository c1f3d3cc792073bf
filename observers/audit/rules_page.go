package audit

import (
	"regexp"
	"slices"
	"strings"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/page"
)

// pageRules are about a page alone.
var pageRules = []*Rule{
	{
		Name: "soft-404", Severity: Error, Mend: "Answer 404 or 410 for a page that is not there, and mend the links to it.",
		check: has(saysNotFound, "it answers 200, and says that the page was not found"),
	},
	{
		Name: "noindex", Severity: Warning, Mend: "If this page should be in search results, take noindex out of its robots meta tag or X-Robots-Tag header.",
		check: has(noindex, "it tells search engines not to index it"),
	},
	{
		Name: "title-missing", Severity: Warning, Mend: "Give the page a <title>.",
		check: when(func(s *subject) bool { return s.is(html) && s.title == 0 }, "it has no title"),
	},
	{
		Name: "description-missing", Severity: Warning, Mend: `Give the page a <meta name="description">.`,
		check: when(func(s *subject) bool { return s.is(html) && s.description == 0 }, "it has no description"),
	},
	{
		Name: "h1-missing", Severity: Warning, Mend: "Give the page an <h1> that says what it is about.",
		check: has(noH1, "it has no h1"),
	},
	{
		Name: "image-alt-missing", Severity: Notice, Mend: `Describe each image in its alt, or give it alt="" if it only decorates.`,
		at: []htmldoc.Kind{htmldoc.KindImageWithoutAlt}, check: has(noAlt, "it has an image with no alt"),
	},
	{
		Name: "needs-rendering", Severity: Notice, Mend: "Render the page on the server, or crawl the site with --render.",
		check: has(emptyShell, "it has scripts and next to no text, so they probably write its content"),
	},
}

func has(t traits, message string) func(*subject) {
	return when(func(s *subject) bool { return s.is(t) }, message)
}

var (
	// notFound matches a whole heading, or a whole part of a title. One that only mentions an error does not match.
	notFound = regexp.MustCompile(`^((oops|whoops|sorry|error|fehler|erreur|404)\W*)*` +
		`(404|404 error|((the|this|that) )?((page|file|article|post|product|content|document|resource) )?` +
		`((was|is) )?(not found|(could not|cannot|can.t|couldn.t) be found|(does not|doesn.t) exist|no longer exists)|nothing found|` +
		`(we )?(could not|cannot|can.t|couldn.t) find (the|this|that) page|` +
		`seite nicht gefunden|page (introuvable|non trouvée)|página (no|não) encontrada|pagina (non trovata|niet gevonden)|` +
		`страница не найдена|ページが見つかりません|页面未找到|找不到页面)\W*(404\W*)?$`)
	titleParts = regexp.MustCompile(`\s[-–—·•»/]\s|\s*\|\s*|:\s`)
	// errorPage matches the URL of a site's own error page, or of an article about the error.
	errorPage = regexp.MustCompile(`(?i)(^|\D)404(\D|$)|not[-_]?found`)
	// notFoundHints spare nearly every page the regular expressions.
	notFoundHints = []string{"404", "found", "find", "exist", "gefunden", "trouv", "encontrada", "trovata", "gevonden", "найдена", "見つ", "找"}
)

// longestApology is how many words an error page may have.
const longestApology = 150

func readsAsNotFound(p *page.Page) bool {
	s := &p.Summary
	if s.Words > longestApology {
		return false
	}
	says := func(text string) bool {
		text = strings.ToLower(text)
		return slices.ContainsFunc(notFoundHints, func(hint string) bool { return strings.Contains(text, hint) }) &&
			slices.ContainsFunc(titleParts.Split(text, -1), notFound.MatchString)
	}
	return (says(s.Title) || says(s.H1)) && !errorPage.MatchString(urlkey.RequestTarget(p.Node))
}

// longestPlaceholder is how many words a page may have that only says "Loading", or that it needs JavaScript.
const longestPlaceholder = 25

func isEmptyShell(s *page.Summary) bool {
	return s.Scripts > 0 && s.H1 == "" && (s.Words == 0 && s.Canonical == "" || s.Words <= longestPlaceholder && s.Outlinks.Count == 0)
}
