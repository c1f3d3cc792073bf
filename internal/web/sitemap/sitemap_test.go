package sitemap

import (
	"compress/gzip"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/percolator/internal/web/internal/webtest"
	"example.com/percolator/internal/web/urlkey"
)

const (
	sitemapKey = "http://h/sitemap.xml"
	urlset     = `<?xml version="1.0" encoding="UTF-8"?><?xml-stylesheet href="s"?><!-- c -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><lastmod>2020</lastmod><loc>
  http://h/é?a=1&amp;b=2&c </loc><image:image><image:loc>http://h/no</image:loc></image:image></url>
<url><loc><![CDATA[http://h/a]]></loc></url><url><loc>/a</loc></url><url><loc/></url><url><loc>ftp://h/</loc></url></urlset>`
)

func TestSitemapForms(t *testing.T) {
	for name, body := range map[string]string{
		"plain":       urlset,
		"blank line":  "\ufeff\r\n\n " + urlset,
		"gzip":        gzipped(urlset),
		"UTF-16":      webtest.Must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(urlset, "UTF-8", "UTF-16", 1))),
		"Latin-1":     strings.NewReplacer("UTF-8", "ISO-8859-1", "é", "\xe9").Replace(urlset),
		"untidy text": "# pages\rURL\r http://h/a\u00a0\rhttp://h/é?a=1&b=2&c",
		"capitals":    strings.NewReplacer("urlset", "URLSET", "loc>", "Loc>").Replace(urlset),
		"RSS": `<rss><channel><link>/no</link><image><link>/no</link></image><item><description>a<br>b</description><link>/a</link></item>
<item><atom:link href="/no"/><link>http://h/é?a=1&amp;b=2&amp;c</link></item></channel></rss>`,
		"RSS 1.0": `<rdf:RDF><channel><link>/no</link></channel><item><link>/a</link></item><item><link>/é?a=1&b=2&c</link></item></rdf:RDF>`,
		"Atom": `<feed><link href="/no"/><entry><link href="/no" rel="edit"/><link href="/a"/></entry>
<entry><link rel="alternate" href="/é?a=1&amp;b=2&amp;c"/></entry></feed>`,
		"a URL too long to store": strings.Replace(urlset, "ftp://h/", strings.Repeat("中", 3700), 1),
		"text":                    "http://h/a\r\n\r\nhttp://h/é?a=1&b=2&c\r\n",
	} {
		got, isSitemap, err := Parse(sitemapKey, []byte(body))
		if !isSitemap || err != nil {
			t.Errorf("%s: %v, %v", name, isSitemap, err)
		}
		webtest.Equal(t, name, got, Sitemap{Pages: []string{"http://h/%C3%A9?a=1&b=2&c", "http://h/a"}})
	}
	spaced, _, _ := Parse(sitemapKey, []byte("http://h/a b.html\nhttp://h/c"))
	webtest.Equal(t, "a space", spaced.Pages, []string{"http://h/a%20b.html", "http://h/c"})
	index, _, _ := Parse(sitemapKey, []byte(`<s:sitemapindex><s:sitemap><s:loc>http://h/1.xml</s:loc></s:sitemap></s:sitemapindex>`))
	webtest.Equal(t, "index", index, Sitemap{Sitemaps: []string{"http://h/1.xml"}})
}

func TestNotSitemaps(t *testing.T) {
	for _, body := range []string{"", "<!DOCTYPE html><urlset>", "<html><urlset>", "<svg></svg>", "\x1f\x8bx", gzipped("tar"), "http://h/ is good", "http://h/\nwords"} {
		if _, isSitemap, err := Parse(sitemapKey, []byte(body)); isSitemap || err != nil {
			t.Errorf("%q: %v, %v", body, isSitemap, err)
		}
	}
}

func TestDamagedSitemapsGiveNoEntries(t *testing.T) {
	for want, body := range map[string]string{
		"not UTF-8":       "http://h/caf\xe9",
		"cut short":       strings.TrimSuffix(urlset, "</urlset>"),
		"limit of 500000": strings.Repeat("http://h/\n", maxEntries+1),
		"limit of 64MiB":  gzipped("http://h/" + strings.Repeat("\n"+strings.Repeat(" ", 1023), 65<<10)),
	} {
		got, isSitemap, err := Parse(sitemapKey, []byte(body))
		webtest.ErrorHas(t, err, want)
		if !isSitemap || got.Pages != nil {
			t.Errorf("%s: %v, %d pages", want, isSitemap, len(got.Pages))
		}
	}
}

func FuzzSitemap(f *testing.F) {
	for _, body := range []string{urlset, gzipped(urlset), "http://h/a\nhttp://h/b"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got, isSitemap, err := Parse(sitemapKey, body)
		keys := slices.Concat(got.Pages, got.Sitemaps)
		if len(keys) > 0 && (!isSitemap || err != nil) || !slices.IsSorted(keys) ||
			slices.ContainsFunc(keys, func(key string) bool { return !urlkey.IsAbsolute(key) }) {
			t.Errorf("%v, %v, %v", got, isSitemap, err)
		}
	})
}

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	webtest.Must(w.Write([]byte(text)))
	_ = w.Close()
	return out.String()
}
