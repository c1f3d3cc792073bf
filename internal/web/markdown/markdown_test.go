package markdown

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

const key = "https://example.com/dir/page"

// withBackticks lets a raw string spell a backtick as an acute accent.
func withBackticks(s string) string { return strings.ReplaceAll(s, "´", "`") }

func TestConvert(t *testing.T) {
	for name, c := range map[string]struct{ html, want string }{
		"links are absolute, with their queries as written": {
			`<a href="../a (1)?q=x/y+z#b c">one</a> <a href="#top">two</a> <a href="mailto:a@b.c">three</a>`,
			`[one](https://example.com/a%20%281%29?q=x/y+z#b%20c) [two](https://example.com/dir/page#top) [three](mailto:a@b.c)`,
		},
		"a base counts":             {`<base href="https://other.test/x/"><img src="i.png" alt="a [b]">`, `![a \[b\]](https://other.test/x/i.png)`},
		"scripts and data are text": {`<a href=" javascript:go()">go</a> <img src="data:image/png;base64,AAAA" alt="logo">`, `go logo`},
		"markup in text stays text": {`<p># no &lt;script&gt; *heading*, max_wal_size, _x_`, `\# no &lt;script&gt; \*heading\*, max_wal_size, \_x_`},
		"code keeps its indentation": {
			"<div class=highlight-python><pre>if x:\n    <b>y</b>\n\n\n´´´</pre></div>", "´´´´python\nif x:\n    y\n\n\n´´´\n´´´´",
		},
		"code in a list":           {"<ol><li>Run<pre>a\n  b</pre><li>Stop</ol>", "1. Run\n   \n   ´´´\n   a\n     b\n   ´´´\n2. Stop"},
		"permalinks go":            {`<h2 id=a>Title<a href="#a">¶</a></h2><h2><a href="#b">Own</a></h2>`, "## Title\n\n## Own"},
		"headings leave lists":     {`<ul><li><h3>One</h3>text<li><h3>Two</h3></ul>`, "### One\n\ntext\n\n### Two"},
		"a card keeps its link":    {`<a href="/post"><h2>Post</h2><p>Teaser</p></a>`, "## [Post](https://example.com/post)\n\nTeaser"},
		"a layout table is blocks": {"<table><tr><td>1<td><pre>a\n b</pre></table>", "1\n\n´´´\na\n b\n´´´"},
		"a table": {
			"<table><caption>Sizes</caption><tr><th colspan=2>A<th>B<tr><td rowspan=2>x|y<td><ul><li>p<li>q</ul><td><pre>a|b\nc</pre><tr><td>2<td>3<td>4</table>",
			"Sizes\n\n| A |  | B | |\n| --- | --- | --- | --- |\n| x\\|y | - p<br>- q | ´a\\|b´<br>´c´ |\n|  | 2 | 3 | 4 |",
		},
	} {
		content, err := Convert(key, []byte(withBackticks(c.html)))
		if got, want := Join(content.Sections), withBackticks(c.want); got != want || err != nil {
			t.Errorf("%s: got %q (%v)\nwant %q", name, got, err, want)
		}
	}
}

func TestSections(t *testing.T) {
	content, err := Convert(key, []byte(`Lead<section id=s><h1>A <code>b</code></h1><p id=p>text</p><h2>None</h2></section>
		<a name=n></a><h2>Named</h2><pre># code</pre><h3><span id=i></span>Inner</h3><dl><dt>term<a href="#t">¶</a><dd>meaning</dl>`))
	var got []string
	for _, s := range content.Sections {
		got = append(got, fmt.Sprintf("%d %s #%s", s.Level, s.Heading, s.Fragment))
	}
	const want = `["0  #" "1 A b #s" "2 None #" "2 Named #n" "3 Inner #i"] ["term"] "Lead\nA b\ntext\nNone\nNamed\n# code\nInner\nterm\nmeaning" <nil>`
	if got := fmt.Sprintf("%q %q %q %v", got, content.Terms, content.Text, err); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestSpansAddLittle(t *testing.T) {
	source := "<table>" + strings.Repeat("<tr><td colspan=60000 rowspan=60000>a<td>b", 200)
	content, _ := Convert(key, []byte(source))
	if got := Join(content.Sections); len(got) > 10*len(source) || strings.Count(got, "b") != 200 {
		t.Errorf("%d bytes gave %d, with %d cells", len(source), len(got), strings.Count(got, "b"))
	}
}

func TestSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(100, 400).Draw(t, "limit")
		var blocks, whole, words []string
		line := func() string {
			var some []string
			for range rapid.SampledFrom([]int{1, 3, 12, 80}).Draw(t, "words") {
				some = append(some, fmt.Sprintf("é%d.", len(words)+len(some)))
			}
			words = append(words, some...)
			return strings.Join(some, " ")
		}
		for range rapid.IntRange(1, 8).Draw(t, "blocks") {
			block, lines := "", rapid.IntRange(1, 6).Draw(t, "lines")
			switch rapid.SampledFrom([]string{"text", "code", "table"}).Draw(t, "kind") {
			case "text":
				block = line()
			case "code":
				block = "```go\n"
				for range lines {
					block += "\t" + line() + "\n\n"
				}
				block += "```"
				whole = append(whole, block)
			case "table":
				block = "| h |\n| --- |"
				for range lines {
					whole = append(whole, "| "+line()+" |")
					block += "\n" + whole[len(whole)-1]
				}
			}
			blocks = append(blocks, block)
		}
		pieces := Split(strings.Join(blocks, "\n\n"), limit)
		for _, piece := range pieces {
			if len(piece) > limit || !utf8.ValidString(piece) || strings.Count(piece, "```")%2 != 0 {
				t.Fatalf("a bad piece: %q", piece)
			}
		}
		all := strings.Join(pieces, "\x00")
		for _, unit := range whole {
			if len(unit) <= limit && !strings.Contains(all, unit) {
				t.Fatalf("%q fits, and was split: %q", unit, pieces)
			}
		}
		for _, word := range words {
			var found bool
			if _, all, found = strings.Cut(all, word); !found {
				t.Fatalf("%s is lost or out of order: %q", word, pieces)
			}
		}
	})
}

func TestSplitWithoutSpaces(t *testing.T) {
	text := strings.Repeat("語", 1000)
	pieces := Split(text, 100)
	for _, piece := range pieces {
		if len(piece) > 100 || !utf8.ValidString(piece) {
			t.Errorf("a bad piece: %q", piece)
		}
	}
	if strings.Join(pieces, "") != text {
		t.Error("the pieces are not the text")
	}
}

func TestSplitAtTheLimitInAQuotation(t *testing.T) {
	full := "> " + strings.Repeat("a", 98)
	if pieces := Split(full+"\n> \n> b", len(full)); len(pieces) != 2 || pieces[0] != full || pieces[1] != "> b" {
		t.Errorf("got %q", pieces)
	}
}
