package audit

import (
	"cmp"
	"fmt"

	"example.com/percolator/observers/page"
)

const (
	// deepest is how many links from a seed a page may be.
	deepest = 4
	// fewestWords is how long a main content must be to count as a copy.
	fewestWords = 5
)

// siteRules are about a page's place among the others of its origin.
var siteRules = []*Rule{
	duplicate(sameTitle, &Rule{
		Name: "title-duplicate", Severity: Warning, Mend: "Give each page a title of its own.",
		quote: func(s *page.Summary) string { return s.Title },
	}, "another page has the same title"),
	duplicate(sameContent, &Rule{
		Name: "duplicate-content", Severity: Warning, Mend: "Redirect the copies to one URL, or have them name it as canonical.",
		quote: func(s *page.Summary) string { return fmt.Sprintf("text %08x", s.Main>>32) },
	}, "another page has the same main content"),
	duplicate(sameDescription, &Rule{
		Name: "description-duplicate", Severity: Notice, Mend: "Give each page a description of its own.",
		quote: func(s *page.Summary) string { return s.Description },
	}, "another page has the same description"),
	{
		Name: "sitemap-not-indexable", Severity: Warning, Mend: "Take the URL out of the sitemap, or make it a page that can be indexed.",
		check: func(s *subject) {
			const listed = "a sitemap lists it, though "
			switch {
			case !s.is(inSitemap):
			case s.fault != "" && !s.is(failing):
				s.report("", listed+"it is broken: "+s.fault)
			case s.redirect != 0:
				s.report("", listed+"it redirects")
			case s.is(noindex):
				s.report("", listed+"it is noindex")
			case s.canonical != "":
				s.report("", listed+"it names another page as canonical")
			}
		},
		cause: func(p *past, key string) string { return p.gainedFrom[page.KindEntry.Node(key)] },
	},
	{
		Name: "no-inlinks", Severity: Warning, Mend: "Link to the page from another, or take it out of the sitemap.",
		check: when(func(s *subject) bool { return s.is(unreached) && !s.world.hasInlinks(s.key) }, "only a sitemap leads to it"),
		cause: func(p *past, key string) string {
			return cmp.Or(p.lostFrom[key], p.gainedFrom[page.KindEntry.Node(key)])
		},
	},
	{
		Name: "not-in-sitemap", Severity: Notice, Mend: "List the page in a sitemap.",
		check: when(func(s *subject) bool {
			return s.original() && !s.is(inSitemap) && s.world.group(newGroupID(s.key, sitemaps, 0)).Members > 0
		}, "no sitemap lists it"),
		cause: func(p *past, key string) string {
			if !p.facts(key).original() {
				return key
			}
			return cmp.Or(p.lostFrom[page.KindEntry.Node(key)], p.joinedBy[newGroupID(key, sitemaps, 0)])
		},
	},
	{
		Name: "deep-page", Severity: Notice, Mend: "Link to the page from one that is nearer the home page.",
		check: has(deep, fmt.Sprintf("it is more than %d links from a seed", deepest)),
		cause: (*past).lostShortCut,
	},
}

// duplicate completes a rule against being in a group with others.
func duplicate(kind groupKind, r *Rule, message string) *Rule {
	r.check = when(func(s *subject) bool {
		id := groupOf(s.key, s.facts, kind)
		return id != "" && s.world.group(id).Members > 1
	}, message)
	r.cause = func(p *past, key string) string {
		if id := groupOf(key, p.now.facts(key), kind); id == groupOf(key, p.facts(key), kind) {
			return p.joinedBy[id]
		}
		return key
	}
	return r
}
