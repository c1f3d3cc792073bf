package audit

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// facts is what the rules know of a node, apart from its [references]. It is zero for a node with no answer.
type facts struct {
	traits   traits
	redirect int    // its status
	location string // where it redirects
	fault    string // why it is dead

	// These are hashes, and 0 for nothing.
	title, description, main, references, ids uint64

	canonical                       string   // unless it is the page itself
	hreflang, insecure, lostAnchors []string // likewise
}

type traits uint32

const (
	answered traits = 1 << iota
	content         // it is ok, and has a body
	html
	failing // its fault may pass
	noindex
	deep
	unreached // no link leads to it from a seed
	inSitemap
	listsPages // it is a sitemap with entries
	noH1
	noAlt
	saysNotFound
	emptyShell
)

func (f *facts) is(t traits) bool { return f.traits&t == t }

// original reports whether a search engine would show the page, and not leave it out or show another.
func (f *facts) original() bool { return f.is(html) && !f.is(noindex) && f.canonical == "" }

// gist is what nearly all the links to and from a node need of its facts.
type gist struct {
	sound       bool // a link to it ends there, and works
	namesOthers bool // as canonical or in hreflang
}

func (f *facts) gist() gist {
	return gist{f.fault == "" && f.location == "", f.canonical != "" || len(f.hreflang) > 0}
}

// onlyFollowsLinks reports whether the rules need no edge of the page but those that are at fault.
func (f *facts) onlyFollowsLinks() bool { return f.is(content) && !f.gist().namesOthers }

// leadsAsDid reports whether a link to the node goes the same way as it did.
func (f *facts) leadsAsDid(before *facts) bool {
	return f.fault == before.fault && f.is(failing) == before.is(failing) && f.redirect == before.redirect && f.location == before.location
}

// hasAnchorsAsDid reports whether the same anchors hold.
func (f *facts) hasAnchorsAsDid(before *facts) bool {
	return f.ids == before.ids && f.is(html) == before.is(html)
}

// relatesAsDid reports whether a page that names this one as canonical or in hreflang finds the same.
func (f *facts) relatesAsDid(before *facts) bool {
	return f.is(answered) == before.is(answered) && f.is(html) == before.is(html) && slices.Equal(f.hreflang, before.hreflang)
}

func (f *facts) Wire(c *wire.Codec) {
	wire.Int(c, &f.traits)
	wire.Int(c, &f.redirect)
	for _, text := range [...]*string{&f.location, &f.fault, &f.canonical} {
		wire.String(c, text)
	}
	for _, hash := range [...]*uint64{&f.title, &f.description, &f.main, &f.references, &f.ids} {
		wire.Int(c, hash)
	}
	for _, list := range [...]*[]string{&f.hreflang, &f.insecure, &f.lostAnchors} {
		wire.Slice(c, list, wire.String)
	}
}

func factsOf(p *page.Page) (f facts) {
	s := &p.Summary
	if s.Outcome == 0 {
		return f
	}
	set := func(t traits, is bool) {
		if is {
			f.traits |= t
		}
	}
	f.traits, f.references, f.ids = answered, s.References, s.IDs
	verdict := broken.Judge(p)
	if verdict.Dead() {
		_, f.fault = broken.Fault(p)
	}
	if p.State == page.Redirect {
		f.redirect, f.location = s.Status, s.Location
	}
	set(failing, verdict == broken.Failing)
	set(inSitemap, p.InSitemap)
	if kind, _ := page.Split(p.Node); kind != page.KindPage || p.State != page.OK || s.Content.IsZero() {
		set(listsPages, kind == page.KindSitemap && s.Entries > 0)
		return f
	}
	f.traits |= content
	set(noindex, s.NoIndex)
	if s.Canonical != p.Node {
		f.canonical = s.Canonical
	}
	for _, alternate := range s.Hreflang {
		if alternate.URL != p.Node && !slices.Contains(f.hreflang, alternate.URL) {
			f.hreflang = append(f.hreflang, alternate.URL)
		}
	}
	if !htmldoc.IsHTML(s.ContentType) || s.Text.IsZero() {
		return f
	}
	f.traits |= html
	f.title, f.description, f.insecure, f.lostAnchors = hashOf(s.Title), hashOf(s.Description), s.Insecure, s.LostAnchors
	set(deep, p.Depth > deepest)
	set(unreached, p.Depth == page.NoDepth)
	set(noH1, s.H1 == "")
	set(noAlt, s.ImagesWithoutAlt > 0)
	set(saysNotFound, readsAsNotFound(p))
	set(emptyShell, isEmptyShell(s))
	if s.Words >= fewestWords && !f.is(emptyShell) {
		f.main = s.Main
	}
	return f
}

func hashOf(text string) uint64 {
	if text == "" {
		return 0
	}
	return xxhash.Sum64String(text)
}

// storedFacts returns the facts that the crawl keeps beside a node's state.
func storedFacts(r percolator.Reader, p *page.Page) (f facts) {
	for _, tracked := range p.Tracked {
		if tracked.Feature == journalName {
			r.Fail(wire.Unmarshal(tracked.Value, &f))
		}
	}
	return f
}

// references is what a node leads to, and the ids that others may ask it for.
type references struct {
	Edges  []reference // in order of node
	Markup broken.Markup
}

type reference struct {
	Node    string
	Anchors []string
}

func storedEdges(s *percolator.Snapshot, node string) []reference {
	out := page.Graph.Out(s, node)
	edges := make([]reference, len(out))
	for i, edge := range out {
		edges[i] = reference{edge.Node, page.NewLink(s, node, edge.Node, edge.Label).Anchors}
	}
	return edges
}
