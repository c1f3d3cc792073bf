package htmldoc

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

// styleValue returns the value that an inline style gives a property, in lower case.
func styleValue(style, property string) (value string) {
	style = strings.ToLower(style)
	if !strings.Contains(style, property) {
		return ""
	}
	wasImportant := false
	for declaration := range strings.SplitSeq(cssSkipped.ReplaceAllString(style, " "), ";") {
		name, given, _ := strings.Cut(declaration, ":")
		given, _, important := strings.Cut(given, "!")
		given = strings.TrimSpace(given)
		if given != "" && strings.TrimSpace(name) == property && (important || !wasImportant) {
			value, wasImportant = given, important
		}
	}
	return value
}

const (
	cssString  = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`
	cssComment = `/\*.*?(?:\*/|$)`
)

var (
	cssSkipped = regexp.MustCompile(`(?s)` + cssComment + `|` + cssString)
	// cssReference also matches what could hide a reference or look like one. Only a real one has a group.
	cssReference = regexp.MustCompile(`(?is)` + cssComment + `|` + cssString + `|@namespace[^;]*` +
		`|@import\s*(` + cssString + `)|[\w-]url\(|url\(\s*(` + cssString + `|(?:[^\s"'()\\]|\\[0-9a-f]{1,6}\s|\\.)*)\s*\)`)
	cssEscape = regexp.MustCompile(`(?is)\\(?:[0-9a-f]{1,6}\s?|.)`)
)

// readStyles records the assets in CSS. If inPlace is set, the CSS is the body from the current offset.
func (p *page) readStyles(css []byte, inPlace bool) {
	if !p.Assets && !p.Occurrences && (!isSecure(p.key) || !bytes.Contains(css, []byte("http:"))) {
		return
	}
	start := p.references.offset
	for _, match := range cssReference.FindAllSubmatchIndex(css, -1) {
		from, to := max(match[2], match[4]), max(match[3], match[5])
		if from == to {
			continue
		}
		if css[from] == '"' || css[from] == '\'' {
			from, to = from+1, to-1
		}
		if inPlace {
			p.references.offset = start + match[0]
		}
		p.addAsset(assetTarget, cssEscape.ReplaceAllStringFunc(string(css[from:to]), unescapeCSS), "")
	}
}

func unescapeCSS(escape string) string {
	if code, err := strconv.ParseUint(strings.TrimSpace(escape[1:]), 16, 24); err == nil {
		return string(rune(code))
	}
	return escape[1:]
}
