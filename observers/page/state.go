package page

import (
	"iter"
	"slices"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// State is what the index knows of a page.
type State string

// The states.
const (
	Pending    State = "pending"
	OK         State = "ok"
	Redirect   State = "redirect"
	Broken     State = "broken"
	Unverified State = "unverified"
	Blocked    State = "blocked"
	Skipped    State = "skipped"
	External   State = "external"
	Orphan     State = "orphan"
)

// States lists the states in the order that reports show them.
var States = []State{Pending, OK, Redirect, Broken, Unverified, Blocked, Skipped, External, Orphan}

// NoDepth is the depth of a page that only sitemap entries lead to.
const NoDepth = -1

// Page is a node's state in the index. The zero State means that the index does not have it.
type Page struct {
	Node string // the key, for a page; not stored
	// Summary is zero unless the page has an answer that counts. It is stored apart.
	Summary Summary

	State   State
	Reason  string
	Status  int
	Depth   int
	Sites   []string // whose scope it is in
	Loop    []string // the redirect loop that it is on
	Failure Failure
	// Stale means that it shows an earlier answer, because the newest attempt failed or could not be made.
	Stale bool
	// Probed means that it is only checked to exist, as an asset or an external link is.
	Probed          bool
	Seed, InSitemap bool
	// Leftover means that a body or an answer is stored for it, though it is no longer crawled.
	Leftover   bool
	HasProblem bool // see [Summary.Problem]

	// Tracked is what each feature's [Track] was last told, in order of feature.
	Tracked []Tracked
	// Notes are what a [Track]'s Changed has left with [Page.SetNote]. They last while the page has a state.
	Notes []Tracked
	// Parser is set only for a [Track], which has no other way to the index.
	Parser Parser
}

// Note returns what a feature has left with the page, or nil.
func (p *Page) Note(feature string) []byte {
	for _, note := range p.Notes {
		if note.Feature == feature {
			return note.Value
		}
	}
	return nil
}

// SetNote lets a [Track]'s Changed remember, at the cost of no record, what it cannot work out from the page.
func (p *Page) SetNote(feature string, value []byte) {
	others := slices.DeleteFunc(slices.Clone(p.Notes), func(note Tracked) bool { return note.Feature == feature })
	p.Notes = append(others, Tracked{feature, value})
}

// Tracked is one feature's value for a page.
type Tracked struct {
	Feature string
	Value   []byte
}

// Wire implements the stored encoding.
func (p *Page) Wire(c *wire.Codec) {
	wire.String(c, &p.State)
	wire.Slice(c, &p.Tracked, wireTracked)
	if p.State == "" {
		return
	}
	wire.String(c, &p.Reason)
	wire.Int(c, &p.Status)
	depth := p.Depth - NoDepth
	wire.Int(c, &depth)
	if c.Reading() {
		p.Depth = depth + NoDepth
	}
	wire.Slice(c, &p.Sites, wire.String)
	wire.Slice(c, &p.Loop, wire.String)
	p.Failure.Wire(c)
	for _, flag := range [...]*bool{&p.Stale, &p.Probed, &p.Seed, &p.InSitemap, &p.Leftover, &p.HasProblem} {
		wire.Bool(c, flag)
	}
	wire.Slice(c, &p.Notes, wireTracked)
}

func wireTracked(c *wire.Codec, t *Tracked) {
	wire.String(c, &t.Feature)
	wire.String(c, &t.Value)
}

// Indexable reports whether a search engine may index the page.
func (p *Page) Indexable() bool {
	return p.State == OK && !p.Summary.Content.IsZero() && !p.Summary.NoIndex
}

// Read returns a node's state with its summary.
func Read(r percolator.Reader, node string) *Page {
	r.Prefetch(Pages.At(node), Summaries.At(node))
	p := Pages.Get(r, node)
	p.Node, p.Summary = node, Summaries.Get(r, node)
	return &p
}

// All yields the nodes in a range of [Table] that have a state, each with its last visit.
func All(r percolator.Reader, within percolator.Range) iter.Seq2[*Page, Visit] {
	return func(yield func(*Page, Visit) bool) {
		p, visit := new(Page), Visit{}
		for cell, value := range r.Scan(within) {
			if cell.Row != p.Node {
				if p.State != "" && !yield(p, visit) {
					return
				}
				p, visit = &Page{Node: cell.Row}, Visit{}
			}
			switch cell.Column {
			case Pages.Name:
				summary := p.Summary
				*p = Pages.Decode(r, cell.Row, value)
				p.Node, p.Summary = cell.Row, summary
			case Summaries.Name:
				p.Summary = Summaries.Decode(r, cell.Row, value)
			case Visits.Name:
				visit = Visits.Decode(r, cell.Row, value)
			}
		}
		if p.State != "" {
			yield(p, visit)
		}
	}
}

// Redirects yields a node and then each node that its redirects lead through,
// with their summaries. It ends at the limit on redirects, so also on a loop.
func Redirects(r percolator.Reader, node string) iter.Seq2[string, Summary] {
	return func(yield func(string, Summary) bool) {
		kind, _ := Split(node)
		at := node
		for range fetch.MaxRedirects + 1 {
			summary := Summaries.Get(r, at)
			if !yield(at, summary) || summary.Location == "" {
				return
			}
			at = kind.Node(summary.Location)
		}
	}
}
