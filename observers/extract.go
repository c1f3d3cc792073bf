package observers

import (
	"slices"
	"strings"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/robots"
	"example.com/percolator/internal/web/sitemap"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/wire"
)

const extractName = "extract"

// extraction is all that is derived from one version.
type extraction struct {
	document document
	edges    []paths.Edge
	ids      anchorIDs
	sketch   sketch
}

// sketches is a table of its own, since only the search for duplicates reads it.
var sketches = newColumn[sketch]("sketches", "")

// sketch is what a page's content is compared by.
type sketch struct {
	content, text digest.Hash
	bins          htmldoc.Sketch
}

func (s *sketch) Wire(c *wire.Codec) {
	wire.Array(c, s.content[:])
	wire.Array(c, s.text[:])
	for i := range s.bins {
		wire.Int(c, &s.bins[i])
	}
}

// extractObserver parses each new version, and passes on only how its links differ from the last.
func (ix *Index) extractObserver() percolator.Observer {
	return percolator.Observer{
		Name:  extractName,
		Watch: []percolator.Column{versions.Column},
		Reads: []percolator.Column{standings.Column, documents.Column, bodies, graph.OutColumn(), pageIDs.Column, sketches.Column},
		Batch: 128,
		Run: func(tx *percolator.Tx, node string) error {
			e := ix.extract(tx.Snapshot, node, standings.get(tx.Snapshot, node), versions.get(tx.Snapshot, node))
			documents.set(tx, node, e.document)
			added, removed := graph.SetEdges(tx, node, e.edges)
			if isPage(node) {
				tellTargets(tx, node, added, removed)
				setIDs(tx, node, e.ids)
				sketches.set(tx, node, e.sketch)
			}
			return nil
		},
	}
}

func (ix *Index) extract(s *percolator.Snapshot, node string, st standing, v version) (e extraction) {
	if !v.counts(st) {
		return e
	}
	e.document.answer = v.answer
	var body []byte
	if !v.content.IsZero() {
		buffer := bodyBuffers.Get().(*[]byte)
		defer bodyBuffers.Put(buffer)
		body = readBody(s, node, *buffer)
		*buffer = body
	}
	switch {
	case st.role == probed:
	case isPage(node):
		e.page(ix.parser, node, st, v, body)
	default:
		e.sitemap(keyOf(node), v, body)
	}
	return e
}

func (e *extraction) page(parser *htmldoc.Parser, key string, st standing, v version, body []byte) {
	parsed := &htmldoc.Document{}
	if !v.content.IsZero() {
		var err error
		parsed, err = parser.Parse(htmldoc.Source{Key: key, ContentType: v.contentType, Body: body}, htmldoc.Options{Assets: st.checkAssets})
		if err != nil {
			parsed, e.document.reason = &htmldoc.Document{}, "not parsed: "+err.Error()
		} else if htmldoc.IsHTML(v.contentType) {
			e.ids = newAnchorIDs(parsed.IDs)
		}
	} else if v.location != "" && v.location != key {
		parsed.Links = []htmldoc.Link{htmldoc.RedirectLink(v.location, v.fragment)}
		e.ids.known = v.fragment == ""
	}
	d := &e.document
	if d.title = parsed.Title; parsed.HasText {
		d.text, d.simhash = parsed.Text, parsed.Simhash
	}
	e.sketch = sketch{v.content, d.text, parsed.Sketch}
	d.lostAnchors = slices.DeleteFunc(parsed.OwnAnchors, func(anchor string) bool {
		_, found := slices.BinarySearch(parsed.IDs, anchor)
		return found
	})
	e.edges = make([]paths.Edge, 0, len(parsed.Links)+len(parsed.Assets))
	e.addHelpers(assetNode, parsed.Assets...)
	for _, link := range parsed.Links {
		d.outlinks.add(digest.OfKey(link.URL))
		e.edges = append(e.edges, paths.Edge{Node: link.URL, Label: wire.Encode(&label{link.Text, link.Rel, link.Anchors, st.checkExternal})})
	}
	if !st.seed {
		return
	}
	end := key
	if hops := v.landing.hops; len(hops) > 0 {
		end = hops[len(hops)-1]
	}
	if v.landing.sitemap {
		e.addHelpers(sitemapNode, end)
	}
	if st.sitemaps {
		e.addHelpers(sitemapNode, urlkey.Origin(end)+robotsPath)
	}
}

const robotsPath = "/robots.txt"

func (e *extraction) sitemap(key string, v version, body []byte) {
	switch {
	case v.location != "":
		e.addHelpers(sitemapNode, v.location)
	case strings.HasSuffix(key, robotsPath):
		e.addHelpers(sitemapNode, robots.Sitemaps(key, body)...)
	default:
		// Fetch stores no damaged sitemap.
		listed, _, _ := sitemap.Parse(key, body)
		e.addHelpers(entryNode, listed.Pages...)
		e.addHelpers(sitemapNode, listed.Sitemaps...)
	}
}

func (e *extraction) addHelpers(kind string, keys ...string) {
	for _, key := range keys {
		e.edges = append(e.edges, paths.Edge{Node: kind + key})
	}
}
