package testsite

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Editor generates a site and changes it. The same seed gives the same history.
type Editor struct {
	// Elsewhere has URLs on other sites, to which some new links lead.
	Elsewhere []string

	site  *Site
	rand  *rand.Rand
	pages int
}

// Path names the nth generated page. The first is the root; the others lie in three directories.
func Path(n int) string {
	if n == 0 {
		return "/"
	}
	return fmt.Sprintf("/d%d/p%d", n%3, n)
}

// Generate fills a site with so many pages, all reachable from the root. Each has
// one link to it from an earlier page, and extraLinks of its own to any.
func Generate(site *Site, seed uint64, pages, extraLinks int) *Editor {
	e := &Editor{site: site, rand: rand.New(rand.NewPCG(seed, 0)), pages: pages}
	for n := range pages {
		p := Page{Text: e.prose()}
		for range extraLinks {
			p.Links = append(p.Links, e.AnyPath())
		}
		site.Set(Path(n), p)
		if n > 0 {
			e.addLink(Path(e.rand.IntN(n)), Path(n))
		}
	}
	return e
}

// AnyPath returns the path of a generated page, which may have been deleted since.
func (e *Editor) AnyPath() string { return Path(e.rand.IntN(e.pages)) }

// Prose returns so many made-up words, each followed by a space. The same seed gives the same words.
func Prose(seed uint64, words int) string {
	random := rand.New(rand.NewPCG(seed, 2))
	var b strings.Builder
	for range words {
		fmt.Fprintf(&b, "w%d ", random.IntN(10_000))
	}
	return b.String()
}

func (e *Editor) prose() string { return Prose(e.rand.Uint64(), 30) }

func (e *Editor) anyTarget() string {
	if len(e.Elsewhere) > 0 && e.rand.IntN(4) == 0 {
		return e.Elsewhere[e.rand.IntN(len(e.Elsewhere))]
	}
	return e.AnyPath()
}

// addLink also brings back a page that was deleted or redirected.
func (e *Editor) addLink(from, to string) {
	p := e.site.Page(from)
	e.site.Set(from, Page{Text: p.Text, Links: append(p.Links, to)})
}

// dropLinks removes the links of a page that match.
func (e *Editor) dropLinks(from string, match func(string) bool) {
	if p := e.site.Page(from); slices.ContainsFunc(p.Links, match) {
		p.Links = slices.DeleteFunc(p.Links, match)
		e.site.Set(from, p)
	}
}

// Edit makes one random change and says what it was. The root always keeps its content.
func (e *Editor) Edit() string {
	at, other := e.AnyPath(), e.AnyPath()
	p := e.site.Page(at)
	switch kind := e.rand.IntN(14); {
	case kind == 0:
		e.site.Set(at, Page{Text: e.prose(), Links: p.Links})
		return "rewrite " + at
	case kind <= 3 && len(p.Links) > 0:
		link := p.Links[e.rand.IntN(len(p.Links))]
		e.dropLinks(at, func(to string) bool { return to == link })
		if kind == 1 {
			return fmt.Sprintf("unlink %s from %s", link, at)
		}
		e.addLink(other, link)
		return fmt.Sprintf("move the link to %s from %s to %s", link, at, other)
	case kind == 4 && at != "/":
		e.site.Delete(at)
		return "delete " + at
	case kind == 5 && at != "/":
		e.site.Set(at, Page{Redirect: other})
		return fmt.Sprintf("redirect %s to %s", at, other)
	case kind == 6 && at != "/" && other != "/":
		e.site.Set(at, Page{Redirect: other})
		e.site.Set(other, Page{Redirect: at})
		return fmt.Sprintf("loop %s and %s", at, other)
	case kind == 7:
		for _, from := range e.site.Paths() {
			e.dropLinks(from, func(to string) bool { return to == at || to == other })
		}
		e.addLink(at, other)
		e.addLink(other, at)
		return fmt.Sprintf("cut off a cycle of %s and %s", at, other)
	case kind == 8 && at != "/":
		e.site.Set(at, e.site.Page(other))
		return fmt.Sprintf("copy %s to %s", other, at)
	case kind == 9:
		e.addLink("/", at)
		return "link / to " + at
	}
	to := e.anyTarget()
	e.addLink(at, to)
	return fmt.Sprintf("link %s to %s", at, to)
}
