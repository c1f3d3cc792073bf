package htmldoc

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html/atom"

	"example.com/percolator/internal/web/internal/textutil"
)

// attributes are those of one tag that bear on links. One that is absent is nil.
type attributes struct {
	href, src, srcset, poster, data []byte
	rel, alt, kind                  []byte
	httpEquiv, content              []byte
}

// readAttributes records the ids, links and assets of the current tag, and returns the element's
// traits as its attributes amend them.
func (p *page) readAttributes(e element) traits {
	var a attributes
	for more := true; more; {
		var name, value []byte
		name, value, more = p.tokens.TagAttr()
		if value == nil {
			value = []byte{}
		}
		switch string(name) {
		case "href":
			a.href = value
		case "src":
			a.src = value
		case "srcset":
			a.srcset = value
		case "poster":
			a.poster = value
		case "data":
			a.data = value
		case "rel":
			a.rel = bytes.ToLower(value)
		case "alt":
			a.alt = value
		case "type":
			a.kind = value
		case "http-equiv":
			a.httpEquiv = value
		case "content":
			a.content = value
		case "id":
			p.addID(value)
			e.traits |= landmark(e, value, false)
		case "name":
			if e.atom == atom.A {
				p.addID(value)
			}
		case "class":
			e.traits |= landmark(e, value, false)
		case "role":
			e.traits |= landmark(e, value, true)
		case "hidden":
			if !bytes.EqualFold(value, []byte("until-found")) {
				e.traits |= unseen
			}
		case "shadowrootmode": // such a template is displayed, with no script
			if e.atom == atom.Template {
				e.traits &^= unseen | inert
			}
		}
	}
	if p.wantAssets && e.traits&hasAssets != 0 {
		p.addAssets(e.atom, &a)
	}
	return e.traits | p.addLinks(e.atom, &a)
}

// landmark returns the traits that a list of roles, ids or classes gives an element.
func landmark(e element, names []byte, role bool) traits {
	if e.traits&block == 0 && !role {
		return 0
	}
	for name := range bytes.FieldsSeq(names) {
		if role && string(name) == "main" {
			return mainContent
		}
		if isBoilerplateName(name, role) {
			return boilerplate
		}
	}
	return 0
}

// addID records an id. A browser matches a fragment both as written and decoded; anchors are kept
// decoded only, so an id that holds escapes is kept both ways.
func (p *page) addID(value []byte) {
	if id := string(value); id != "" {
		p.ids = append(p.ids, id)
		if decoded := decodeFragment(id); decoded != id {
			p.ids = append(p.ids, decoded)
		}
	}
}

func (p *page) addLinks(tag atom.Atom, a *attributes) traits {
	switch {
	case tag == atom.A && a.href != nil:
		p.links.beginLink(a.href, a.rel)
		return linked
	case tag == atom.Area && a.href != nil:
		p.links.describe(p.links.add(a.href, a.rel), collapse(a.alt))
	case (tag == atom.Frame || tag == atom.Iframe) && len(a.src) > 0:
		p.links.add(a.src, nil)
	case tag == atom.Img && p.within&linked != 0 && len(p.links.alt) == 0:
		p.links.alt = collapse(a.alt)
	case tag == atom.Base && p.links.base == nil:
		p.links.base = a.href
	case tag == atom.Meta && bytes.EqualFold(a.httpEquiv, []byte("refresh")):
		if target := refreshTarget(a.content); len(target) > 0 {
			p.links.add(target, nil)
		}
	}
	return 0
}

var refreshDelay = regexp.MustCompile(`^\s*[\d.]+(?:\s*[;,]|\s)\s*(?i:url\s*=\s*)?`)

// refreshTarget returns the URL in the content of a meta refresh.
func refreshTarget(content []byte) []byte {
	delay := refreshDelay.Find(content)
	if delay == nil {
		return nil
	}
	target := content[len(delay):]
	if len(target) > 0 && (target[0] == '"' || target[0] == '\'') {
		target, _, _ = bytes.Cut(target[1:], target[:1])
	}
	return target
}

func (p *page) addAssets(tag atom.Atom, a *attributes) {
	switch tag {
	case atom.Link:
		for rel := range bytes.FieldsSeq(a.rel) {
			switch string(rel) {
			case "stylesheet", "icon", "apple-touch-icon", "manifest":
				p.links.addAsset(string(a.href))
			}
		}
	case atom.Object:
		p.links.addAsset(string(a.data))
	case atom.Input:
		if bytes.EqualFold(a.kind, []byte("image")) {
			p.links.addAsset(string(a.src))
		}
	default:
		p.links.addAsset(string(a.src))
		p.links.addAsset(string(a.poster))
		for set := string(a.srcset); set != ""; {
			var image string
			image, set = cutImageCandidate(set)
			p.links.addAsset(image)
		}
	}
}

// cutImageCandidate takes the first URL off a srcset. A URL may hold commas, but not end in one.
func cutImageCandidate(set string) (image, rest string) {
	const space = " \t\n\f\r"
	set = strings.TrimLeft(set, space+",")
	end := textutil.IndexAnyOrEnd(set, space)
	image, rest = set[:end], set[end:]
	if !strings.HasSuffix(image, ",") {
		_, rest, _ = strings.Cut(rest, ",") // past the descriptors
	}
	return strings.TrimRight(image, ","), rest
}
