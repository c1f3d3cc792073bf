package htmldoc

import (
	"crypto/sha256"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"example.com/percolator/internal/web/internal/webtest"
	"example.com/percolator/internal/web/urlkey"
)

const pageKey = "http://h/a/b/c"

func htmlSource(body string) Source {
	return Source{Key: pageKey, ContentType: typeHTML, Body: []byte(body)}
}

func parseHTML(body string) *Document {
	return webtest.Must(NewParser().Parse(htmlSource(body), Options{Assets: true}))
}

func targets(doc *Document) string {
	var all []string
	for _, link := range doc.Links {
		all = append(all, strings.TrimPrefix(link.URL, "http://h"))
	}
	return strings.Join(all, " ")
}

func TestLinks(t *testing.T) {
	for body, want := range map[string]string{
		`<a href=y></a><base target=t><base href="/f/"><base href="/g/"><a href="x">`:                                                  "/f/x /f/y",
		`<base href="/f/"><a href="#x">`:                                                                                               "/f/",
		`<base href="ftp://o/"><a href=x><a href="http://h/y">`:                                                                        "/y",
		`<base href="javascript:0"><a href=x>`:                                                                                         "/a/b/x",
		"<a href=' /x\ny '><a href='?é'><a href='?%C3%A9'><a href=/100%><a href=\\z>":                                                  "/100% /a/b/c?%C3%A9 /xy /z",
		`<a href="/x #y"><a href=" #z">`:                                                                                               "/x%20",
		`<A HREF="/x?a=1&amp;b=2&copy=3" href=/no>`:                                                                                    "/x?a=1&b=2&copy=3",
		`<a href=""><a href><a href=c><a href=#x><a>`:                                                                                  "",
		`<a href=mailto:x@h><a href="javascript:0"><a href="http://[">`:                                                                "",
		`<area href=/1><frame src=/2><iframe src=/3><a href=/no></iframe><iframe src="">`:                                              "/1 /2 /3",
		`<base href="/n/"><meta http-equiv=Refresh content="0; url=t">`:                                                                "/n/t",
		`<meta http-equiv=refresh content="1.5,URL = '/q'x">`:                                                                          "/q",
		`<meta http-equiv=refresh content="5"><meta http-equiv=refresh content="/x">`:                                                  "",
		`<noscript><a href=/1></noscript><template><a href=/no></div></template><a href=/2>`:                                           "/1 /2",
		`<template shadowrootmode=open><a href=/1></template>`:                                                                         "/1",
		`<!-- <a href=/no> --><script>"<a href=/no>"</script><textarea><a href=/no></textarea>`:                                        "",
		`<div hidden><a href=/1></div><link rel=next href=/no><img src=/no>`:                                                           "/1",
		`<svg><path/><p>hi</p><script>for(i=0;i<n;i++){}</script><a href=/real>`:                                                       "/real",
		`<svg><a xlink:href=/1 /><foreignObject><style><a href=/no></style></foreignObject><style><a href=/2>`:                         "/1 /2",
		`<a href=/cdn-cgi/l/email-protection#a1b2><a href="/cdn-cgi/content?id=1">`:                                                    "",
		`<a href="/x?utm_source=a"><a href="/x;jsessionid=1"><a href="c?sectok=1"><a href="//o/?gclid=1">`:                             "/x http://o/?gclid=1",
		`<?xml version="1.0"?><svg><title/><style/></svg><a href=/1>`:                                                                  "/1",
		"<script " + strings.Repeat("x ", hugeTag) + "><a href=/no></script><a href=/1 " + strings.Repeat("x ", 9000) + "><a href=/2>": "/1 /2",
		strings.Repeat("<div>", 5000) + "<a href=/1>":                                                                                  "/1",
	} {
		webtest.Equal(t, body[:min(len(body), 100)], targets(parseHTML(body)), want)
	}
}

func TestLinkTextAndAnchors(t *testing.T) {
	doc := parseHTML(`<a href="/x#b" rel=" NoFollow  ugc"> </a><a href="../../x#%C3%A9"> one <b>two</b>
		</a><a href=/x#b>three</a><a href=/x#TOP></a><a href=/x#></a><a href="/x#:~:text=q"></a><a href="/x#c:~:text=q"></a>
		<a href=/x#!/r></a><a href=/x#/r></a><a href=/y><img alt=" pic "><a href=/z>` + strings.Repeat("é", 300) + `</a>
		<a href=#own></a><a href=c#own2></a><a name=old></a><p ID="é"><i id="a%20b"><input name=no><template><p id=no></template>`)
	webtest.Equal(t, "links", doc.Links, []Link{
		{URL: "http://h/x", Text: "one two", Rel: "nofollow ugc", Anchors: []string{"b", "c", "é"}},
		{URL: "http://h/y", Text: "pic"},
		{URL: "http://h/z", Text: strings.Repeat("é", 100)},
	})
	webtest.Equal(t, "a forge's ids", parseHTML(`<p id=user-content-usage>`).IDs, []string{"usage", "user-content-usage"})
	webtest.Equal(t, "reopened and folded away", parseHTML(`<p><a href=/1><p>one</a><ul style=display:none><a href=/2>two</a>`).Links,
		[]Link{{URL: "http://h/1", Text: "one"}, {URL: "http://h/2", Text: "two"}})
	webtest.Equal(t, "own anchors", doc.OwnAnchors, []string{"own", "own2"})
	webtest.Equal(t, "ids", doc.IDs, []string{"a b", "a%20b", "old", "é"})
}

