package htmldoc

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"example.com/percolator/internal/bytesize"
	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// Limits on the links of one page.
const (
	MaxLinks     = 250_000  // differently written links, and likewise assets
	maxLinkBytes = 64 << 20 // their keys together, which a long base URL multiplies
	maxLinkText  = 200
)

var (
	errTooManyLinks = fmt.Errorf("the page has more links than the limit of %d", MaxLinks)
	errLinksTooLong = fmt.Errorf("the page's links together are over the limit of %s", bytesize.Format(maxLinkBytes))
)

// linkSet gathers a page's references as written. They are resolved at the end, each once, since a
// base element also governs the links before it.
type linkSet struct {
	base     []byte
	index    map[string]int // into targets
	targets  []target
	assets   map[string]struct{}
	overflow bool

	current   int    // the target of the open a element
	alt       []byte // of the first image inside it
	described int    // how many targets have text
}

// target is a Link whose URL is still the reference as written, less its fragment.
type target struct {
	Link
	order     int // of its first appearance
	textOrder int // of the first appearance of its text
}

// add records a link and returns its target's index, or -1 past the limit.
func (s *linkSet) add(href, rel []byte) int {
	ref, fragment, hasFragment := bytes.Cut(href, []byte("#"))
	if hasFragment && bytes.HasSuffix(ref, []byte(" ")) && len(bytes.TrimSpace(ref)) > 0 {
		ref = href[:len(ref)+1] // a space before the # is part of the URL, and must not be trimmed
	}
	i, ok := s.index[string(ref)]
	if !ok {
		if i = len(s.targets); i == MaxLinks {
			s.overflow = true
			return -1
		}
		s.targets = append(s.targets, target{Link: Link{URL: string(ref), Rel: label(collapse(rel), maxLinkText)}, order: i})
		s.index[s.targets[i].URL] = i
	}
	if anchor := anchorOf(fragment); anchor != "" {
		s.targets[i].Anchors = append(s.targets[i].Anchors, anchor)
	}
	return i
}

func (s *linkSet) beginLink(href, rel []byte) { s.current, s.alt = s.add(href, rel), nil }

func (s *linkSet) endLink(text []byte) {
	s.describe(s.current, text)
	s.describe(s.current, s.alt)
	s.current = -1
}

// describe gives a target its text, unless it has one.
func (s *linkSet) describe(i int, text []byte) {
	if i >= 0 && s.targets[i].Text == "" {
		s.described++
		s.targets[i].Text, s.targets[i].textOrder = label(text, maxLinkText), s.described
	}
}

func (s *linkSet) addAsset(ref string) {
	if ref = urlkey.CleanReference(ref); ref == "" || ref[0] == '#' {
		return
	}
	if s.assets == nil {
		s.assets = map[string]struct{}{}
	}
	if s.overflow = s.overflow || len(s.assets) > MaxLinks; !s.overflow {
		s.assets[ref] = struct{}{}
	}
}

// RedirectLink returns the link that a redirect to a key and a fragment makes.
func RedirectLink(key, fragment string) Link {
	if anchor := anchorOf([]byte(strings.TrimPrefix(fragment, "#"))); anchor != "" {
		return Link{URL: key, Anchors: []string{anchor}}
	}
	return Link{URL: key}
}

// anchorOf returns the id that a fragment needs on its page, or "" if it needs none.
func anchorOf(fragment []byte) string {
	if len(fragment) == 0 || fragment[0] == '!' || fragment[0] == '/' { // a script's route
		return ""
	}
	anchor := strings.TrimRight(urlkey.WithoutLineBreaks(string(fragment)), " \f")
	anchor, _, _ = strings.Cut(anchor, ":~:")
	if anchor = decodeFragment(anchor); strings.EqualFold(anchor, "top") {
		return ""
	}
	return anchor
}

func decodeFragment(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	return strings.ToValidUTF8(urlkey.PercentDecode(s), "\ufffd")
}

// baseURL returns the key against which the links of the page at key resolve, or "" if that URL is
// not on the web.
func (s *linkSet) baseURL(key string) string {
	if s.base == nil {
		return key
	}
	if base, ok := urlkey.Resolve(key, string(s.base)); ok {
		return base
	}
	switch scheme, _ := urlkey.CutScheme(urlkey.CleanReference(string(s.base))); strings.ToLower(scheme) {
	case "", "http", "https", "data", "javascript": // a malformed or forbidden base is ignored
		return key
	}
	return ""
}

// resolveInto fills in the links, anchors and assets of the page at key.
func (s *linkSet) resolveInto(doc *Document, key string, legacy encoding.Encoding, resolver *urlkey.Resolver) error {
	if s.overflow {
		return errTooManyLinks
	}
	base, room := s.baseURL(key), maxLinkBytes
	keyFor := func(ref string) string {
		if room < 0 {
			return ""
		}
		if legacy != nil {
			ref = encodeQuery(ref, legacy)
		}
		resolved := resolver.Resolve(base, ref)
		room -= max(len(resolved), len(base))
		return resolved
	}
	resolved := make([]*target, 0, len(s.targets))
	for i := range s.targets {
		t := &s.targets[i]
		switch t.URL = keyFor(t.URL); t.URL {
		case "":
		case key:
			doc.OwnAnchors = append(doc.OwnAnchors, t.Anchors...)
		default:
			resolved = append(resolved, t)
		}
	}
	for ref := range s.assets {
		if asset := keyFor(ref); asset != "" && asset != key {
			doc.Assets = append(doc.Assets, asset)
		}
	}
	if room < 0 {
		return errLinksTooLong
	}
	doc.Links, doc.Assets, doc.OwnAnchors = mergeTargets(resolved), textutil.SortedSet(doc.Assets), textutil.SortedSet(doc.OwnAnchors)
	return nil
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
			if same.Text != "" && (first.Text == "" || same.textOrder < first.textOrder) {
				first.Text, first.textOrder = same.Text, same.textOrder
			}
		}
		first.Anchors = textutil.SortedSet(first.Anchors)
		links = append(links, first.Link)
	}
	return links
}
