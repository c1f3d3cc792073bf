package page

import "strings"

// Kind is what a node of the link graph stands for. A page's node is its key.
// Any other node is its kind, a space and a key. Those lead to no page, so they add nothing to any depth.
type Kind string

// The kinds of node.
const (
	KindPage     Kind = ""
	KindAsset    Kind = "asset"    // checked, never crawled
	KindSitemap  Kind = "sitemap"  // a sitemap, a sitemap index, or the robots.txt that names them
	KindEntry    Kind = "entry"    // a sitemap lists the page
	KindRelation Kind = "relation" // a page names it as its canonical or in hreflang, and has no link to it; checked, never crawled
	KindNofollow Kind = "nofollow" // a link names the page, and is not to be followed
)

// KeyPrefix begins every key.
const KeyPrefix = "http"

// Node returns the node of this kind for a key.
func (k Kind) Node(key string) string {
	if k == KindPage {
		return key
	}
	return string(k) + " " + key
}

// Split returns a node's kind and key.
func Split(node string) (Kind, string) {
	if IsPage(node) {
		return KindPage, node
	}
	kind, key, _ := strings.Cut(node, " ")
	return Kind(kind), key
}

// IsPage reports whether a node is a page's.
func IsPage(node string) bool { return strings.HasPrefix(node, KeyPrefix) }

// KeyOf returns a node's key.
func KeyOf(node string) string {
	_, key := Split(node)
	return key
}