func TestAssets(t *testing.T) {
	body := `<img src=/1 srcset="/2 1x,
		/3,x 2x,/4, data:image/png;base64,AA 3x"><link rel=preconnect href=//o><link rel=preload href=/no>
		<link rel="Shortcut Icon" href=/5><script src=/6></script><video poster=/7><source src=/8></video>
		<input type=image src=/9><input src=/no><img src="">`
	webtest.Equal(t, "assets", strings.ReplaceAll(strings.Join(parseHTML(body).Assets, " "), "http://h", ""), "/1 /2 /3,x /4 /5 /6 /7 /8 /9")
	webtest.Equal(t, "unasked", webtest.Must(NewParser().Parse(htmlSource(body), Options{})).Assets, nil)
}

func TestAssetsInStylesAndLazyImages(t *testing.T) {
	const css = `@import "/1"; @import URL( '/2' ) print; @namespace s url(/no); /* url(/no) */
a { content: "url(/no)"; background: url(/\33 x\)), url(data:,no), url(#no), url(), my-url(/no) }`
	assets := func(doc *Document) string { return strings.ReplaceAll(strings.Join(doc.Assets, " "), "http://h", "") }
	webtest.Equal(t, "a style sheet", assets(webtest.Must(NewParser().Parse(Source{Key: pageKey, ContentType: typeCSS, Body: []byte(css)}, Options{Assets: true}))), "/1 /2 /3x)")
	webtest.Equal(t, "a page", assets(parseHTML(`<style>`+css+`</style><body background=/4><p style="background:url(&quot;/5&quot;)">
<meta property=og:image content=/6><img data-src=/7 data-srcset="/8 2x"><svg><use href=/9#icon /><use href=#no /></svg>`)), "/1 /2 /3x) /4 /5 /6 /7 /8 /9")
}

func TestText(t *testing.T) {
	for body, want := range map[string]string{
		"<title>T</title><p>a\r\n b</p><p>c<b>d</b>e<br>f&nbsp;&amp; ©":                                                "T a b cde f & ©",
		`<script nonce=1>x</script><style>y</style><input type=hidden value=z>a`:                                       "a",
		`<noscript><b>a</b></noscript><template>x</template><iframe>x</iframe>`:                                        "a",
		`a<div hidden><div>x</div>x</div>b`:                                                                            "ab",
		`<ul><li hidden>x<li>a</ul><p hidden>x<p>b<table><td hidden>x<td>c`:                                            "a b c",
		`<svg><title>x</title><text><![CDATA[a]]></text></svg> 1 <2 &lt; <!--x-->`:                                     "a 1 <2 <",
		`<ul><li hidden><span>x<li>a</ul><p hidden><b>x<div>b</div>`:                                                   "a b",
		`<table hidden>a<td>x</table><p><i hidden>x<p>x</i>b`:                                                          "a b",
		`<svg>x<desc>x</desc><defs><text>x</text></defs><text>a</text><text display=none>x</text><text>b</text></svg>`: "a b",
		`<math>x<semantics><mi>a</mi><annotation>x</annotation></semantics></math>`:                                    "a",
		`<dialog>x</dialog><dialog open>a</dialog><p popover>x</p><details>b</details><ruby>c<rp>x</rp></ruby>`:        "a b c",
		`<i style="color:red; DISPLAY : None !important; display:block">x</i><i hidden style=display:inline>a</i>`:     "a",
		`<i style="display:none;display:inline">a</i><i style="/*;display:none;*/content:';display:none;'">b</i>`:      "ab",
		`<p style=visibility:hidden>x<i style=visibility:visible>a</i>`:                                                "a",
		`<body hidden style=display:none>a`:                                                                            "a",
		"a\x00b</p>c":                                                                                                  "ab c",
	} {
		webtest.Equal(t, body, Text(typeHTML, []byte(body)), want)
	}
	webtest.Equal(t, "plain", Text("text/plain", []byte(" <a>\n b ")), "<a> b")
	webtest.Equal(t, "image", webtest.Must(NewParser().Parse(Source{Key: pageKey, ContentType: "image/svg+xml", Body: []byte("<a href=/x>y")}, Options{Assets: true})), &Document{})
	webtest.Equal(t, "title", parseHTML(`<svg><title>x</title></svg><title> A &amp; <b> </title><title>y</title>`).Title, "A & <b>")
	webtest.Equal(t, "XHTML", Text("Application/XHTML+XML; charset=utf-8", []byte(`<script src="x"/><p><![CDATA[a<b]]></p>`)), "a<b")
}

