package search

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	bleve "github.com/blevesearch/bleve_index_api"
	"github.com/cespare/xxhash/v2"

	"example.com/percolator/observers/documents"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// The fields of the index.
const (
	bodyField = iota
	titleField
	headingsField
	termsField
	linksField
	fieldCount
)

var fieldNames = [fieldCount]string{"body", "title", "headings", "terms", "links"}

// entry is all that the index is told of a page: the lines of each field.
type entry struct {
	Key      string
	Language language
	Lines    [fieldCount][]string
}

// entryOf takes a page that has a document.
func entryOf(s *percolator.Snapshot, key string, c documents.Content) *entry {
	e := &entry{Key: key, Language: languageOf(c.Lang)}
	e.Lines[bodyField] = []string{c.Text, c.Description}
	e.Lines[titleField] = []string{c.Title}
	for _, section := range c.Sections {
		e.Lines[headingsField] = append(e.Lines[headingsField], section.Heading)
	}
	for _, term := range c.Terms {
		name, _, _ := strings.Cut(term, "(") // without a function's parameters
		e.Lines[termsField] = append(e.Lines[termsField], name)
	}
	e.Lines[linksField] = linkTexts(s, key)
	return e
}

// A text counts for only so many links, so that a menu on every page does not drown all else.
const (
	maxCopies    = 4
	maxLinkTexts = 1000
)

func linkTexts(s *percolator.Snapshot, key string) (lines []string) {
	counts := map[string]int{}
	for link := range page.Inlinks(s, key) {
		counts[link.Text] = min(counts[link.Text]+1, maxCopies)
	}
	texts := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for _, text := range texts[:min(len(texts), maxLinkTexts)] {
		lines = append(lines, slices.Repeat([]string{text}, counts[text])...)
	}
	return lines
}

func (e *entry) digest() uint64 { return xxhash.Sum64(wire.Marshal(e)) }

// summary is stored with an entry, to tell whether it has changed and to take it out of the totals.
type summary struct {
	Digest   uint64
	Language language
	Lengths  [fieldCount]int
}

const (
	keyField     = "_id"
	summaryField = "summary"
	// lineGap keeps a phrase from running over two headings or links.
	lineGap = 8
)

// analyzer turns entries into the form that a segment is made from. It stems each word once.
type analyzer struct{ terms map[stemmed]string }

type stemmed struct {
	language language
	text     string
}

func (a *analyzer) term(l language, w word) string {
	term, known := a.terms[stemmed{l, w.text}]
	if !known {
		term = l.term(w)
		a.terms[stemmed{l, w.text}] = term
	}
	return term
}

func (a *analyzer) analyze(e *entry) (*document, summary) {
	d, s := &document{key: e.Key}, summary{Digest: e.digest(), Language: e.Language}
	key := newField(keyField, bleve.IndexField|bleve.StoreField, []byte(e.Key))
	key.count(e.Key)
	key.length = 1
	d.fields = append(d.fields, key)
	for i, lines := range e.Lines {
		f := newField(fieldNames[i], bleve.IndexField|bleve.IncludeTermVectors, nil)
		offset := 1
		for _, line := range lines {
			length := 0
			for w := range wordsOf(line) {
				f.place(a.term(e.Language, w), offset+w.position)
				if i != bodyField && w.kind != character {
					f.count(spelling(w))
				}
				length = w.position + 1
			}
			if i != bodyField && length > 0 {
				f.countLine(line, i == termsField)
			}
			f.length, offset = f.length+length, offset+length+lineGap
		}
		d.fields, s.Lengths[i] = append(d.fields, f), f.length
	}
	d.fields = append(d.fields, newField(summaryField, bleve.StoreField, wire.Marshal(&s)))
	return d, s
}

// countLine lets a query match a line whole. A defined name also matches without what qualifies it, as "join" does "os.path.join".
func (f *field) countLine(line string, isName bool) {
	whole := wholeLine(line)
	for whole != "" {
		f.count(whole)
		next := strings.IndexByte(whole[1:], ' ')
		if !isName || next < 0 {
			return
		}
		whole = whole[1+next:]
	}
}

// document implements bleve's interface for what has already been analyzed.
type document struct {
	key    string
	fields []*field
}

func (d *document) VisitFields(visit bleve.FieldVisitor) {
	for _, f := range d.fields {
		visit(f)
	}
}

func (d *document) ID() string                               { return d.key }
func (*document) Size() int                                  { return 0 }
func (*document) VisitComposite(bleve.CompositeFieldVisitor) {}
func (*document) HasComposite() bool                         { return false }
func (*document) NumPlainTextBytes() uint64                  { return 0 }
func (*document) AddIDField()                                {}
func (*document) StoredFieldsBytes() uint64                  { return 0 }
func (*document) Indexed() bool                              { return true }

type field struct {
	name    string
	options bleve.FieldIndexingOptions
	value   []byte
	length  int
	terms   bleve.TokenFrequencies
}

func newField(name string, options bleve.FieldIndexingOptions, value []byte) *field {
	return &field{name: name, options: options, value: value, terms: bleve.TokenFrequencies{}}
}

func (f *field) count(term string) *bleve.TokenFreq {
	t := f.terms[term]
	if t == nil {
		t = &bleve.TokenFreq{}
		f.terms[term] = t
	}
	t.SetFrequency(t.Frequency() + 1)
	return t
}

func (f *field) place(term string, position int) {
	t := f.count(term)
	t.Locations = append(t.Locations, &bleve.TokenLocation{Position: position})
}

func (f *field) Name() string                                     { return f.name }
func (f *field) Value() []byte                                    { return f.value }
func (f *field) Options() bleve.FieldIndexingOptions              { return f.options }
func (f *field) AnalyzedLength() int                              { return f.length }
func (f *field) AnalyzedTokenFrequencies() bleve.TokenFrequencies { return f.terms }
func (*field) ArrayPositions() []uint64                           { return nil }
func (*field) EncodedFieldType() byte                             { return 't' }
func (*field) Analyze()                                           {}
func (*field) NumPlainTextBytes() uint64                          { return 0 }
