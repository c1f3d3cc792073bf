package htmldoc

import (
	"strings"

	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// MaxLinks bounds the differently written links on a page, and likewise its assets.
const MaxLinks = 250_000

const (
	maxLinkText = 200
	maxAnchor   = 1000 // bytes of an anchor or id that are compared
)

// targetKind is what a page wants of a URL.
type targetKind uint8

const (
	linkTarget targetKind = iota
	assetTarget
	previewTarget // an asset that other sites load, to show a link to the page
	frameTarget   // loaded with the page, and a link too
	targetKinds
)

// references gathers a page's URLs as written. They are resolved at the end, each once, since a
// base element also governs the links before it.
type references struct {
	base     string
	hasBase  bool
	offset   int // in the body, of what is being read; -1 for the header
	overflow bool

	targets   [targetKinds]targetSet
	described int // how many links have text

	canonical   []string
	alternates  []Alternate
	occurrences []occurrence
}

type targetSet struct {
	list  []target
	index map[string]int
}

// target is a Link whose URL is still the reference as written, less its fragment.
type target struct {
	Link
	order     int // of its first appearance
	textOrder int // of the first appearance of its text
}

// openLink is where the text of a link goes once it is known. Either index may be -1.
type openLink struct{ target, occurrence int }

func (r *references) emptied() (empty references) {
	for kind, set := range r.targets {
		clear(set.list)
		empty.targets[kind].list = set.list[:0]
		if len(set.index) <= 1024 { // clearing a large map would slow the small pages after it
			clear(set.index)
			empty.targets[kind].index = set.index
		}
	}
	return empty
}

// add returns the index of a reference's target, or -1 past the limit, and whether it is new.
func (r *references) add(kind targetKind, ref string) (index int, isNew bool) {
	set := &r.targets[kind]
	if i, ok := set.index[ref]; ok {
		return i, false
	}
	if len(set.list) == MaxLinks {
		r.overflow = true
		return -1, false
	}
	if set.index == nil {
		set.index = map[string]int{}
	}
	set.index[ref] = len(set.list)
	set.list = append(set.list, target{Link: Link{URL: ref}, order: len(set.list)})
	return len(set.list) - 1, true
}

func (p *page) addLink(href, rel string) openLink {
	ref, fragment := cutFragment(href)
	i, isNew := p.references.add(linkTarget, ref)
	if i >= 0 {
		t := &p.references.targets[linkTarget].list[i]
		if isNew && rel != "" {
			t.Rel = attributeLabel(strings.ToLower(rel), maxLinkText)
		}
		t.NoFollow = (isNew || t.NoFollow) && rel != "" && hasWord(rel, "nofollow")
		if anchor := anchorOf(fragment); anchor != "" {
			t.Anchors = append(t.Anchors, anchor)
		}
	}
	return openLink{i, p.addOccurrence(KindLink, href, "")}
}

// describe gives a link its collapsed text, unless it has some.
func (r *references) describe(link openLink, text []byte) {
	if link.target >= 0 {
		if t := &r.targets[linkTarget].list[link.target]; t.Text == "" {
			r.described++
			t.Text, t.textOrder = label(text, maxLinkText), r.described
		}
	}
	if link.occurrence >= 0 && r.occurrences[link.occurrence].Text == "" {
		r.occurrences[link.occurrence].Text = label(text, maxLinkText)
	}
}

// wantsAssets reports whether anything is made of assets. On an https page they may be insecure.
func (p *page) wantsAssets() bool { return p.Assets || p.Occurrences || isSecure(p.key) }

func isSecure(key string) bool { return strings.HasPrefix(key, "https:") }

func (p *page) addAsset(kind targetKind, ref, text string) {
	if !p.wantsAssets() {
		return
	}
	ref = urlkey.CleanReference(ref)
	if ref != "" && ref[0] != '#' && !strings.HasPrefix(ref, "data:") {
		p.references.add(kind, ref)
		p.addOccurrence(KindAsset, ref, text)
	}
}

// addRelation records a canonical URL or an alternate language, from an element or the header.
func (p *page) addRelation(href, rel, language string) {
	r := &p.references
	if hasWord(rel, "canonical") {
		r.canonical = append(r.canonical, href)
		p.addOccurrence(KindCanonical, href, "")
	}
	language = attributeLabel(language, maxLinkText)
	if language != "" && hasWord(rel, "alternate") {
		r.alternates = append(r.alternates, Alternate{language, href})
		p.addOccurrence(KindHreflang, href, language)
	}
}

func cutFragment(href string) (ref, fragment string) {
	ref, fragment, found := strings.Cut(href, "#")
	if found && strings.HasSuffix(ref, " ") && strings.TrimSpace(ref) != "" {
		ref = href[:len(ref)+1] // a space before the # is part of the URL, and must not be trimmed
	}
	return ref, fragment
}

// RedirectLink returns the link that a redirect to a key and a fragment makes.
func RedirectLink(key, fragment string) Link {
	if anchor := anchorOf(strings.TrimPrefix(fragment, "#")); anchor != "" {
		return Link{URL: key, Anchors: []string{anchor}}
	}
	return Link{URL: key}
}

// anchorOf returns the id that a fragment needs on its page, or "" if it needs none.
func anchorOf(fragment string) string {
	if fragment == "" || fragment[0] == '!' || fragment[0] == '/' { // a script's route
		return ""
	}
	anchor := strings.TrimRight(urlkey.WithoutLineBreaks(fragment), " \f")
	anchor, _, _ = strings.Cut(anchor, ":~:")
	anchor = decodeFragment(anchor)
	if strings.EqualFold(anchor, "top") {
		return ""
	}
	return textutil.Truncate(anchor, maxAnchor)
}

func decodeFragment(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	return strings.ToValidUTF8(urlkey.PercentDecode(s), "\ufffd")
}

// baseURL returns the key against which the links of the page at key resolve, or "" if that URL is
// not on the web.
func (r *references) baseURL(key string) string {
	if !r.hasBase {
		return key
	}
	if base, ok := urlkey.Resolve(key, r.base); ok {
		return base
	}
	switch scheme, _ := urlkey.CutScheme(urlkey.CleanReference(r.base)); strings.ToLower(scheme) {
	case "", "http", "https", "data", "javascript": // a malformed or forbidden base is ignored
		return key
	}
	return ""
}
