package crawl

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/robots"
	"example.com/percolator/internal/web/sitemap"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/paths"
	"example.com/percolator/percolator/wire"
)

// inputs is all that reading a node depends on, but for the body that its response names.
type inputs struct {
	node     string
	decision decision
	response page.Response
	reading  sites.Reading
	active   featureSet
}

func (c *Crawler) inputsOf(r percolator.Reader, node string) inputs {
	in := inputs{node: node, decision: decisions.Get(r, node), response: page.Responses.Get(r, node), active: c.activeFeatures(r)}
	if site := in.decision.reading.site; site != "" {
		in.reading = sites.Read(r, site).Reading
	}
	return in
}

func (in *inputs) hash() uint64 {
	encoded := wire.AppendValue(make([]byte, 0, 128), in.response)
	encoded = wire.AppendValue(encoded, in.decision.admittedAt)
	encoded = wire.AppendValue(encoded, in.decision.flags)
	encoded = wire.AppendValue(encoded, in.reading)
	return xxhash.Sum64(append(encoded, in.active...))
}

// extraction is all that is derived from one response.
type extraction struct {
	summary page.Summary
	edges   []paths.Edge
	values  [][]byte // by feature
	inputs  uint64
}

// read derives from a response and its body. It is a pure function, so that `verify` can repeat it.
func (c *Crawler) read(in inputs, body []byte) *extraction {
	e := &extraction{inputs: in.hash(), values: make([][]byte, len(c.Features))}
	if !in.decision.counts(in.response.Answer) {
		return e
	}
	e.summary = in.summary(body)
	switch {
	case in.decision.role == probed && len(body) > 0:
		c.readStyleSheet(e, in, body)
	case in.decision.role == probed:
	case page.IsPage(in.node):
		c.readPage(e, in, body)
	default:
		e.readSitemap(in, body)
	}
	references := xxhash.NewWithSeed(e.summary.References)
	for _, edge := range e.edges {
		_, _ = references.WriteString(edge.Node)
		_, _ = references.Write(edge.Label)
	}
	if in.decision.role != probed {
		e.summary.References = references.Sum64()
	}
	return e
}

// summary returns what is known of a response before its body is parsed.
func (in *inputs) summary(body []byte) page.Summary {
	r := in.response
	return page.Summary{Answer: r.Answer, Source: r.Source(), HasHeader: r.HasHeader, ContentType: r.ContentType, Bytes: cmp.Or(r.SentBytes, len(body)), Reading: in.reading.Hash()}
}

// Reread implements [page.Parser].
func (c *Crawler) Reread(r percolator.Reader, key string, response page.Response, body []byte) (page.Summary, *page.Document) {
	in := c.inputsOf(r, key)
	in.response = response
	d, e := c.document(in, body, false), extraction{summary: in.summary(body)}
	e.summarize(d)
	e.addLinks(in, d)
	return e.summary, d
}

// document parses a page. Whatever its body holds, that gives a document.
func (c *Crawler) document(in inputs, body []byte, occurrences bool) *page.Document {
	options := in.reading.Options()
	options.Assets, options.Occurrences = in.decision.flags.CheckAssets, occurrences
	d := &page.Document{Key: in.node, Response: in.response, Body: body, Parsed: &page.Parsed{}, Flags: in.reading.Features, Selectors: options.Selectors}
	d.Reading = in.reading.Hash()
	switch r := in.response; {
	case !r.Content.IsZero():
		err := safely(func() error {
			parsed, err := c.parser.Parse(d.Source(), options)
			d.Parsed = cmp.Or(parsed, d.Parsed)
			return err
		})
		if err != nil {
			d.Parsed, d.Unreadable = &page.Parsed{}, "not parsed: "+err.Error()
		}
	case r.Location != "" && r.Location != in.node:
		d.Links = []htmldoc.Link{htmldoc.RedirectLink(r.Location, r.Fragment)}
	}
	return d
}

// Document parses a page's stored body again, or returns nil if it has none.
func (c *Crawler) Document(r percolator.Reader, key string) *page.Document {
	in := c.inputsOf(r, key)
	if in.response.Content.IsZero() {
		return nil
	}
	return c.document(in, page.Shown(r, key, nil), true)
}

// safely turns a panic into an error, so that no content of a page stops the process or parks its row.
func safely(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return do()
}

func (c *Crawler) readPage(e *extraction, in inputs, body []byte) {
	d := c.document(in, body, false)
	e.summarize(d)
	e.addLinks(in, d)
	e.addRelations(d)
	if in.decision.flags.Seed {
		e.addSitemapsOfSeed(in)
	}
	for i, f := range c.Features {
		if f.Extract == nil || !in.active.has(i) {
			continue
		}
		err := safely(func() error {
			e.values[i] = f.Extract.Value(d)
			return nil
		})
		if err != nil {
			e.summary.Problem = fmt.Sprintf("the feature %s failed on it: %v", f.Name, err)
		}
	}
}

