package page

import (
	"iter"
	"slices"
	"strings"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/wire"
)

// Graph has an edge for every link that counts. Its two trees give the distance
// from the nearest seed, which is the depth, and from the nearest sitemap entry.
var (
	Graph       = paths.Graph{Name: "depth", InName: "incoming"}
	FromSeeds   = Graph.Tree("seeds")
	FromEntries = Graph.Tree("entries")
)

// Link stands for all the links on one page to one key.
type Link struct {
	From, To string
	Label
}

// Label is what an edge of the graph says about its links.
type Label struct {
	Text, Rel string
	Anchors   []string // the fragments that the target should have
	Checked   bool     // its page's site checks external links
}

// Wire implements the stored encoding.
func (l *Label) Wire(c *wire.Codec) {
	wire.String(c, &l.Text)
	wire.String(c, &l.Rel)
	wire.Slice(c, &l.Anchors, wire.String)
	wire.Bool(c, &l.Checked)
}

// NewLink decodes the link that an edge's label describes.
func NewLink(r percolator.Reader, from, to string, label []byte) Link {
	decoded, err := wire.UnmarshalValue[Label](label)
	r.Fail(err)
	return Link{from, to, decoded}
}

// LinkTarget returns the page that an edge to node links to, unless the edge is no link.
func LinkTarget(node string) (key string, isLink bool) {
	kind, key := Split(node)
	return key, kind == KindPage || kind == KindNofollow
}

// OutEdges returns a page's links in order of target, with their labels undecoded.
func OutEdges(s *percolator.Snapshot, key string) []paths.Edge {
	all := Graph.Out(s, key)
	links, sorted := all[:0], true
	for _, edge := range all {
		if target, isLink := LinkTarget(edge.Node); isLink {
			sorted = sorted && IsPage(edge.Node)
			links = append(links, paths.Edge{Node: target, Label: edge.Label})
		}
	}
	if !sorted {
		slices.SortFunc(links, func(a, b paths.Edge) int { return strings.Compare(a.Node, b.Node) })
	}
	return links
}

// Outlinks yields the links on a page, in order of target.
func Outlinks(s *percolator.Snapshot, key string) iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for _, edge := range OutEdges(s, key) {
			if !yield(NewLink(s, key, edge.Node, edge.Label)) {
				return
			}
		}
	}
}

// Inlinks yields the links to a node, in order of source. While a crawl goes on
// it is slow, so a hook should not call it for every page.
func Inlinks(s *percolator.Snapshot, node string) iter.Seq[Link] {
	return func(yield func(Link) bool) {
		var unfollowed []paths.Edge
		if nofollow := KindNofollow.Node(node); IsPage(node) && Reached(s, nofollow) {
			unfollowed = slices.Collect(Graph.In(s, nofollow))
		}
		send := func(edge paths.Edge) bool { return yield(NewLink(s, edge.Node, node, edge.Label)) }
		for edge := range Graph.In(s, node) {
			for ; len(unfollowed) > 0 && unfollowed[0].Node < edge.Node; unfollowed = unfollowed[1:] {
				if !send(unfollowed[0]) {
					return
				}
			}
			if !send(edge) {
				return
			}
		}
		for _, edge := range unfollowed {
			if !send(edge) {
				return
			}
		}
	}
}

// Nearest returns a node's place in whichever tree has it nearer.
func Nearest(s *percolator.Snapshot, node string) (paths.Place, bool) {
	fromSeed, bySeed := FromSeeds.Place(s, node)
	fromEntry, byEntry := FromEntries.Place(s, node)
	if byEntry && (!bySeed || fromEntry.Distance < fromSeed.Distance) {
		return fromEntry, true
	}
	return fromSeed, bySeed
}

// Reached reports whether a seed or a sitemap entry leads to a node.
func Reached(s *percolator.Snapshot, node string) bool {
	_, reached := Nearest(s, node)
	return reached
}

// Hash is a SHA-256 hash. The zero Hash stands for none.
type Hash = digest.Hash

// KeySet stands for a set of keys. One can join or leave without the others being read.
type KeySet struct {
	Count  int
	Digest digest.Digest
}

// Add adds a key that is not in the set.
func (k *KeySet) Add(key string) {
	k.Count++
	k.Digest.Add(digest.OfKey(key))
}

// Remove takes away a key that is in the set.
func (k *KeySet) Remove(key string) {
	k.Count--
	k.Digest.Sub(digest.OfKey(key))
}

// Wire implements the stored encoding.
func (k *KeySet) Wire(c *wire.Codec) {
	wire.Int(c, &k.Count)
	wire.Array(c, k.Digest[:])
}

// IsRedirect reports whether the link is a redirect's, and not on a page.
func (l Link) IsRedirect(r percolator.Reader) bool {
	return l.Text == "" && IsPage(l.From) == IsPage(l.To) && Summaries.Get(r, l.From).Location != ""
}

// LinksThrough yields the links that lead to a node, at once or through redirects.
// Each is from the page that holds it, and to the node that it names. References
// of one other kind count as links too, such as a sitemap's entries.
func LinksThrough(s *percolator.Snapshot, node string, also Kind) iter.Seq[Link] {
	return func(yield func(Link) bool) {
		seen := map[string]bool{node: true}
		for queue := []string{node}; len(queue) > 0; queue = queue[1:] {
			named := []string{queue[0]}
			if IsPage(queue[0]) {
				named = append(named, also.Node(queue[0]))
			}
			for _, to := range named {
				for link := range Inlinks(s, to) {
					link.To = queue[0]
					switch {
					case !link.IsRedirect(s):
						if !yield(link) {
							return
						}
					case !seen[link.From]:
						seen[link.From], queue = true, append(queue, link.From)
					}
				}
			}
		}
	}
}
