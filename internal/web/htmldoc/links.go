package htmldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/percolator/internal/bytesize"
	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// maxLinkBytes bounds a page's keys and anchors together, which a long base URL multiplies.
const maxLinkBytes = 64 << 20

var (
	errTooManyLinks = fmt.Errorf("the page has more links than the limit of %d", MaxLinks)
	errLinksTooLong = fmt.Errorf("the page's links together are over the limit of %s", bytesize.Format(maxLinkBytes))
)

// resolution turns the references of a page into keys.
type resolution struct {
	*page
	resolver *urlkey.Resolver
	base     string
	room     int // bytes
}

// resolveReferences fills in all that the Document says of other URLs.
func (p *page) resolveReferences(resolver *urlkey.Resolver) error {
	if p.references.overflow || len(p.references.alternates) > MaxLinks {
		return errTooManyLinks
	}
	r := resolution{p, resolver, p.references.baseURL(p.key), maxLinkBytes}
	r.links()
	r.assets()
	r.relations()
	r.occurrences()
	if r.room < 0 {
		return errLinksTooLong
	}
	p.doc.Malformed = textutil.SortedSet(p.doc.Malformed)
	return nil
}

// keyOf returns the key that a reference names, or "".
func (r *resolution) keyOf(ref string) string {
	if r.legacy != nil {
		ref = encodeQuery(ref, r.legacy)
	}
	key := r.resolver.Resolve(r.base, ref)
	if key != r.key && !r.KeepParams {
		key = urlkey.DropParams(r.key, key, r.DropParams)
	}
	if !urlkey.Fit(r.key, key) || isScriptsOnly(key) {
		return ""
	}
	return key
}

// isScriptsOnly reports whether a key is one that Cloudflare writes into pages and no visitor asks
// for: a script turns it into a mailto: link, or it is bait for robots.
func isScriptsOnly(key string) bool {
	target := urlkey.RequestTarget(key)
	return strings.HasPrefix(target, "/cdn-cgi/l/") || strings.HasPrefix(target, "/cdn-cgi/content?")
}

// take is keyOf for what goes into the Document. It notes a malformed reference, and uses up room.
func (r *resolution) take(ref string) string {
	if r.room < 0 {
		return ""
	}
	key := r.keyOf(ref)
	r.room -= max(len(key), len(r.base))
	if key == "" && urlkey.IsMalformed(ref) {
		r.doc.Malformed = append(r.doc.Malformed, asWritten(ref))
	}
	return key
}

// asWritten returns a reference for a report, without its fragment.
func asWritten(ref string) string {
	ref, _, _ = strings.Cut(ref, "#")
	return textutil.Truncate(urlkey.CleanReference(ref), maxLabel)
}

func (r *resolution) links() {
	targets := r.references.targets[linkTarget].list
	resolved := make([]*target, 0, len(targets))
	for i := range targets {
		t := &targets[i]
		t.URL = r.take(t.URL)
		for _, anchor := range t.Anchors {
			r.room -= len(anchor)
		}
		switch t.URL {
		case "":
		case r.key:
			r.doc.OwnAnchors = append(r.doc.OwnAnchors, t.Anchors...)
		default:
			resolved = append(resolved, t)
		}
	}
	r.doc.Links, r.doc.OwnAnchors = mergeTargets(resolved), textutil.SortedSet(r.doc.OwnAnchors)
}

// mergeTargets makes one Link of the targets that were written differently and name one key.
func mergeTargets(targets []*target) []Link {
	slices.SortFunc(targets, func(a, b *target) int {
		return cmp.Or(strings.Compare(a.URL, b.URL), a.order-b.order)
	})
	links := slices.Grow([]Link(nil), len(targets))
	for len(targets) > 0 {
		first := targets[0]
		for targets = targets[1:]; len(targets) > 0 && targets[0].URL == first.URL; targets = targets[1:] {
			same := targets[0]
			first.Anchors = append(first.Anchors, same.Anchors...)
			first.NoFollow = first.NoFollow && same.NoFollow
			if same.Text != "" && (first.Text == "" || same.textOrder < first.textOrder) {
				first.Text, first.textOrder = same.Text, same.textOrder
			}
		}
		first.Anchors = textutil.SortedSet(first.Anchors)
		links = append(links, first.Link)
	}
	return links
}

func (r *resolution) assets() {
	for kind := assetTarget; kind < targetKinds; kind++ {
		for _, t := range r.references.targets[kind].list {
			if r.Assets && kind != frameTarget {
				if key := r.take(t.URL); key != "" && key != r.key && urlkey.Fit(key, key) {
					r.doc.Assets = append(r.doc.Assets, key)
				}
			}
			if key := r.insecureKey(t.URL); key != "" && kind != previewTarget {
				r.doc.Insecure = append(r.doc.Insecure, key)
			}
		}
	}
	r.doc.Assets, r.doc.Insecure = textutil.SortedSet(r.doc.Assets), textutil.SortedSet(r.doc.Insecure)
}

// insecureKey returns the key of what a page loads, if the page is https and that key is not.
func (r *resolution) insecureKey(ref string) string {
	scheme, _ := urlkey.CutScheme(urlkey.CleanReference(ref))
	if !isSecure(r.key) || !strings.EqualFold(scheme, "http") && (scheme != "" || isSecure(r.base)) || r.room < 0 {
		return ""
	}
	key := r.keyOf(ref)
	r.room -= len(key)
	return key
}

func (r *resolution) relations() {
	for _, ref := range r.references.canonical {
		r.doc.Canonical = cmp.Or(r.doc.Canonical, r.take(ref))
	}
	for _, alternate := range r.references.alternates {
		if key := r.take(alternate.URL); key != "" {
			r.doc.Hreflang = append(r.doc.Hreflang, Alternate{alternate.Lang, key})
		}
	}
	slices.SortFunc(r.doc.Hreflang, func(a, b Alternate) int {
		return cmp.Or(strings.Compare(a.Lang, b.Lang), strings.Compare(a.URL, b.URL))
	})
	r.doc.Hreflang = slices.Compact(r.doc.Hreflang)
}
