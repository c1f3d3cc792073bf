package htmldoc

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/internal/webtest"
)

// pieces are what the pages of the differential test are made of. Each # becomes a new number.
var pieces = func() []string {
	all := strings.Split(`<a href=/#>|<a href=/# hidden>|<a name=i#>|<area href=/#>|<img id=i#>|<image id=i#>|<br>|</br>|<hr>|<input>|`+
		`<svg/>|<path/>|<style/>|<font size=1>|<dialog open>|<annotation-xml encoding=text/html>|<col>|<!--#-->|<![CDATA[c#]]>|`+
		`<script>i<n;"<a href=/#>"</script>|<textarea><p>t#</textarea>|<iframe src=/#><a href=/#></iframe>|<object>o#</object>|`+
		`<template><a href=/# id=i#></div><tr><td>t#</template>|<title>t#</title>|<noscript>|</noscript>|</body>|<body>|</head>|&amp;|<|<i style="display:none">`, "|")
	for name := range strings.FieldsSeq(`p div span b a li ul dd dt h1 h2 table tbody tr td caption form button select option optgroup
		dialog svg g text desc foreignObject math mi annotation annotation-xml style pre nobr ruby rt x-y`) {
		all = append(all, "<"+name+" id=i#>", "</"+name+">")
	}
	for name := range strings.FieldsSeq("p div span b li dd h1 tr td form button option") {
		all = append(all, "<"+name+" hidden>")
	}
	return all
}()

// spell makes the parts of a page from a recipe, in which a byte is an ASCII character or a piece.
func spell(recipe []byte) (parts []string) {
	for i, c := range recipe {
		part := string(rune(max(c, '\t')))
		if c >= 0x80 {
			part = strings.ReplaceAll(pieces[int(c-0x80)%len(pieces)], "#", fmt.Sprint(i))
		}
		parts = append(parts, part)
	}
	return parts
}

// reading is what the pass and the tree must agree on.
type reading struct {
	links, ids []string
	text       string
}

func names(list string) func(*html.Node) bool {
	set := strings.Fields(list)
	return func(n *html.Node) bool { return slices.Contains(set, strings.TrimPrefix(n.Namespace+":"+n.Data, ":")) }
}

var (
	isUndisplayed = names("script style iframe template rp svg:desc svg:title svg:style svg:script math:annotation math:annotation-xml")
	drawsText     = names("svg:text svg:foreignObject math:mi")
	separates     = names(`p div li ul dd dt h1 h2 table tbody tr td caption form button select option optgroup dialog pre br hr
		textarea title svg:text svg:foreignObject`)
	isLink = names("a area svg:a iframe")
)

// treeReader reads a page from the tree of html.Parse. Its text has a newline where a block begins.
type treeReader struct {
	reading
	afterBlock, hasTitle bool
}

func readTree(body string) reading {
	var r treeReader
	r.visit(webtest.Must(html.ParseWithOptions(strings.NewReader(body), html.ParseOptionEnableScripting(false))), true, true)
	return r.reading
}

func (r *treeReader) write(text string) {
	if r.afterBlock {
		text = "\n" + text
	}
	r.text, r.afterBlock = r.text+text, false
}

func (r *treeReader) visit(n *html.Node, displayed, drawn bool) {
	if n.Type == html.TextNode && displayed && drawn {
		r.write(n.Data)
	}
	if n.Type != html.ElementNode && n.Type != html.DocumentNode || names("template")(n) {
		return
	}
	attributes := map[string]string{}
	for _, a := range n.Attr {
		attributes[a.Key] = a.Val
		if a.Key == "id" || a.Key == "name" && n.Data == "a" {
			r.ids = append(r.ids, a.Val)
		} else if (a.Key == "href" || a.Key == "src") && isLink(n) {
			r.links = append(r.links, "http://h"+a.Val)
		}
	}
	_, isHidden := attributes["hidden"]
	_, isOpen := attributes["open"]
	isTitle := names("title")(n)
	displayed = displayed && !isUndisplayed(n) && attributes["style"] == "" && (!isTitle || !r.hasTitle) &&
		(n.Namespace != "" || !isHidden && (n.Data != "dialog" || isOpen))
	drawn = drawsText(n) || drawn && !names("svg:svg math:math")(n)
	r.hasTitle = r.hasTitle || isTitle && displayed
	if displayed && separates(n) {
		r.write("\n")
	}
	for child := range n.ChildNodes() {
		r.visit(child, displayed, drawn)
	}
	r.afterBlock = r.afterBlock || displayed && separates(n)
}

// textOfPiece matches a piece that is read as raw text, and the text that some pieces hold.
var textOfPiece = regexp.MustCompile(`^<.*>|[cot]\d+$`)

// movesText reports whether a part makes the tree builder move or reveal what came before it.
func movesText(parts []string) bool {
	before := ""
	for i := range parts {
		text := readTree(strings.Join(parts[:i+1], "")).text
		added, kept := strings.CutPrefix(text, before)
		added = strings.TrimSpace(added)
		isOwn := added == "" || parts[i] == "&amp;" || len(parts[i]) == 1 || strings.Contains(parts[i], added) && textOfPiece.MatchString(added)
		if !kept || !isOwn {
			return true
		}
		before = text
	}
	return false
}

// templateInForeign matches the pages at which html.Parse may give up.
var templateInForeign = regexp.MustCompile(`(?s)<(svg|math).*<template`)

// compareWithTree reports whether the words could be compared too.
func compareWithTree(t *testing.T, recipe []byte, doctype bool) bool {
	parts := spell(recipe)
	if doctype {
		parts = slices.Insert(parts, 0, "<!DOCTYPE html>")
	}
	body := strings.Join(parts, "")
	if templateInForeign.MatchString(body) {
		return false
	}
	doc, want := parseHTML(body), readTree(body)
	var links []string
	for _, link := range doc.Links {
		links = append(links, link.URL)
	}
	webtest.Equal(t, "links of "+body, links, textutil.SortedSet(want.links))
	webtest.Equal(t, "ids of "+body, doc.IDs, textutil.SortedSet(want.ids))
	text, wantText := Text(typeHTML, []byte(body)), strings.Join(strings.Fields(want.text), " ")
	if text != wantText && movesText(parts) {
		return false
	}
	webtest.Equal(t, "text of "+body, text, wantText)
	return true
}

func randomRecipe(random *rand.Rand) []byte {
	// A page draws on few pieces, so that they meet.
	palette := []byte("vw ")
	for range 3 + random.IntN(10) {
		palette = append(palette, byte(0x80+random.IntN(len(pieces))))
	}
	recipe := make([]byte, 2+random.IntN(24))
	for i := range recipe {
		recipe[i] = palette[random.IntN(len(palette))]
	}
	return recipe
}

func TestAgreesWithTreeBuilder(t *testing.T) {
	const pages = 3000
	random, whole := rand.New(rand.NewPCG(1, 2)), 0
	for i := 0; i < pages && !t.Failed(); i++ {
		if compareWithTree(t, randomRecipe(random), i%2 == 0) {
			whole++
		}
	}
	if !t.Failed() && whole < pages*9/10 {
		t.Errorf("words were compared on only %d of %d pages", whole, pages)
	}
}

func FuzzAgreesWithTreeBuilder(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 50 {
		f.Add(randomRecipe(random), i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, recipe []byte, doctype bool) {
		compareWithTree(t, recipe[:min(len(recipe), 40)], doctype)
	})
}
