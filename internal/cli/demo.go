package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"example.com/percolator/examples/site/pages"
	"example.com/percolator/internal/server"
	"example.com/percolator/observers/api"
)

var demo = api.Command[*server.Service, api.None]{
	Command: "demo",
	Summary: "Index a bundled site, edit it, and watch a fingerprint move",
	Help: `Serve a small site on loopback, index it, edit a page and refresh. It needs no
internet, and works on a temporary index unless --data or --store is given.`,
	Group:     api.GroupCrawl,
	Temporary: true,
	Run:       runDemo,
}

const demoEdit = `<p>It was edited just now.`

func runDemo(ctx context.Context, t api.Terminal, _ api.None) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var edited atomic.Bool
	site := &http.Server{Handler: demoSite(&edited)}
	defer site.Close()
	go func() { _ = site.Serve(listener) }() // it ends only by being closed

	home := "http://" + listener.Addr().String() + "/"
	about := home + "about.html"
	run := func(commands ...[]string) error {
		for _, args := range commands {
			t.ColourLine(api.Bold, "$ percolator %s", strings.Join(args, " "))
			if err := t.Flush(); err != nil {
				return err
			}
			if err := t.Exec(ctx, args...); err != nil {
				return err
			}
		}
		return nil
	}
	if err := run([]string{"ingest", home}, []string{"fingerprint", about}); err != nil {
		return err
	}
	edited.Store(true)
	t.Line("\n# The site adds a paragraph to about.html: %s\n", demoEdit)
	return run([]string{"refresh"}, []string{"fingerprint", about})
}

func demoSite(edited *atomic.Bool) http.Handler {
	files := http.FileServerFS(pages.Files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, err := pages.Files.ReadFile("about.html")
		if err != nil || r.URL.Path != "/about.html" || !edited.Load() {
			files.ServeHTTP(w, r)
			return
		}
		fmt.Fprintf(w, "%s%s\n", page, demoEdit)
	})
}
