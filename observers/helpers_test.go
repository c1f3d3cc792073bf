package observers_test

import (
	"bufio"
	"fmt"
	"iter"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers/broken"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/store/mongostore/mongotest"
)

func TestMain(m *testing.M) { mongotest.Main(m) }

func one(key string) iter.Seq[string] { return slices.Values([]string{key}) }

func brokenLine(b broken.Target) string {
	line := string(b.Kind) + " " + b.URL + " from"
	for _, referrer := range b.Referrers {
		line += " " + referrer.From
	}
	return line
}

// wantBroken takes lines such as "page /gone from /a /b".
func wantBroken(r *Rig, site *testsite.Site, want ...string) {
	r.T.Helper()
	WantLines(r.T, site, List(r, broken.List, broken.Request{}), brokenLine, want...)
}

// rawServer sends, for each request's target, what answer returns: a response from its status code on.
func rawServer(t *testing.T, answer func(target string) string) (origin string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			request := textproto.NewReader(bufio.NewReader(conn))
			line, _ := request.ReadLine()
			if _, err := request.ReadMIMEHeader(); err == nil {
				fmt.Fprint(conn, "HTTP/1.0 "+answer(strings.Fields(line)[1]))
			}
			conn.Close()
		}
	}()
	return "http://" + listener.Addr().String()
}
