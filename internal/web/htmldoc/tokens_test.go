package htmldoc

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"example.com/percolator/internal/web/internal/webtest"
)

// FuzzTokens holds the bypass to the tokens of a tokenizer that is fed everything.
func FuzzTokens(f *testing.F) {
	f.Add([]byte(`<a b=">"><a b=">"x>&lt;&amp<a b=&lt>a < b<<!--<a b=">">--><title><a b=">">&lt;</title><title></title>&#x41<`))
	f.Add([]byte("<!doctype><![CDATA[<p>]]><p>\r\n&notit;</p></><p/><script><!--<script></script></script><plaintext></p>"))
	f.Add([]byte("<p " + strings.Repeat("a=> ", 2000) + "<p>" + strings.Repeat("&amp;", 2000) + "<p><p"))
	clean := strings.NewReplacer("\r", "", "\n", "") // the bypass leaves line ends as they are
	var bypassing tokens
	f.Fuzz(func(t *testing.T, body []byte) {
		var want strings.Builder
		tokenizer := html.NewTokenizer(bytes.NewReader(body))
		for tokenizer.Next() != html.ErrorToken {
			switch token := tokenizer.Token(); token.Type {
			case html.TextToken:
				fmt.Fprintf(&want, "‹%s›", token.Data)
			case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
				fmt.Fprintf(&want, "«%s %v %v %q»", token.Data, token.Type == html.EndTagToken, token.Type == html.SelfClosingTagToken, token.Attr)
				if token.Data == "noscript" {
					tokenizer.NextIsNotRawText()
				}
			}
		}
		for range 2 { // all is known the second time
			var got strings.Builder
			bypassing.reset(body)
			for tag, text := bypassing.next(false); tag != nil || text != nil; tag, text = bypassing.next(false) {
				if tag == nil {
					fmt.Fprintf(&got, "‹%s›", text)
				} else {
					fmt.Fprintf(&got, "«%s %v %v %q»", tag.name, tag.isEnd, tag.selfClosing, tag.attributes)
					bypassing.inRawText = tag.opensRawText()
				}
			}
			webtest.Equal(t, "tokens", clean.Replace(got.String()), clean.Replace(want.String()))
		}
	})
}

func TestKnownTagsAreBounded(t *testing.T) {
	var body []byte
	for i := range 30_000 {
		body = fmt.Appendf(body, "<p id=%d>&lt;%[1]d", i)
	}
	var all tokens
	all.reset(body)
	count := 0
	for tag, text := all.next(false); tag != nil || text != nil; tag, text = all.next(false) {
		count++
	}
	if kept := len(all.known.tags) + len(all.known.texts); count != 60_000 || kept > 30_000 {
		t.Errorf("%d tokens, of which %d are remembered", count, kept)
	}
}
