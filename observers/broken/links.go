package broken

import (
	"iter"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// linksToLostAnchors yields the links that ask key for an anchor that is not there, each with that anchor.
func linksToLostAnchors(s *percolator.Snapshot, key string) iter.Seq2[string, page.Link] {
	return func(yield func(string, page.Link) bool) {
		landing := landingMarkup(s, key)
		if !landing.lacksAny(wantedAnchors.Get(s, key)) {
			return
		}
		for link := range page.Inlinks(s, key) {
			for _, anchor := range link.Anchors {
				if !landing.Lacks(anchor) {
					continue
				}
				holders := func(yield func(page.Link) bool) { yield(link) }
				if link.IsRedirect(s) {
					holders = page.LinksThrough(s, link.From, page.KindEntry)
				}
				for holder := range holders {
					if !yield(anchor, holder) {
						return
					}
				}
			}
		}
	}
}

// Links yields every link that ends at a dead node or a lost anchor, perhaps more than once.
func Links(s *percolator.Snapshot) iter.Seq[page.Link] {
	return func(yield func(page.Link) bool) {
		for cell := range s.Scan(percolator.Table(marksTable)) {
			switch cell.Column {
			case brokenNodes.Name, failingNodes.Name:
				for link := range page.LinksThrough(s, cell.Row, page.KindEntry) {
					if !yield(link) {
						return
					}
				}
			case brokenAnchors.Name:
				for _, link := range linksToLostAnchors(s, cell.Row) {
					if !yield(link) {
						return
					}
				}
			}
		}
	}
}

// PagesWithMalformedLinks returns the pages that have a reference that is no URL.
func PagesWithMalformedLinks(r percolator.Reader) (keys []string) {
	for cell := range r.Scan(percolator.Table(marksTable)) {
		if cell.Column == malformedLinks.Name {
			keys = append(keys, cell.Row)
		}
	}
	return keys
}

// findTexts gives each referrer the text of the very link that is broken. The
// index has one text for all of a page's links to a key, so each page is read again, once.
func (r *report) findTexts(targets []Target) {
	type wanted struct {
		*Target
		*Referrer
	}
	byPage := map[string][]wanted{}
	for i := range targets {
		for j := range targets[i].Referrers {
			referrer := &targets[i].Referrers[j]
			byPage[referrer.From] = append(byPage[referrer.From], wanted{&targets[i], referrer})
		}
	}
	for key, all := range byPage {
		r.s.Fail(r.s.Context().Err())
		d := r.ix.Document(r.s, key)
		if d == nil {
			continue
		}
		texts := map[string]string{}
		for _, o := range d.Occurrences {
			name := o.URL + "#" + o.Anchor
			if o.Kind == htmldoc.KindMalformed {
				name = o.Raw
			}
			if texts[name] == "" {
				texts[name] = o.Text
			}
		}
		for _, w := range all {
			if w.Via == "" { // a redirect's own fragment breaks every link to it
				w.Text = texts[w.URL]
			}
		}
	}
}
