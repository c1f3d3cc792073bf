package htmldoc

import (
	"crypto/sha256"
	"strings"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

// joinedBlocks returns the blocks of a page with "|" between them, and checks the hashes against them.
func joinedBlocks(t *testing.T, src Source, sel *Selectors) [2]string {
	t.Helper()
	main, template := Blocks(src, sel)
	doc := webtest.Must(NewParser().Parse(src, Options{Selectors: sel}))
	webtest.Equal(t, "Main", doc.Main, sha256.Sum256([]byte(strings.Join(main, "\n"))))
	webtest.Equal(t, "Template", doc.Template, sha256.Sum256([]byte(strings.Join(template, "\n"))))
	return [2]string{strings.Join(main, "|"), strings.Join(template, "|")}
}

func TestMainContent(t *testing.T) {
	for body, want := range map[string][2]string{
		`<title>T</title><nav>n</nav><p>before<main><h1>a</h1>b</main>after`:             {"a|b", "n|before|after"},
		`<header>h</header><p>a<aside>s</aside>b<footer>2024-01-01</footer>`:             {"a|b", "h|s|2024-01-01"},
		`<div class=sidebar><div role=main>a<nav>n</nav><header>b</header></div>s</div>`: {"a|b", "n|s"},
		`<main hidden>x</main><p>a`: {"a", ""},
		`<main></main><p>t`:         {"", "t"},
		`<article><header>a</header><blockquote><footer>b</footer></blockquote><footer>f`:    {"a|b", "f"},
		`<div class=navheader>n</div><ol class="x Breadcrumbs"><li>c</ol>a<div id=footer>f`:  {"a", "n|c|f"},
		`<div class=related>r</div><div class=has-sidebar>a</div><div class=site_footer>f`:   {"a", "r|f"},
		`<main><div class=menu>a</div><section id=navigation>b</section><div class=header>c`: {"a|b|c", ""},
		`<table><tr class=header><td class=header>a</table>`:                                 {"a", ""},
		`<main>a<aside class="footnote brackets" role=note>b</aside>`:                        {"a|b", ""},
		`<h1>a<a class=headerlink href=#a>¶</a></h1>`:                                        {"a", "¶"},
		`<p>a<p><small>This page last modified on <a href=/>2022-06-15</a></small><p>© 2022`: {"a", "This page last modified on 2022-06-15|© 2022"},
		`<p>a<p>Copyright law changed in 1976.`:                                              {"a|Copyright law changed in 1976.", ""},
		`<main><p>a<p>Last updated 2022`:                                                     {"a|Last updated 2022", ""},
	} {
		webtest.Equal(t, body, joinedBlocks(t, htmlSource(body), nil), want)
	}
}

func TestBlocks(t *testing.T) {
	for body, want := range map[string]string{
		"<h2> a\n <b>b</b>c </h2>d<br>e<ul><li>f<ul><li>g</ul></ul>":              "a bc|d e|f|g",
		"<table><tr><th>a<td><p>b</p></td></tr><tr><td>c<td>d</table>e":           "a\tb|c\td|e",
		"a<pre>\nif x:  \r\n    <b>y</b>  = 1\n\n<i>\t</i>z<br> &lt;</pre> b":     "a|if x:|    y  = 1|\tz| <|b",
		"<pre><span class=x>1</span><span hidden>x</span>  a</pre><pre>  b</pre>": "1  a|  b",
	} {
		webtest.Equal(t, body, joinedBlocks(t, htmlSource(body), nil)[0], want)
	}
	plain := Source{ContentType: typePlain, Body: []byte("a\r\n  <b>\n\n© 2020\n")}
	webtest.Equal(t, "plain text", joinedBlocks(t, plain, nil), [2]string{"a|  <b>|© 2020", ""})
	webtest.Equal(t, "words", parseHTML("<title>x</title><nav>x</nav><p>it's <b>t</b>wo<p>中文 a").Words, 5)
}

func TestSelectors(t *testing.T) {
	const body = `<html lang=en><title>T</title><body class=shop><main><p>m</main><nav><div id=c><h1>Tea <span class=ad>buy</span></h1>
		<p>Seen <b>12</b> times today<p class=price data-cents=450>4.50 <i hidden>x</i><b>€</b><p>Seen 1 times<aside>s</aside></div></nav>
		<a href="mailto:a@h" hidden>mail</a><script type=application/ld+json>{"a": 1}</script>`
	sel := webtest.Must(Compile([]string{"body.shop #c", "#none"}, []string{".ad, .none", "table"}, []string{`Seen \d+ times`, "never"},
		[]string{"price=.price", "cents = .price@Data-Cents", `mail=a[href="mailto:a@h"]`, "data=script", "lang=html@lang", "no=.none", "neither=h1@id"}))
	webtest.Equal(t, "blocks", joinedBlocks(t, htmlSource(body), sel), [2]string{"Tea|today|4.50 €", "m|buy|s|Seen 12 times|Seen 1 times"})
	doc := webtest.Must(NewParser().Parse(htmlSource(body), Options{Selectors: sel}))
	webtest.Equal(t, "fields", doc.Fields, []Field{{"price", "4.50 €"}, {"cents", "450"}, {"mail", "mail"}, {"data", `{"a": 1}`}, {"lang", "en"}})
	webtest.Equal(t, "unmatched", doc.Unmatched, []string{"#none", "neither=h1@id", "never", "no=.none", "table"})
	webtest.Equal(t, "text", doc.Text, parseHTML(body).Text)
	webtest.Equal(t, "HTML", strings.Join(strings.Fields(string(MainHTML(htmlSource(body), sel))), " "),
		`<div id="c"><h1>Tea </h1> <p> today</p><p class="price" data-cents="450">4.50 <b>€</b></p> </div>`)

	sel = webtest.Must(Compile([]string{"#none"}, nil, nil, nil))
	webtest.Equal(t, "no match", joinedBlocks(t, htmlSource(body), sel), joinedBlocks(t, htmlSource(body), nil))
}

func TestCompileNamesTheCause(t *testing.T) {
	for want, flags := range map[string][4][]string{
		`--main "div[": not a CSS selector`: {{"div["}},
		`--noise " ": the CSS selector is`:  {1: {" "}},
		`--noise-text "(": error parsing`:   {2: {"("}},
		`--field ".price": expected NAME=`:  {3: {".price"}},
		`--field "a[x=y]": expected NAME=`:  {3: {"a[x=y]"}},
		`--field "a=b@": not a CSS`:         {3: {"a=b@"}},
		`the name "a" is given twice`:       {3: {"a=b", "a=i"}},
	} {
		_, err := Compile(flags[0], flags[1], flags[2], flags[3])
		webtest.ErrorHas(t, err, want)
	}
	webtest.Equal(t, "none", webtest.Must(Compile(nil, nil, nil, nil)), nil)
}

func TestMainHTML(t *testing.T) {
	for body, want := range map[string]string{
		`<title>T</title><nav>n</nav><main><p>a &lt; b<img src=i><script>x</script><p hidden>x</main>`: `<main><p>a &lt; b<img src="i"></p></main>`,
		"<meta charset=latin1><base href=/d/><pre>\n  caf\xe9</pre><noscript><b>a</b></noscript>":      "<base href=\"http://h/d/\"><pre>\n  café</pre><b>a</b>",
		`<p>a</p><p><i>Last modified <a href=/x>2020</a></i></p>`:                                      `<p>a</p>`,
		`<nav>n</nav><div> </div>`: ``,
	} {
		webtest.Equal(t, body, string(MainHTML(htmlSource(body), nil)), want)
	}
}