func TestCharsets(t *testing.T) {
	padding := "<!--" + strings.Repeat(" ", 2000) + "-->"
	utf16 := webtest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("<title>Да</title>"))
	for _, c := range []struct{ contentType, body, want string }{
		{typeHTML, "<meta charset=windows-1251><title>\xc4\xe0</title>", "Да"},
		{typeHTML, padding + "<meta charset=windows-1251><title>\xc4\xe0</title>", "Äà"},
		{typeHTML, "<meta charset=utf-16><title>Да\xe9</title>", "Да\ufffd"},
		{typeHTML, "<!-- <meta charset=utf-8> --><title>caf\xe9</title>", "café"},
		{typeHTML, "<title>Да</title>" + padding + "\xe9", "Да \ufffd"},
		{typeHTML, "<meta charset=latin1><title>é</title>", "Ã©"},
		{"text/html; charset=nonsense", "<meta charset=windows-1251>\xc4\xe0", "Да"},
		{typePlain, "<meta charset=koi8-r>Да", "<meta charset=koi8-r>Да"},
		{typePlain, "caf\xe9", "café"},
		{"text/html; charset=KOI8-R", "<meta charset=windows-1251><title>\xe4\xc1</title>", "Да"},
		{typeXHTML, "<?xml version='1.0' encoding='windows-1251'?><title>\xc4\xe0</title>", "Да"},
		{"text/html; charset=latin1", "\ufeff<title>Да</title>", "Да"},
		{typeHTML, utf16, "Да"},
		{typeHTML, padding + "<title>Да</title>", "Да"},
		{typeHTML, "<meta charset=utf-16><title>Да</title>", "Да"},
		{typeHTML, "<title>caf\xe9</title>", "café"},
		{"text/html; charset=utf-8", "<title>caf\xe9</title>", "caf\ufffd"},
	} {
		webtest.Equal(t, c.body, Text(c.contentType, []byte(c.body)), c.want)
	}
	webtest.Equal(t, "a query is in its page's encoding",
		targets(parseHTML("<meta charset=windows-1251><a href='/\xc4?\xc4&#233;'>")), "/%D0%94?%C4%26%23233%3B")
}

func TestParameterOptions(t *testing.T) {
	src := Source{Key: "http://h/?utm_id=1", ContentType: typeHTML, Body: []byte(`<a href=#own><a href="/x?gclid=1&sort=2">`)}
	for want, options := range map[string]Options{
		"/x?sort=2": {}, "/x": {DropParams: []string{"sort"}}, "/x?gclid=1&sort=2": {KeepParams: true},
	} {
		webtest.Equal(t, "links", targets(webtest.Must(NewParser().Parse(src, options))), want)
	}
}

func TestWhatIsTooLongToStore(t *testing.T) {
	fits, tooLong := "/"+strings.Repeat("中", 3000), "/"+strings.Repeat("中", 3700)
	doc := parseHTML(fmt.Sprintf(`<a href=%s><a href="%s#%[2]s"><img src=%[1]s><link rel=canonical href=%[2]s>`, fits, tooLong))
	webtest.Equal(t, "links", targets(doc), "/"+strings.Repeat("%E4%B8%AD", 3000))
	webtest.Equal(t, "the rest", len(doc.Assets)+len(doc.Canonical)+len(doc.Malformed), 0)

	doc = parseHTML(fmt.Sprintf(`<a href=#a%s id=a%[1]s>`, tooLong))
	webtest.Equal(t, "a long anchor still holds", doc.OwnAnchors, doc.IDs)
	webtest.Equal(t, "its length", len(doc.IDs[0]) <= maxAnchor, true)
}

func TestLinkLimits(t *testing.T) {
	var body []byte
	for i := range MaxLinks {
		body = fmt.Appendf(body, "<a href=%d>", i)
	}
	webtest.Equal(t, "links at the limit", len(parseHTML(string(body)).Links), MaxLinks)
	_, err := NewParser().Parse(Source{Key: pageKey, ContentType: typeHTML, Body: append(body, "<a href=x>"...)}, Options{})
	webtest.ErrorHas(t, err, "limit of 250000")
	_, err = NewParser().Parse(Source{Key: "http://h/" + strings.Repeat("d", 4000) + "/", ContentType: typeHTML, Body: body[:len(body)/10]}, Options{})
	webtest.ErrorHas(t, err, "limit of 64MiB")
}

