package observers_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/internal/web/render"
	"example.com/percolator/observers"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

const noBrowser = "/no/such/browser"

func TestRenderingNeedsABrowser(t *testing.T) {
	site, r := StartWith(t, observers.Options{Render: observers.RenderOptions{Path: noBrowser}})
	_, err := r.Index.Ingest(r.Ctx, slices.Values([]string{site.URL}), observers.Settings{Render: new(true)})
	if err == nil || !strings.Contains(err.Error(), noBrowser) {
		t.Fatalf("got the error %v", err)
	}
	r.WantPages(site)
}

func TestRenderedPagesFollowTheirData(t *testing.T) {
	if _, err := render.Find(""); err != nil {
		t.Skip(err)
	}
	site, r := Start(t)
	const shell = `<main></main><script>fetch("/data").then(r => r.text()).then(html => document.querySelector("main").innerHTML = html)</script>`
	setData := func(html string) { site.Set("/data", testsite.Page{Raw: html, Type: "text/plain"}) }
	wantText := func(want string) {
		t.Helper()
		text, err := r.Index.Body(r.Ctx, site.URL, true)
		r.Must(err)
		Equal(t, "text", string(text), want)
		body, err := r.Index.Body(r.Ctx, site.URL, false)
		r.Must(err)
		p := r.Page(site.URL)
		Equal(t, "what the server sent", fmt.Sprint(string(body), *p.Content, *p.Bytes), fmt.Sprint(shell, page.Hash(sha256.Sum256([]byte(shell))).String(), len(shell)))
	}
	site.Set("/", testsite.Page{Raw: shell})
	site.Set("/a", testsite.Page{Raw: "plain", Type: "text/plain"})
	setData(`first <a href="/a">link</a>`)
	r.Ingest(site.URL)
	r.WantPages(site, "/ ok")

	r.IngestWith(observers.Settings{Render: new(true)}, site.URL)
	r.WantPages(site, "/ ok", "/a ok")
	wantText("first link")
	r.News()
	r.Refresh()
	r.WantNews(site)

	setData(`second <a href="/dead">link</a>`)
	r.Refresh()
	r.WantPages(site, "/ ok", "/dead broken")
	r.WantNews(site, "changed /", "removed /a", "broken /dead")

	r.Options.Render.Path = noBrowser
	r.Restart()
	wantText("second link")
	r.WantDamageFound([]string{page.Bodies.Table}, func(cell percolator.Cell, _ Damage) bool { return cell.Row != site.URL+"/" })

	r.IngestWith(observers.Settings{Render: new(false)}, site.URL)
	r.WantPages(site, "/ ok")
}