func (e *extraction) summarize(d *page.Document) {
	s := &e.summary
	if d.Unreadable != "" {
		s.Reason, s.Problem = d.Unreadable, d.Unreadable
	}
	if d.HasText {
		s.Text, s.Simhash, s.Sketch, s.Words = d.Text, d.Simhash, d.Sketch, d.Words
		s.Main, s.Template = page.ShortHash(d.Main), page.ShortHash(d.Template)
	}
	s.Title, s.Description, s.H1, s.Lang = d.Title, d.Description, d.H1, d.Lang
	s.Canonical, s.Hreflang, s.NoIndex = d.Canonical, d.Hreflang, d.NoIndex
	s.Fields, s.Unmatched = d.Fields, d.Unmatched
	s.Insecure, s.Scripts, s.ImagesWithoutAlt = d.Insecure, d.Scripts, d.ImagesWithoutAlt
	s.References, s.IDs = hashOfSet(d.Malformed...), hashOfSet(d.IDs...)+hashOfSet(d.Response.Fragment)
	for _, anchor := range d.OwnAnchors {
		if _, found := slices.BinarySearch(d.IDs, anchor); !found {
			s.LostAnchors = append(s.LostAnchors, anchor)
		}
	}
}

func hashOfSet(members ...string) (hash uint64) {
	for _, member := range members {
		hash += xxhash.Sum64String(member)
	}
	return hash
}

// addRelations leads to the canonical and hreflang URLs that no link does. A canonical on
// another host is left out, since on a preview or a mirror every page has one.
func (e *extraction) addRelations(d *page.Document) {
	var keys []string
	if d.Canonical != "" && urlkey.Hostname(d.Canonical) == urlkey.Hostname(d.Key) {
		keys = append(keys, d.Canonical)
	}
	for _, alternate := range d.Hreflang {
		keys = append(keys, alternate.URL)
	}
	slices.Sort(keys)
	e.addNodes(d.Key, page.KindRelation, slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		_, linked := slices.BinarySearchFunc(d.Links, key, func(link htmldoc.Link, key string) int { return cmp.Compare(link.URL, key) })
		return linked || key == d.Key
	})...)
}

func (e *extraction) addLinks(in inputs, d *page.Document) {
	e.edges = make([]paths.Edge, 0, len(d.Links)+len(d.Assets))
	e.addNodes(in.node, page.KindAsset, d.Assets...)
	// All the labels share a few buffers.
	labels := make([]byte, 0, 32*len(d.Links))
	var label page.Label
	for _, link := range d.Links {
		e.summary.Outlinks.Add(link.URL)
		kind := page.KindPage
		if in.reading.ObeyNofollow && (link.NoFollow || d.NoFollow) {
			kind = page.KindNofollow
		}
		label = page.Label{Text: link.Text, Rel: link.Rel, Anchors: link.Anchors, Checked: in.decision.flags.CheckExternal}
		start := len(labels)
		labels = wire.Append(labels, &label)
		e.edges = append(e.edges, paths.Edge{Node: kind.Node(link.URL), Label: slices.Clip(labels[start:])})
	}
}

func (e *extraction) addSitemapsOfSeed(in inputs) {
	end := in.node
	if hops := in.response.Landing.Hops; len(hops) > 0 {
		end = hops[len(hops)-1]
	}
	if in.response.Landing.Sitemap {
		e.addNodes(in.node, page.KindSitemap, end)
	}
	if in.decision.flags.Sitemaps {
		e.addNodes(in.node, page.KindSitemap, urlkey.Origin(end)+robotsPath)
	}
}

func (e *extraction) readSitemap(in inputs, body []byte) {
	key := page.KeyOf(in.node)
	switch r := in.response; {
	case r.Location != "":
		e.addNodes(in.node, page.KindSitemap, r.Location)
	case isRobots(in.node):
		e.addNodes(in.node, page.KindSitemap, robots.Sitemaps(key, body)...)
		if len(e.edges) == 0 && r.Outcome != fetch.Failed {
			e.summary.Problem = "it names no sitemap"
		}
	case r.Outcome == fetch.OK:
		listed, isSitemap, _ := sitemap.Parse(key, body) // fetch stores no damaged sitemap
		e.summary.Entries = len(listed.Pages)
		for _, entry := range listed.Pages {
			e.addNodes(in.node, page.KindEntry, in.reading.Clean(key, entry))
		}
		e.addNodes(in.node, page.KindSitemap, listed.Sitemaps...)
		switch {
		case !isSitemap:
			e.summary.Problem = "it is no sitemap, so it gives no entries"
		case len(e.edges) == 0:
			e.summary.Problem = "the sitemap gives no entries"
		}
	}
}

func (e *extraction) addNodes(from string, kind page.Kind, keys ...string) {
	for _, key := range keys {
		if urlkey.Fit(from, key) {
			e.edges = append(e.edges, paths.Edge{Node: kind.Node(key)})
		}
	}
}
