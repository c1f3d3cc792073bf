package web

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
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
		"plain":      urlset,
		"blank line": "\ufeff\r\n\n " + urlset,
		"gzip":       encode("gzip", urlset),
		"UTF-16":     must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(urlset, "UTF-8", "UTF-16", 1))),
		"Latin-1":    strings.NewReplacer("UTF-8", "ISO-8859-1", "é", "\xe9").Replace(urlset),
		"text":       "http://h/a\r\n\r\nhttp://h/é?a=1&b=2&c\r\n",
	} {
		got, isSitemap, err := ParseSitemap(sitemapKey, []byte(body))
		if !isSitemap || err != nil {
			t.Errorf("%s: %v, %v", name, isSitemap, err)
		}
		equal(t, name, got, Sitemap{Pages: []string{"http://h/%C3%A9?a=1&b=2&c", "http://h/a"}})
	}
	index, _, _ := ParseSitemap(sitemapKey, []byte(`<s:sitemapindex><s:sitemap><s:loc>http://h/1.xml</s:loc></s:sitemap></s:sitemapindex>`))
	equal(t, "index", index, Sitemap{Sitemaps: []string{"http://h/1.xml"}})
}

func TestNotSitemaps(t *testing.T) {
	for _, body := range []string{"", "<!DOCTYPE html><urlset>", "<html><urlset>", "<rss></rss>", "\x1f\x8bx", encode("gzip", "tar"), "http://h/ is good", "http://h/\nwords"} {
		if _, isSitemap, err := ParseSitemap(sitemapKey, []byte(body)); isSitemap || err != nil {
			t.Errorf("%q: %v, %v", body, isSitemap, err)
		}
	}
}

func TestDamagedSitemapsGiveNoEntries(t *testing.T) {
	for want, body := range map[string]string{
		"cut short":       strings.TrimSuffix(urlset, "</urlset>"),
		"limit of 500000": strings.Repeat("http://h/\n", maxSitemapEntries+1),
		"limit of 64MiB":  encode("gzip", "http://h/"+strings.Repeat("\n"+strings.Repeat(" ", 1023), 65<<10)),
	} {
		got, isSitemap, err := ParseSitemap(sitemapKey, []byte(body))
		errorHas(t, err, want)
		if !isSitemap || got.Pages != nil {
			t.Errorf("%s: %v, %d pages", want, isSitemap, len(got.Pages))
		}
	}
}

func FuzzSitemap(f *testing.F) {
	for _, body := range []string{urlset, encode("gzip", urlset), "http://h/a\nhttp://h/b"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got, isSitemap, err := ParseSitemap(sitemapKey, body)
		keys := slices.Concat(got.Pages, got.Sitemaps)
		if len(keys) > 0 && (!isSitemap || err != nil) || !slices.IsSorted(keys) ||
			slices.ContainsFunc(keys, func(key string) bool { return !isAbsolute(key) }) {
			t.Errorf("%v, %v, %v", got, isSitemap, err)
		}
	})
}
