package htmldoc

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"example.com/percolator/internal/web/internal/textutil"
)

// readAttributes records the ids, links, assets and metadata of an element.
func (p *page) readAttributes(e *element, around traits) {
	p.references.offset = p.stack.tokens.start
	if e.own&hasID != 0 {
		p.addID(e.get("id"))
		if e.name == "a" {
			p.addID(e.get("name"))
		}
	}
	if e.own&hasImagery != 0 {
		p.addAsset(assetTarget, e.get("background"), "")
		p.readStyles([]byte(e.get("style")), false)
	}
	if e.own&(svg|hasReference) == svg|hasReference {
		p.readSVG(e)
	}
	switch e.atom {
	case atom.A:
		if href, ok := e.lookup("href"); ok {
			e.link = p.addLink(href, e.get("rel"))
			e.own |= linked
		}
	case atom.Area:
		if href, ok := e.lookup("href"); ok {
			p.references.describe(p.addLink(href, e.get("rel")), collapse(e.get("alt")))
		}
	case atom.Frame, atom.Iframe:
		if src := e.get("src"); src != "" {
			p.addLink(src, "")
			p.references.add(frameTarget, src)
		}
	case atom.Base:
		if href, ok := e.lookup("href"); ok && !p.references.hasBase {
			p.references.base, p.references.hasBase = href, true
		}
	case atom.Html:
		p.doc.Lang = cmp.Or(p.doc.Lang, attributeLabel(cmp.Or(e.get("lang"), e.get("xml:lang")), maxLinkText))
	case atom.Meta:
		p.readMeta(e.tag)
	case atom.Link:
		p.readLink(e.tag)
	case atom.Img:
		p.readImage(e.tag, around)
	case atom.Script:
		if isProgram(e.get("type")) {
			p.doc.Scripts++
		}
		p.addAsset(assetTarget, e.get("src"), "")
	case atom.Object:
		p.addAsset(assetTarget, e.get("data"), "")
	case atom.Input:
		if strings.EqualFold(e.get("type"), "image") {
			p.addAsset(assetTarget, e.get("src"), e.get("alt"))
		}
	case atom.Audio, atom.Embed, atom.Source, atom.Track, atom.Video:
		p.addMedia(e.tag)
	}
}

func (p *page) readSVG(e *element) {
	href, ok := e.lookup("href")
	if !ok {
		href, ok = e.lookup("xlink:href")
	}
	if ok && e.name == "a" {
		e.link = p.addLink(href, e.get("rel"))
		e.own |= linked
	} else {
		p.addAsset(assetTarget, href, "")
	}
}

// addID records an id, and the anchors that lead to it. A browser matches a fragment both as written
// and decoded, while anchors are kept decoded only. Code forges put a prefix before the ids of a
// rendered file, and a script of theirs adds it to the fragment.
func (p *page) addID(id string) {
	if id == "" {
		return
	}
	short := strings.TrimPrefix(id, "user-content-")
	for i, anchor := range [...]string{id, short, decodeFragment(short)} {
		if i == 0 || anchor != id {
			p.doc.IDs = append(p.doc.IDs, textutil.Truncate(anchor, maxAnchor))
		}
	}
}

func (p *page) readMeta(t *tag) {
	content := t.get("content")
	switch strings.ToLower(strings.TrimSpace(t.get("name"))) {
	case "description":
		p.doc.Description = cmp.Or(p.doc.Description, attributeLabel(content, maxLabel))
	case "robots", robotName:
		p.doc.obey(content)
	}
	switch strings.ToLower(cmp.Or(t.get("property"), t.get("name"))) {
	case "og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src":
		p.addAsset(previewTarget, content, "")
	}
	if strings.EqualFold(t.get("http-equiv"), "refresh") {
		if target := refreshTarget(content); target != "" {
			p.addLink(target, "")
		}
	}
}

var refreshDelay = regexp.MustCompile(`^\s*[\d.]+(?:\s*[;,]|\s)\s*(?i:url\s*=\s*)?`)

// refreshTarget returns the URL in the content of a refresh.
func refreshTarget(content string) string {
	delay := refreshDelay.FindString(content)
	if delay == "" {
		return ""
	}
	target := content[len(delay):]
	if target != "" && (target[0] == '"' || target[0] == '\'') {
		target, _, _ = strings.Cut(target[1:], target[:1])
	}
	return target
}

var assetRelations = []string{"stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon", "manifest"}

func (p *page) readLink(t *tag) {
	href, ok := t.lookup("href")
	if !ok {
		return
	}
	rel := t.get("rel")
	p.addRelation(href, rel, t.get("hreflang"))
	if slices.ContainsFunc(assetRelations, func(word string) bool { return hasWord(rel, word) }) {
		p.addAsset(assetTarget, href, "")
	}
}

func (p *page) readImage(t *tag, around traits) {
	alt, ok := t.lookup("alt")
	if !ok {
		p.doc.ImagesWithoutAlt++
		p.addOccurrence(KindImageWithoutAlt, cmp.Or(t.get("src"), t.get("data-src")), "")
	}
	if around&(linked|inH1) != 0 && strings.TrimSpace(alt) != "" {
		p.alts = append(p.alts, alt)
	}
	p.addMedia(t)
}

func (p *page) addMedia(t *tag) {
	alt := t.get("alt")
	for _, a := range t.attributes {
		switch a.Key {
		case "src", "poster", "data-src", "data-lazy-src", "data-original", "data-poster":
			p.addAsset(assetTarget, a.Val, alt)
		case "srcset", "data-srcset", "data-lazy-srcset":
			for set := a.Val; set != ""; {
				var image string
				image, set = cutImageCandidate(set)
				p.addAsset(assetTarget, image, alt)
			}
		}
	}
}

// cutImageCandidate takes the first URL off a srcset. A URL may hold commas, but not end in one.
func cutImageCandidate(set string) (image, rest string) {
	set = strings.TrimLeft(set, asciiSpace+",")
	end := textutil.IndexAnyOrEnd(set, asciiSpace)
	image, rest = set[:end], set[end:]
	if !strings.HasSuffix(image, ",") {
		_, rest, _ = strings.Cut(rest, ",") // past the descriptors
	}
	return strings.TrimRight(image, ","), rest
}

// isProgram tells by its type whether a script is run, and is not data such as JSON-LD.
func isProgram(scriptType string) bool {
	scriptType = strings.ToLower(strings.TrimSpace(scriptType))
	return scriptType == "" || scriptType == "module" || strings.HasSuffix(scriptType, "javascript") || strings.HasSuffix(scriptType, "ecmascript")
}
