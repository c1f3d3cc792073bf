package audit

import (
	"slices"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Locator finds the lines of findings, by reading their pages again. It remembers the last page.
type Locator struct {
	ix     page.Index
	s      *percolator.Snapshot
	key    string
	places map[place]htmldoc.Occurrence // the first of each
}

type place struct {
	kind   htmldoc.Kind
	target string
}

// NewLocator returns a Locator for one snapshot.
func NewLocator(ix page.Index, s *percolator.Snapshot) *Locator { return &Locator{ix: ix, s: s} }

// Locate completes a finding with what its page has now: its line and column, and any text that the rule quotes.
func (l *Locator) Locate(f *Finding) {
	key, rule := f.URL, ruleNamed(f.Rule)
	if f.Status == Fixed {
		return
	}
	if rule.quote != nil {
		f.Message += ": " + rule.quote(new(page.Summaries.Get(l.s, key)))
	}
	for _, kind := range rule.at {
		l.read(key)
		if o, ok := l.places[place{kind, f.TargetURL()}]; ok {
			f.Line, f.Column = page.UnlessZero(o.Line), page.UnlessZero(o.Column)
			return
		}
	}
}

func (l *Locator) read(key string) {
	if key == l.key {
		return
	}
	l.key, l.places = key, map[place]htmldoc.Occurrence{}
	d := l.ix.Document(l.s, key)
	if d == nil {
		return
	}
	for _, o := range slices.Backward(d.Occurrences) {
		switch {
		case o.Kind == htmldoc.KindMalformed:
			o.URL = o.Raw
		case o.Kind == htmldoc.KindImageWithoutAlt:
			o.URL = ""
		case o.Anchor != "":
			l.places[place{o.Kind, o.URL + "#" + o.Anchor}] = o
		}
		l.places[place{o.Kind, o.URL}] = o
	}
}
