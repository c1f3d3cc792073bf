package seedlist

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"example.com/percolator/internal/web/internal/webtest"
	"example.com/percolator/internal/web/urlkey"
)

// readSeeds returns the keys, and "!N" for each bad line.
func readSeeds(r io.Reader) string {
	var all []string
	for key, err := range Read(r) {
		if bad, ok := errors.AsType[*LineError](err); ok {
			key = fmt.Sprint("!", bad.Line)
		} else if err != nil {
			key = err.Error()
		}
		all = append(all, key)
	}
	return strings.Join(all, " ")
}

func TestSeedListForms(t *testing.T) {
	const want = "https://a.com/x https://b.org/%C3%A9"
	for name, list := range map[string]string{
		"plain":             "https://a.com/x\nhttps://b.org/é",
		"untidy":            "\ufeff# seeds\r\n\r\n  \"HTTPS://A.COM/x\" \r\n\tb.org/é  # note\r\n",
		"fenced":            "```text\na.com/x\nb.org/é\n```\n",
		"CR":                "a.com/x\rb.org/é\r",
		"bullets":           "My sites:\n- <https://a.com/x>\n2. “b.org/é”\n",
		"UTF-16":            webtest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("URL\tName\r\na.com/x\tA\r\nb.org/é\tB\r\n")),
		"Windows-1252":      "a.com/x\nb.org/\xe9\n",
		"one column":        "url\na.com/x\nurl\nb.org/é\n",
		"title and header":  "Sites, 2024,,\n,,\nid,Address,note\n1,a.com/x,\"x, y\"\n,,\n2,b.org/é,\n",
		"semicolons":        "sep=;\nName;Preis;Seite\nA, B;1,5;https://a.com/x\nC;2.5;https://b.org/é\n",
		"no header":         "https://a.com/x,Home\nhttps://b.org/é,About\n",
		"no header, second": "1,https://a.com/x\n2, \"https://b.org/é\"\n",
		"named column":      "referrer,url\nhttps://r.com/,https://a.com/x\nhttps://r.com/,https://b.org/é\n",
		"e-mail and file":   "me@a.com,report.pdf,a.com/x\nyou@b.org,notes.txt,b.org/é\n",
		"cell of two lines": "note,url\n\"one\nhttp://no.com/\n\ntwo\",a.com/x\n5\" disk,b.org/é\n",
		"empty cells":       "https://a.com/x,,\nhttps://b.org/é,,\n",
		"empty first cell":  "\ta.com/x\n\tb.org/é\n",
	} {
		webtest.Equal(t, name, readSeeds(iotest.OneByteReader(strings.NewReader(list))), want)
	}
}

func TestSeedsThatHoldSeparators(t *testing.T) {
	for list, want := range map[string]string{
		"http://h/a,b":                                               "http://h/a,b",
		"http://h/a,b\nhttp://h/c\nhttp://h/d;e":                     "http://h/a,b http://h/c http://h/d;e",
		"http://h/?ll=1,2\nhttp://h/?ll=3,4":                         "http://h/?ll=1,2 http://h/?ll=3,4",
		"url\nhttp://h/a,1\nhttp://h/b,2":                            "http://h/a,1 http://h/b,2",
		"url,n\n\"http://h/a,b\",1\nhttp://h/c,d,2\nhttp://h/e,x, y": "http://h/a,b http://h/c,d http://h/e",
	} {
		webtest.Equal(t, list, readSeeds(strings.NewReader(list)), want)
	}
}

func TestBadSeedLines(t *testing.T) {
	for list, want := range map[string]string{
		"http://[\na.com\n\nnot a url\nword\n12.5\nftp://x/\nhttp://a/ http://b/\nlocalhost:1": "!1 https://a.com/ !4 !5 !6 !7 !8 http://localhost:1/",
		"htps:/a.com\nb.org":                    "!1 https://b.org/",
		"just\nwords":                           "!1 !2",
		"n,url\n1,\n2,b.org":                    "!2 https://b.org/",
		"n,url\n\"1,a.com\n2,b.org\n\"3\",c.io": "!2 https://b.org/ https://c.io/",
		"a.com\nb.org/" + strings.Repeat("x", 1<<20) + "\r\nc.io\nbad line": "https://a.com/ !2 https://c.io/ !4",
	} {
		webtest.Equal(t, list[:min(len(list), 80)], readSeeds(strings.NewReader(list)), want)
	}
	failing := io.MultiReader(strings.NewReader("a.com\n"), iotest.ErrReader(errors.New("unplugged")))
	webtest.Equal(t, "a read error", readSeeds(failing), "https://a.com/ unplugged")
}

func TestSeedsStream(t *testing.T) {
	list := strings.NewReader(strings.Repeat("a.com\n", 1_000_000))
	for range Read(list) {
		break
	}
	if read := list.Size() - int64(list.Len()); read > 64<<10 {
		t.Errorf("read %d bytes for the first seed", read)
	}
}

func FuzzSeeds(f *testing.F) {
	for _, list := range []string{"a.com\r\n# c\nb.org/a,b", "t\nn;url\n\"a\nb\";http://h/", "\xff\xfea\x00.\x00b\x00"} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		last := 0
		for key, err := range Read(strings.NewReader(list)) {
			if bad, ok := errors.AsType[*LineError](err); ok && bad.Line > last {
				last = bad.Line
			} else if err != nil || !urlkey.IsAbsolute(key) {
				t.Errorf("%q, %v after line %d", key, err, last)
			}
		}
	})
}
