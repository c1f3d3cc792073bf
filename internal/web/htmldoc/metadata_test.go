package htmldoc

import (
	"net/http"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

func TestMetadata(t *testing.T) {
	src := htmlSource(`<html LANG=" de-AT "><base href=/b/><meta name=Description content=" one
		two "><meta name=description content=no><link rel=Canonical href="c#x"><link rel=canonical href=/no>
		<link rel=alternate hreflang=fr href=/fr><link rel=alternate href=/feed><template><h1>no</h1><img></template>
		<script></script><script type=module src=m></script><script type=application/ld+json></script>
		<h1><img alt=Logo></h1><h1>no</h1><img src=a><img src=b alt="">`)
	src.Header = http.Header{"Link": {`<en>; title="a, <b>; rel=canonical"; rel="alternate"; hreflang=en, </fr>;rel=alternate;hreflang="fr"`}}
	doc := webtest.Must(NewParser().Parse(src, Options{}))
	webtest.Equal(t, "labels", []string{doc.Lang, doc.Description, doc.Canonical, doc.H1}, []string{"de-AT", "one two", "http://h/b/c", "Logo"})
	webtest.Equal(t, "hreflang", doc.Hreflang, []Alternate{{"en", "http://h/a/b/en"}, {"fr", "http://h/fr"}})
	webtest.Equal(t, "counts", []int{doc.Scripts, doc.ImagesWithoutAlt}, []int{2, 1})

	pdf := Source{pageKey, "application/pdf", http.Header{"Link": {`</no>; rel=canonical; anchor="/o", </p>; REL=canonical`}, "X-Robots-Tag": {"noindex"}}, nil}
	webtest.Equal(t, "a PDF", webtest.Must(NewParser().Parse(pdf, Options{})), &Document{Canonical: "http://h/p", NoIndex: true})
}

func TestRefreshHeader(t *testing.T) {
	for value, want := range map[string]string{"0; url=next": "/a/b/next", "5,'/é'": "/%C3%A9", "30": ""} {
		src := htmlSource(`<base href=/other/>`)
		src.Header = http.Header{"Refresh": {value}}
		webtest.Equal(t, value, targets(webtest.Must(NewParser().Parse(src, Options{}))), want)
	}
}

func TestRobotsDirectives(t *testing.T) {
	for directives, want := range map[string][2]bool{
		"NOINDEX,nofollow":                  {true, true},
		"noindex nofollow":                  {true, true},
		"none":                              {true, true},
		"all, max-image-preview: none":      {},
		"max-snippet:20, nofollow":          {false, true},
		"googlebot: noindex, nofollow":      {},
		"other: none, Percolator: nofollow": {false, true},
		"unavailable_after: Fri, 25 Jun 2100 15:00:00 GMT, noindex": {true, false},
	} {
		header := webtest.Must(NewParser().Parse(Source{Key: pageKey, Header: http.Header{"X-Robots-Tag": {directives}}}, Options{}))
		webtest.Equal(t, "header "+directives, [2]bool{header.NoIndex, header.NoFollow}, want)
		meta := parseHTML(`<meta name=googlebot content=none><meta name=ROBOTS content="` + directives + `">`)
		webtest.Equal(t, "meta "+directives, [2]bool{meta.NoIndex, meta.NoFollow}, want)
	}
}

func TestNoFollowNeedsEveryLink(t *testing.T) {
	doc := parseHTML(`<a href=/1 rel="ugc NoFollow"><a href=../../1 rel=nofollow><a href=/2 rel=nofollow><a href=/2#x><a href=/3 rel=nofollow><a href=//h/3>`)
	webtest.Equal(t, "nofollow", []bool{doc.Links[0].NoFollow, doc.Links[1].NoFollow, doc.Links[2].NoFollow}, []bool{true, false, false})
}

func TestMalformedAndInsecure(t *testing.T) {
	src := htmlSource(`<a href=" http://a b/#x"><a href="https://"><a href=//h:x><a href=mailto:[><a href=""><a href=http://o/link>
		<img src=HTTP://o/1 srcset="http://o/2 2x"><iframe src=http://o/3></iframe><script src=//o/no></script><link rel=canonical href=http://o/no>`)
	plain := webtest.Must(NewParser().Parse(src, Options{Assets: true}))
	webtest.Equal(t, "malformed", plain.Malformed, []string{"//h:x", "http://a b/", "https://"})
	webtest.Equal(t, "on an http page", plain.Insecure, nil)
	src.Key = "https://h/"
	webtest.Equal(t, "insecure", webtest.Must(NewParser().Parse(src, Options{})).Insecure, []string{"http://o/1", "http://o/2", "http://o/3"})
}

func TestOccurrences(t *testing.T) {
	src := htmlSource("\ufeff<link rel=canonical href=/c>\r\né <a href='/x#%C3%A9'>one</a><a\nhref=/x><img src=/i alt=two></a>\r<img src=/i>\n" +
		`<a href=mailto:a@h>no</a><a href="http://[">bad</a><a href=#own></a>` + "<style>\r\n\r\n a{b:url(/s)}</style>")
	src.Header = http.Header{"Link": {"</fr>; rel=alternate; hreflang=fr"}}
	webtest.Equal(t, "occurrences", webtest.Must(NewParser().Parse(src, Options{Occurrences: true})).Occurrences, []Occurrence{
		{KindCanonical, "http://h/c", "", "/c", "", 1, 1},
		{KindLink, "http://h/x", "é", "/x#%C3%A9", "one", 2, 3},
		{KindLink, "http://h/x", "", "/x", "two", 2, 30},
		{KindAsset, "http://h/i", "", "/i", "two", 3, 9},
		{KindImageWithoutAlt, "http://h/i", "", "/i", "", 4, 1},
		{KindAsset, "http://h/i", "", "/i", "", 4, 1},
		{KindMalformed, "", "", "http://[", "bad", 5, 26},
		{KindLink, pageKey, "own", "#own", "", 5, 52},
		{KindAsset, "http://h/s", "", "/s", "", 7, 6},
		{KindHreflang, "http://h/fr", "", "http://h/fr", "fr", 0, 0},
	})
	webtest.Equal(t, "unasked", webtest.Must(NewParser().Parse(src, Options{})).Occurrences, nil)
}

func TestDocumentOutlivesItsBody(t *testing.T) {
	const body = `<title>t</title><h1 id=i>h</h1><a href="http://o/x#a" rel=r>text</a><img src=http://o/i><a href="http://[">`
	src, options := htmlSource(body), Options{Assets: true, Occurrences: true}
	doc := webtest.Must(NewParser().Parse(src, options))
	clear(src.Body)
	parseHTML(`<title>other</title><a href=/other#b id=other>other</a>`)
	webtest.Equal(t, "document", doc, webtest.Must(NewParser().Parse(htmlSource(body), options)))
}