func TestSimilarity(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := func(n int) (text string) {
		for range n {
			text += fmt.Sprintf("w%d ", random.IntN(5000))
		}
		return text
	}
	characters := func(n int) (text string) {
		for range n {
			text += string(rune(0x4e00 + random.IntN(3000)))
		}
		return text
	}
	menu, article, chinese := words(2000), words(600), characters(600)
	check := func(name, a, b string, alike bool) {
		x, y := parseHTML(a), parseHTML(b)
		share, distance := x.Sketch.Similarity(&y.Sketch), bits.OnesCount64(x.Simhash^y.Simhash)
		if alike && (share < 0.85 || distance > 8) || !alike && (share > 0.15 || distance < 16) {
			t.Errorf("%s: similarity %.2f, simhash distance %d", name, share, distance)
		}
	}
	check("a small edit", article, "new words "+strings.ToUpper(article), true)
	check("a small edit without spaces", chinese, "新"+chinese, true)
	check("another menu", "<nav>"+menu+"</nav>"+article, article, true)
	for _, frame := range []string{"<nav>%s</nav>", "<footer><p>%s</footer>", "<div role=navigation>%s</div>", `<div class="x footer">%s</div>`, "<a href=/>%s</a>", "<p>%s</p><main>"} {
		shared := fmt.Sprintf(frame, menu)
		check(frame, shared+words(40), shared+words(40), false)
	}
	check("only links", "<nav>"+menu+"</nav><a href=/>"+words(40), "<nav>"+menu+"</nav><a href=/>"+words(40), false)
	check("only menus", "<nav>"+menu, "<nav>"+menu, true)
	webtest.Equal(t, "SketchOf", SketchOf(article), parseHTML(article).Sketch)
	webtest.Equal(t, "no words", parseHTML("<p>.</p>").Sketch, Sketch{})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`<title>t</title><base href=/b/><a href="x#y" rel=a>é<img alt=z srcset="a 1x, b"></a><p id=q hidden>`), false)
	f.Add([]byte("<meta charset=shift_jis><svg><![CDATA[x]]><a href='?\x83\x41'/></svg><template><a href=1>"), true)
	f.Add([]byte("<table><td><div>a 12 <b>b<pre> 3\r\n<i>c</b></table><style>a{b:url(c)}</style><p>© 2020"), false)
	shared, selectors := NewParser(), webtest.Must(Compile([]string{"div"}, []string{"i"}, []string{`\d+ ?b?`}, []string{"a=p"}))
	f.Fuzz(func(t *testing.T, body []byte, xhtml bool) {
		contentType := map[bool]string{false: typeHTML, true: typeXHTML}[xhtml]
		doc := webtest.Must(shared.Parse(Source{Key: pageKey, ContentType: contentType, Body: body}, Options{Assets: true}))
		webtest.Equal(t, "with a cold cache", webtest.Must(NewParser().Parse(Source{Key: pageKey, ContentType: contentType, Body: body}, Options{Assets: true})), doc)
		src := Source{Key: pageKey, ContentType: contentType, Body: body}
		main, _ := Blocks(src, selectors)
		selected := webtest.Must(shared.Parse(src, Options{Occurrences: true, Selectors: selectors}))
		webtest.Equal(t, "main hash", selected.Main, sha256.Sum256([]byte(strings.Join(main, "\n"))))
		webtest.Equal(t, "links with selectors", selected.Links, doc.Links)
		if markup := MainHTML(src, selectors); !utf8.Valid(markup) || markup == nil && !isBlank([]byte(strings.Join(main, ""))) {
			t.Errorf("MainHTML %q for %q", markup, main)
		}
		text := Text(contentType, body)
		webtest.Equal(t, "text hash", doc.Text, sha256.Sum256([]byte(text)))
		if !utf8.ValidString(text+doc.Title) || strings.Contains(" "+text+" ", "  ") && text != "" {
			t.Errorf("text %q, title %q", text, doc.Title)
		}
		for i, link := range doc.Links {
			if link.URL == pageKey || !urlkey.IsAbsolute(link.URL) || strings.Contains(link.URL, "#") ||
				i > 0 && doc.Links[i-1].URL >= link.URL || !slices.IsSorted(link.Anchors) || len(link.Text) > maxLinkText {
				t.Errorf("link %d: %+v", i, link)
			}
		}
	})
}
