package htmldoc

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
)

const maxFieldValue = 16 << 10

// Selectors are a site's corrections to the main content, and its fields. Nil stands for none.
type Selectors struct {
	main, noise []selector
	noiseText   []*regexp.Regexp
	fields      []fieldSelector
}

// Field is the value that a site's field has on one page.
type Field struct{ Name, Value string }

type selector struct {
	cascadia.Matcher
	given string
}

type fieldSelector struct {
	selector
	name, attribute string
}

// Compile takes CSS selectors for the main content and for noise, regular expressions for noise,
// and fields as NAME=CSS or NAME=CSS@attribute. It returns nil if all four are empty.
func Compile(main, noise, noiseText, fields []string) (*Selectors, error) {
	if len(main)+len(noise)+len(noiseText)+len(fields) == 0 {
		return nil, nil
	}
	var s Selectors
	var failures [4]error
	s.main, failures[0] = compileEach("--main", main, compileSelector)
	s.noise, failures[1] = compileEach("--noise", noise, compileSelector)
	s.noiseText, failures[2] = compileEach("--noise-text", noiseText, regexp.Compile)
	s.fields, failures[3] = compileEach("--field", fields, compileField)
	if err := cmp.Or(failures[:]...); err != nil {
		return nil, err
	}
	for i, field := range s.fields {
		if slices.ContainsFunc(s.fields[:i], func(other fieldSelector) bool { return other.name == field.name }) {
			return nil, fmt.Errorf("--field %q: the name %q is given twice", field.given, field.name)
		}
	}
	return &s, nil
}

func compileEach[T any](flag string, given []string, compile func(string) (T, error)) ([]T, error) {
	compiled := make([]T, len(given))
	for i, text := range given {
		var err error
		if compiled[i], err = compile(text); err != nil {
			return nil, fmt.Errorf("%s %q: %w", flag, text, err)
		}
	}
	return compiled, nil
}

func compileSelector(css string) (selector, error) {
	if strings.TrimSpace(css) == "" {
		return selector{}, errors.New("the CSS selector is empty")
	}
	group, err := cascadia.ParseGroup(strings.TrimSpace(css))
	if err != nil {
		return selector{}, fmt.Errorf("not a CSS selector: %w", err)
	}
	return selector{group, css}, nil
}

// fieldSyntax leaves to the selector an @ that is escaped, or that has a quote or bracket after it.
var fieldSyntax = regexp.MustCompile(`(?s)^\s*([^=\[\]]*[^=\[\]\s])\s*=(.*?[^\\])(?:@([\w:.-]+))?\s*$`)

func compileField(given string) (fieldSelector, error) {
	parts := fieldSyntax.FindStringSubmatch(given)
	if parts == nil {
		return fieldSelector{}, errors.New("expected NAME=CSS or NAME=CSS@attribute")
	}
	css, err := compileSelector(parts[2])
	css.given = given
	return fieldSelector{css, parts[1], strings.ToLower(parts[3])}, err
}

func (s *Selectors) needTree() bool { return s != nil && len(s.main)+len(s.noise)+len(s.fields) > 0 }

func (s *Selectors) patterns() []*regexp.Regexp {
	if s == nil {
		return nil
	}
	return s.noiseText
}

// selection is what Selectors found on one page.
type selection struct {
	marks     map[int]traits // mainContent or noise, by an element's serial
	hasMain   bool
	fields    []Field
	unmatched []string
}

func (s *Selectors) apply(t *tree) selection {
	found := selection{marks: map[int]traits{}}
	found.mark(t, s.main, mainContent)
	found.hasMain = len(found.marks) > 0
	found.mark(t, s.noise, noise)
	for _, field := range s.fields {
		if value, ok := t.value(cascadia.Query(t.root, field), field.attribute); ok {
			found.fields = append(found.fields, Field{field.name, label(value, maxFieldValue)})
		} else {
			found.unmatched = append(found.unmatched, field.given)
		}
	}
	return found
}

func (s *selection) mark(t *tree, selectors []selector, as traits) {
	for _, selector := range selectors {
		nodes := cascadia.QueryAll(t.root, selector)
		if len(nodes) == 0 {
			s.unmatched = append(s.unmatched, selector.given)
		}
		for _, node := range nodes {
			s.marks[t.elements[node].serial] |= as
		}
	}
}

// amend corrects the traits of an element. What a selector chose replaces the page's own main element.
func (s *selection) amend(serial int, own traits) traits {
	if s.hasMain {
		own &^= mainContent
	}
	return own | s.marks[serial]
}
