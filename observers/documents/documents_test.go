package documents_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/documents"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/percolator"
)

func exportDocuments(r *Rig, since documents.Cursor) (all []documents.Document, cursor documents.Cursor) {
	r.T.Helper()
	all = Gather(r, func(emit func(documents.Document) error) error {
		end, err := documents.ExportDocuments(r.Ctx, r.Index, documents.Request{Since: since}, emit)
		cursor = end.Cursor
		return err
	})
	return all, cursor
}

func exportChunks(r *Rig, since documents.Cursor) (all []documents.Chunk, cursor documents.Cursor) {
	r.T.Helper()
	all = Gather(r, func(emit func(documents.Chunk) error) error {
		end, err := documents.ExportChunks(r.Ctx, r.Index, documents.Request{Since: since}, emit)
		cursor = end.Cursor
		return err
	})
	return all, cursor
}

func chunkLine(c documents.Chunk) string {
	if c.Deleted {
		return "deleted"
	}
	return fmt.Sprintf("%s %q %q", c.URL, c.Headings, c.Markdown)
}

func TestAnEditLeavesOtherChunksAlone(t *testing.T) {
	site, r := Start(t)
	const guide = `<html lang=en><title>Guide</title><nav>Menu</nav><h1 id=top>Guide</h1><p>Lead%s<h2 id=use>Use</h2><h3>Example</h3>same<h3>Example</h3>same`
	site.Set("/", testsite.Page{Raw: fmt.Sprintf(guide, "")})
	r.IngestWith(observers.Settings{Field: &[]string{"menu=nav"}}, site.URL)
	all, _ := exportDocuments(r, 0)
	WantLines(t, site, all, AsJSON, `{"url":"/","title":"Guide","description":"","lang":"en","fields":{"menu":"Menu"},`+
		`"markdown":"# Guide\n\nLead\n\n## Use\n\n### Example\n\nsame\n\n### Example\n\nsame"}`)
	chunks, first := exportChunks(r, 0)
	example := `/ ["Guide" "Use" "Example"] "### Example\n\nsame"`
	WantLines(t, site, chunks, chunkLine, `/#top ["Guide"] "# Guide\n\nLead"`, `/#use ["Guide" "Use"] "## Use"`, example, example)
	if chunks[2].ID == chunks[3].ID {
		t.Error("two chunks have one id")
	}

	site.Set("/", testsite.Page{Raw: fmt.Sprintf(guide, "<h2>New</h2>")})
	r.Refresh()
	chunks, second := exportChunks(r, first)
	WantLines(t, site, chunks, chunkLine, `/ ["Guide" "New"] "## New"`)

	site.Set("/", testsite.Page{Raw: fmt.Sprintf(guide, "")})
	r.Refresh()
	chunks, _ = exportChunks(r, second)
	WantLines(t, site, chunks, chunkLine, "deleted")
	chunks, _ = exportChunks(r, first)
	WantLines(t, site, chunks, chunkLine)

	_, err := documents.ExportChunks(r.Ctx, r.Index, documents.Request{Since: 7}, nil)
	wantError(t, err, "no export of this store gave the cursor 7")
	r.WantDamageFound([]string{documents.Stored.Table}, nil)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestACrawlWritesNothingBeforeTheFirstUse(t *testing.T) {
	site, r := Start(t)
	site.Set("/", testsite.Page{Text: "home", Links: []string{"/"}})
	r.Ingest(site.URL)
	_, err := documents.Markdown(r.Ctx, r.Index, site.URL)
	r.Must(err)
	r.Update(func(tx *percolator.Tx) {
		for _, table := range []string{"documents", "documents stale", "documents log", "search", "search relinked"} {
			for cell := range tx.Scan(percolator.Table(table)) {
				t.Errorf("it wrote %v", cell)
			}
		}
	})
}

func TestPagesWithLittleToConvert(t *testing.T) {
	site, r := Start(t)
	site.Set("/", testsite.Page{Raw: `<nav><a href=/image>i</a><a href=/deep>d</a><a href=/plain>p</a><a href=/gone>g</a></nav>`})
	site.Set("/image", testsite.Page{Raw: "GIF89a", Type: "image/gif"})
	site.Set("/deep", testsite.Page{Raw: strings.Repeat("<div>", 2000) + "bottom"})
	site.Set("/plain", testsite.Page{Raw: "a\n  b", Type: "text/plain"})
	r.Ingest(site.URL)
	for _, path := range []string{"/", "/image", "/gone"} {
		_, err := documents.Markdown(r.Ctx, r.Index, site.URL+path)
		wantError(t, err, "has no text")
	}
	all, _ := exportDocuments(r, 0)
	WantLines(t, site, all, func(d documents.Document) string { return d.URL + " " + d.Markdown }, "/deep bottom", "/plain ```\na\n  b\n```")
}
